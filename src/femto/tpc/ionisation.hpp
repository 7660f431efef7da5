#pragma once

#include <cmath>

#include "femto/core/portable.hpp"

namespace femto::tpc {

/// In GeV.
inline constexpr float electron_mass = 0.000511F, pion_mass = 0.13957F, kaon_mass = 0.49368F,
                       proton_mass = 0.93827F;

/// The mean energy loss relative to its minimum, in ALEPH's form, for numbers or lanes.
template <class Real, class Parameters>
FEMTO_INLINE Real relative_ionisation(Real beta_gamma, const Parameters& p) {
  using std::exp, std::log;
  const Real log_beta_gamma = log(beta_gamma);
  const Real beta_power = exp(p[3] * (log_beta_gamma - 0.5F * log(1 + beta_gamma * beta_gamma)));
  return p[0] * (p[1] - beta_power - log(p[2] + exp(-p[4] * log_beta_gamma))) / beta_power;
}

}  // namespace femto::tpc

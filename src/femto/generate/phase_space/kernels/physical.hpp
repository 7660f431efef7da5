#pragma once

// Checks the momenta that a user gives. Off the mass shell, or without momentum conservation, an amplitude is
// not gauge invariant, and its value would mean nothing.

#include "femto/compute/view.hpp"
#include "femto/core/four_vector.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// Loose enough for momenta typed with five digits, and tight enough to catch a wrong order or mass.
inline constexpr double momentum_tolerance = 1e-3;

FEMTO_INLINE bool is_on_shell(const FourVector<double>& p, double mass) {
  const double excess = p.mass2() - mass * mass, allowed = momentum_tolerance * p.e * p.e;
  return p.e != 0 && excess <= allowed && -excess <= allowed;
}

/// `largest2` is the square of the largest energy.
FEMTO_INLINE bool is_conserved(const FourVector<double>& imbalance, double largest2) {
  return imbalance.e * imbalance.e + imbalance.p2() <= momentum_tolerance * momentum_tolerance * largest2;
}

/// Lowers `first[0]` to the first row that fails one of those, or whose alpha_s is not positive.
struct FindUnphysical {
  double masses[max_legs];
  compute::Columns<const double> momenta;
  compute::Span<const double> alpha_s;  ///< may be empty
  compute::Span<std::uint64_t> first;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

}  // namespace femto::generate

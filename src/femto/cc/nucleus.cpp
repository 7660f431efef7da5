#include "femto/cc/nucleus.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {

Spectrum parse_spectrum(std::string_view kind, std::string_view nucleon) {
  const std::string word = to_lower(trim(kind)), charge = to_lower(trim(nucleon));
  if (word != "ee" && word != "ea" && word != "ip")
    throw InputError("the kind of EOM is ee, ea or ip, not " + quote(kind));
  if (word == "ee" && !charge.empty())
    throw InputError("a nucleon is named only for the EOM kinds ea and ip");
  const bool of_proton = charge == "p" || charge == "proton";
  if (!of_proton && !charge.empty() && charge != "n" && charge != "neutron")
    throw InputError("the nucleon is p or n, not " + quote(nucleon));
  return {word == "ee"   ? Spectrum::Kind::ee
          : word == "ea" ? Spectrum::Kind::ea
                         : Spectrum::Kind::ip,
          of_proton};
}

std::string spin_name(int two_j, int parity) {
  return fmt::format("{}{}", two_j % 2 == 0 ? std::to_string(two_j / 2) : std::to_string(two_j) + "/2",
                     parity > 0 ? '+' : '-');
}

int Nucleus::final_nucleons() const {
  if (!spectrum || spectrum->kind == Spectrum::Kind::ee) return z + n;
  return z + n + (spectrum->kind == Spectrum::Kind::ea ? 1 : -1);
}

void Nucleus::validate() const {
  constexpr int max_nucleons = 100000;
  if (z < 0 || n < 0 || (z == 0 && n == 0))
    throw InputError("a nucleus needs a nucleon, and neither Z nor N can be negative");
  if (std::max(z, n) > max_nucleons) throw InputError(fmt::format("Z and N are at most {}", max_nucleons));
  if (mass.value_or(final_nucleons()) < 1) throw InputError("the mass number must be positive");
  if (radius && z < 1) throw InputError("a proton radius needs a proton");
  if (radius && mass.value_or(final_nucleons()) != z + n)
    throw InputError(
        "a radius needs the Hamiltonian of the nucleus's own mass number, so ask for it in a run of its own");
  if (!std::isfinite(charge.proton + charge.neutron + charge.darwin_foldy))
    throw InputError("the constants of the charge radius must be finite");
  if (!spectrum) return;
  if (spectrum->levels < 1 || spectrum->levels > Spectrum::max_levels)
    throw InputError(fmt::format("a spectrum has 1 to {} levels", Spectrum::max_levels));
  if (spectrum->kind == Spectrum::Kind::ip && (spectrum->of_proton ? z : n) == 0)
    throw InputError(
        fmt::format("the nucleus has no {} to remove", spectrum->of_proton ? "proton" : "neutron"));
}

}  // namespace femto::cc

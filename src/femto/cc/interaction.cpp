// The operators that a nuclear interaction gives for one nucleus.

#include <cmath>

#include <fmt/format.h>

#include "femto/cc/snt_file.hpp"
#include "femto/core/error.hpp"

namespace femto::cc {

CoupledOperator Interaction::hamiltonian(int nucleons) const {
  if (only_nucleons.value_or(nucleons) != nucleons) {
    throw InputError(
        fmt::format("by its name, the file includes the kinetic energy for A = {}, not {}; one with method "
                    "10 serves every A",
                    *only_nucleons, nucleons));
  }
  CoupledOperator made = elements;
  if (kinetic_hw) {
    for (double& h : made.one_body) h *= (1 - 1.0 / nucleons) * *kinetic_hw;
  }
  const double scale = std::pow(nucleons / mass_unit, mass_power);
  for (std::size_t i = 0; i < made.two_body.size(); ++i)
    made.two_body[i] = scale * made.two_body[i] + (momenta_hw ? *momenta_hw / nucleons * momenta.at(i) : 0);
  return made;
}

// Rp^2 = sum_i (z_i (1 - 2/A)/Z + 1/A^2) r_i^2 + sum_(i<j) (2/A^2 - 2 (z_i + z_j)/(A Z)) r_i.r_j. In an
// oscillator's basis, positions have the elements of momenta but for a phase.
CoupledOperator Interaction::proton_radius_squared(int protons, int nucleons) const {
  if (!kinetic_hw || kinetic_hw != momenta_hw || core_protons + core_neutrons > 0)
    throw InputError("a radius needs an interaction with no core, and method 10 with one hw in both parts");
  if (protons < 1) throw InputError("a proton radius needs a proton");
  constexpr double hbar_c = 197.32705, mass = 938.91897;  // MeV fm, MeV
  const double b_squared = hbar_c * hbar_c / (mass * *kinetic_hw), z = protons, total = nucleons;
  const auto phase = [](int power) { return power % 2 == 0 ? 1 : -1; };

  CoupledOperator made(elements.pairs);
  const std::vector<Orbit>& orbits = made.orbits();
  for (int a = 0; a < std::ssize(orbits); ++a) {
    const double weight = orbits[a].is_proton * (1 - 2 / total) / z + 1 / (total * total);
    for (int b = 0; b < std::ssize(orbits); ++b)
      made.h(a, b) = weight * 2 * b_squared * phase(orbits[a].n - orbits[b].n) * elements.h(a, b);
  }
  const auto quanta = [&](const auto& pair) { return orbits[pair[0]].quanta() + orbits[pair[1]].quanta(); };
  for (const CoupledPairs::Channel& channel : made.pairs->channels) {
    const int charge = orbits[channel.pairs[0][0]].is_proton + orbits[channel.pairs[0][1]].is_proton;
    const double weight = 2 / (total * total) - 2 * charge / (total * z);
    std::size_t at = channel.offset;
    for (const auto& bra : channel.pairs) {
      for (const auto& ket : channel.pairs) {
        made.two_body[at] = -weight * b_squared * phase((quanta(bra) - quanta(ket)) / 2) * momenta.at(at);
        ++at;
      }
    }
  }
  return made;
}

}  // namespace femto::cc

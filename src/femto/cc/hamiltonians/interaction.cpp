#include "femto/cc/hamiltonians/interaction.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/cc/hamiltonians/angular_momentum.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"
#include "femto/core/error.hpp"

namespace femto::cc {
namespace {

// r^2/2 and -r1.r2 in units of b^2. In an oscillator's basis they have the elements of p^2/2 and -p1.p2, but
// for a sign with every two quanta that they change.
CoupledOperator positions_of(const Interaction& interaction) {
  CoupledOperator made = interaction.elements;
  const std::vector<Orbit>& orbits = made.orbits();
  for (int a = 0; a < std::ssize(orbits); ++a) {
    for (int b = 0; b < std::ssize(orbits); ++b) made.h(a, b) *= phase_of(2 * (orbits[a].n - orbits[b].n));
  }
  made.two_body = [pairs = made.pairs, momenta = interaction.momenta](int channel, int bra, int ket) {
    const double element = momenta(channel, bra, ket);
    if (element == 0) return 0.0;
    const auto quanta = [&](int position) {
      const auto [a, b] = pairs->channels[channel].pairs[position];
      return pairs->orbits[a].quanta() + pairs->orbits[b].quanta();
    };
    return phase_of(quanta(bra) - quanta(ket)) * element;
  };
  return made;
}

}  // namespace

int Interaction::emax() const { return std::ranges::max(elements.orbits(), {}, &Orbit::quanta).quanta(); }

void Interaction::add_kinetic_energy(double hw) {
  CoupledOperator kinetic = oscillator_momenta(elements.pairs);
  kinetic_hw = hw;
  elements.one_body = std::move(kinetic.one_body);
  momenta = std::move(kinetic.two_body);
}

Interaction Interaction::truncated(int quanta) const {
  if (quanta >= emax()) return *this;
  std::vector<int> kept;
  std::vector<Orbit> orbits;
  for (int a = 0; a < std::ssize(elements.orbits()); ++a) {
    if (elements.orbits()[a].quanta() > quanta) continue;
    kept.push_back(a);
    orbits.push_back(elements.orbits()[a]);
  }
  if (kept.empty()) throw InputError(fmt::format("no orbit is within an emax of {}", quanta));
  Interaction made = *this;
  made.elements = CoupledOperator(std::make_shared<CoupledPairs>(std::move(orbits)));
  for (int a = 0; a < std::ssize(kept); ++a) {
    for (int b = 0; b < std::ssize(kept); ++b) made.elements.h(a, b) = elements.h(kept[a], kept[b]);
  }
  const auto places = std::make_shared<std::vector<std::vector<CoupledPairs::Place>>>();
  for (const CoupledPairs::Channel& channel : made.elements.pairs->channels) {
    places->emplace_back();
    for (const auto& [a, b] : channel.pairs)
      places->back().push_back(elements.pairs->place(kept[a], kept[b], channel.total_j));
  }
  const auto within = [&](const PairElements& whole) {
    return [places, whole](int channel, int bra, int ket) {
      const std::vector<CoupledPairs::Place>& of_channel = (*places)[channel];
      return whole(of_channel[bra].channel, of_channel[bra].position, of_channel[ket].position);
    };
  };
  made.elements.two_body = within(elements.two_body);
  if (momenta) made.momenta = within(momenta);
  return made;
}

// T - T_cm = (1 - 1/A) sum_i p_i^2/2m - sum_(i<j) p_i.p_j/(A m).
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
  made.two_body = [force = elements.two_body, scale = std::pow(nucleons / mass_unit, mass_power),
                   recoil = momenta,
                   recoil_scale = kinetic_hw.value_or(0) / nucleons](int channel, int bra, int ket) {
    return scale * force(channel, bra, ket) + (recoil ? recoil_scale * recoil(channel, bra, ket) : 0);
  };
  return made;
}

// With z_i = 1 for the Z nucleons that count, sum_i z_i (r_i - R_cm)^2 / Z is
//   sum_i (z_i (1 - 2/A)/Z + 1/A^2) r_i^2 + sum_(i<j) (2/A^2 - 2 (z_i + z_j)/(A Z)) r_i.r_j.
CoupledOperator Interaction::radius_squared(bool of_protons, int count, int nucleons) const {
  const double b_squared = oscillator_length_squared(kinetic_hw.value()), z = count, total = nucleons;
  CoupledOperator made = positions_of(*this);
  for (int a = 0; a < std::ssize(made.orbits()); ++a) {
    const double weight =
        (made.orbits()[a].is_proton == of_protons) * (1 - 2 / total) / z + 1 / (total * total);
    for (int b = 0; b < std::ssize(made.orbits()); ++b) made.h(a, b) *= 2 * b_squared * weight;
  }
  std::vector<double> weights;
  for (const CoupledPairs::Channel& channel : made.pairs->channels) {
    const int counted = of_protons ? channel.protons : 2 - channel.protons;
    weights.push_back(-b_squared * (2 / (total * total) - 2 * counted / (total * z)));
  }
  made.two_body = [weights, positions = made.two_body](int channel, int bra, int ket) {
    return weights[channel] * positions(channel, bra, ket);
  };
  return made;
}

// P^2/(2 A m) + A m omega^2 R^2/2 = (sum_i (p_i^2 + r_i^2)/2 + sum_(i<j) (p_i.p_j + r_i.r_j)) / A.
CoupledOperator Interaction::centre_of_mass(int nucleons) const {
  CoupledOperator made = positions_of(*this);
  for (std::size_t i = 0; i < made.one_body.size(); ++i)
    made.one_body[i] = (made.one_body[i] + elements.one_body[i]) / nucleons;
  made.two_body = [positions = made.two_body, recoil = momenta, nucleons](int channel, int bra, int ket) {
    return -(positions(channel, bra, ket) + recoil(channel, bra, ket)) / nucleons;
  };
  return made;
}

}  // namespace femto::cc

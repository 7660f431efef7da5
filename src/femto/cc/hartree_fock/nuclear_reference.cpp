#include "femto/cc/hartree_fock/nuclear_reference.hpp"

#include <fmt/format.h>

#include "femto/cc/hartree_fock/filling.hpp"
#include "femto/cc/result.hpp"

namespace femto::cc {

NuclearReference::NuclearReference(const Interaction& interaction, const Nucleus& nucleus,
                                   Progress& progress) {
  Stopwatch watch;
  const auto of_protons = closed_fillings(interaction, true, nucleus.z, nucleus.protons);
  const auto of_neutrons = closed_fillings(interaction, false, nucleus.n, nucleus.neutrons);
  hamiltonian = interaction.hamiltonian(nucleus.mass.value_or(nucleus.final_nucleons()));
  const std::vector<Orbit>& orbits = hamiltonian.orbits();

  std::string cause;
  for (std::size_t trial = 0; trial < of_protons.size() * of_neutrons.size(); ++trial) {
    std::vector<bool> is_filled(orbits.size());
    const auto fill = [&](const std::vector<int>& filled) {
      std::string names;
      for (const int a : filled) {
        if (2 * orbits[a].quanta() > interaction.e2max.value_or(INT32_MAX)) {
          throw InputError(fmt::format(
              "the two-body force ends at e2max {}, so it does not act between the nucleons in {}",
              *interaction.e2max, orbits[a].name()));
        }
        is_filled[a] = true;
        names += (names.empty() ? "" : " ") + orbits[a].name();
      }
      return names;
    };
    const std::string filled_protons = fill(of_protons[trial / of_neutrons.size()]),
                      filled_neutrons = fill(of_neutrons[trial % of_neutrons.size()]);
    std::optional<ThreeBodyField> three_body;
    if (interaction.three_body) {
      three_body.emplace(*interaction.three_body, orbits, is_filled, progress);
      stages.add("reading", watch.lap());
    }
    try {
      HartreeFock tried =
          solve_hartree_fock(hamiltonian, three_body ? &*three_body : nullptr, is_filled, progress);
      // Rounding must not decide between mirror images.
      if (!solution.orbitals.is_filled.empty() && tried.energy >= solution.energy - 1e-9) continue;
      solution = std::move(tried);
      protons = filled_protons;
      neutrons = filled_neutrons;
      if (three_body) three_body_field_ = three_body->field(solution.orbitals.density());
    } catch (const NotConverged& failure) {
      cause = failure.what();
    }
  }
  if (solution.orbitals.is_filled.empty()) throw NotConverged(cause);
  stages.add("hartree_fock", watch.lap());
}

// The force's two-body part alone would give the field k and the energy k rho / 2, where the whole force
// gives k/2 and k rho / 6. A one-body part and a constant make up the difference, whatever the file's
// rounding.
void NuclearReference::normal_order(const ThreeBodyForce& force, Progress& progress) {
  const Stopwatch watch;
  const SphericalOrbitals& orbitals = solution.orbitals;
  CoupledOperator added(hamiltonian.pairs);
  added.two_body =
      normal_ordered_force(force, *hamiltonian.pairs, orbitals.is_filled, orbitals.density(), progress);
  const std::vector<double> field = orbitals.between_orbits(added).fock;
  for (std::size_t i = 0; i < field.size(); ++i)
    hamiltonian.one_body[i] += three_body_field_[i] / 2 - field[i];
  hamiltonian.two_body = [own = hamiltonian.two_body, more = added.two_body](int channel, int bra, int ket) {
    return own(channel, bra, ket) + more(channel, bra, ket);
  };
  hamiltonian.constant += solution.energy - orbitals.between_orbits(hamiltonian).energy;
  stages.add("reading", watch.seconds());
}

}  // namespace femto::cc

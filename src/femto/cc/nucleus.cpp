#include "femto/cc/nucleus.hpp"

#include "femto/cc/filling.hpp"
#include "femto/cc/hartree_fock.hpp"
#include "femto/cc/m_scheme.hpp"
#include "femto/core/error.hpp"

namespace femto::cc {

NuclearProblem prepare_nucleus(const Interaction& interaction, const Nucleus& nucleus) {
  if (interaction.elements.pairs == nullptr) throw InputError("the interaction is empty");
  if (nucleus.z < 0 || nucleus.n < 0 || (nucleus.z == 0 && nucleus.n == 0))
    throw InputError("a nucleus needs a nucleon, and neither Z nor N can be negative");
  const std::vector<Orbit>& orbits = interaction.elements.orbits();
  std::vector<bool> is_filled(orbits.size());
  const auto fill = [&](bool of_protons, int count, const std::string& named) {
    std::string names;
    for (const int a : filled_orbits(interaction, of_protons, count, named)) {
      is_filled[a] = true;
      names += (names.empty() ? "" : " ") + orbits[a].name();
    }
    return names;
  };
  NuclearProblem problem{.protons = fill(true, nucleus.z, nucleus.protons),
                         .neutrons = fill(false, nucleus.n, nucleus.neutrons)};

  const int nucleons = nucleus.z + nucleus.n;
  std::optional<CoupledOperator> radius;
  if (nucleus.radius) radius = interaction.proton_radius_squared(nucleus.z, nucleons);
  const CoupledOperator hamiltonian = interaction.hamiltonian(nucleons);
  const HartreeFock solution = solve_hartree_fock(hamiltonian, is_filled);
  problem.e_unmixed = solution.unmixed_energy;
  problem.hamiltonian = in_m_scheme(hamiltonian.transformed(solution.mixing), is_filled);
  if (radius) problem.radius_squared = in_m_scheme(radius->transformed(solution.mixing), is_filled);
  return problem;
}

}  // namespace femto::cc

#include "femto/cc/nucleus.hpp"

#include "femto/cc/filling.hpp"
#include "femto/cc/hartree_fock.hpp"
#include "femto/cc/m_scheme.hpp"
#include "femto/cc/result.hpp"

namespace femto::cc {
namespace {

struct FilledNucleus {
  std::string protons, neutrons;
  std::vector<bool> is_filled;
  HartreeFock solution;
};

FilledNucleus lowest_filling(const CoupledOperator& hamiltonian,
                             const std::vector<std::vector<int>>& of_protons,
                             const std::vector<std::vector<int>>& of_neutrons) {
  const std::vector<Orbit>& orbits = hamiltonian.orbits();
  std::optional<FilledNucleus> lowest;
  std::string cause;
  for (const std::vector<int>& protons : of_protons) {
    for (const std::vector<int>& neutrons : of_neutrons) {
      std::vector<bool> is_filled(orbits.size());
      const auto fill = [&](const std::vector<int>& filled) {
        std::string names;
        for (const int a : filled) {
          is_filled[a] = true;
          names += (names.empty() ? "" : " ") + orbits[a].name();
        }
        return names;
      };
      try {
        FilledNucleus tried{fill(protons), fill(neutrons), is_filled,
                            solve_hartree_fock(hamiltonian, is_filled)};
        // Rounding must not decide between mirror images.
        if (!lowest || tried.solution.energy < lowest->solution.energy - 1e-9) lowest = std::move(tried);
      } catch (const NotConverged& failure) {
        cause = failure.what();
      }
    }
  }
  if (!lowest) throw NotConverged(cause);
  return *lowest;
}

}  // namespace

NuclearProblem prepare_nucleus(const Interaction& interaction, const Nucleus& nucleus) {
  if (interaction.elements.pairs == nullptr) throw InputError("the interaction is empty");
  if (nucleus.z < 0 || nucleus.n < 0 || (nucleus.z == 0 && nucleus.n == 0))
    throw InputError("a nucleus needs a nucleon, and neither Z nor N can be negative");
  const auto of_protons = closed_fillings(interaction, true, nucleus.z, nucleus.protons);
  const auto of_neutrons = closed_fillings(interaction, false, nucleus.n, nucleus.neutrons);

  const int nucleons = nucleus.z + nucleus.n;
  std::optional<CoupledOperator> radius;
  if (nucleus.radius) radius = interaction.proton_radius_squared(nucleus.z, nucleons);
  const CoupledOperator hamiltonian = interaction.hamiltonian(nucleons);
  const auto [protons, neutrons, is_filled, solution] = lowest_filling(hamiltonian, of_protons, of_neutrons);
  NuclearProblem problem{.e_unmixed = solution.unmixed_energy, .protons = protons, .neutrons = neutrons};
  problem.hamiltonian = in_m_scheme(hamiltonian.transformed(solution.mixing), is_filled);
  if (radius) problem.radius_squared = in_m_scheme(radius->transformed(solution.mixing), is_filled);
  return problem;
}

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/j_scheme/coupled_state.hpp"
#include "femto/cc/hamiltonians/interaction.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/cc/result.hpp"

namespace femto::cc {

/// The spins and parities that a spectrum names. Throws `InputError`.
std::set<QuantumNumbers> parse_spins(const Spectrum& spectrum);

/// The nucleus's spectrum in rising order, from the state with its Hamiltonian and CCSD energy. It leaves
/// another operator in the state.
std::vector<Level> find_levels(CoupledState& state, const Interaction& interaction, const Nucleus& nucleus,
                               double energy, Progress& progress);

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/j_scheme/coupled_state.hpp"
#include "femto/cc/hamiltonians/interaction.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/cc/result.hpp"

namespace femto::cc {

/// Throws `InputError` if the square is negative.
double radius_from_square(double squared);

/// Those of Hartree-Fock. If that `is_final`, they are also the result's skin and charge radius.
void add_reference_radii(const Interaction& interaction, const Nucleus& nucleus,
                         const SphericalOrbitals& orbitals, bool is_final, Result& result);

/// Those of CCSD and the natural occupations, from a state that has its Lambda.
void add_correlated_radii(CoupledState& state, const Interaction& interaction, const Nucleus& nucleus,
                          Result& result, Progress& progress);

}  // namespace femto::cc

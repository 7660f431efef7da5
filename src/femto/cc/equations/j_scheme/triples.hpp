#pragma once

#include "femto/cc/equations/checkpoint_file.hpp"
#include "femto/cc/equations/j_scheme/coupled_state.hpp"

namespace femto::cc {

/// Adds the rest of (T), or of Lambda-CCSD(T), to `progress`. All ranks call it together, and take the sets
/// of holes in turn. `between_rounds` is told the fraction that is done.
void add_coupled_triples(const CoupledState& state, bool with_lambda, TriplesProgress& progress,
                         const std::function<void(double)>& between_rounds);

/// The most doubles that its arrays take.
double triples_workspace(const OrbitSpaces& spaces);

}  // namespace femto::cc

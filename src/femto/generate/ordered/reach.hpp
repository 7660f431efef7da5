#pragma once

#include "femto/generate/integrand/problem.hpp"

namespace femto::generate {

/// Gives a `singlet` to each group that is to be sampled by colour orderings, and puts those last. That is
/// done where it is safe and, unless the run card's `sampler` decides, where it pays. Throws `InputError` if
/// the card's choice cannot be met.
void choose_samplers(Problem& problem, const Device& device);

}  // namespace femto::generate

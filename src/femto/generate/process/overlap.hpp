#pragma once

// The subprocesses of a run are added, so the events of a decay chain are counted twice if another one makes
// them too. That one may leave a parent for the shower to decay, or may have the same resonance among its own
// diagrams. So two chains are compared stage by stage, and a resonance that one names may stand for its
// products in the other.

#include <span>
#include <vector>

#include "femto/generate/process/subprocess.hpp"

namespace femto::generate {

/// Throws `InputError` if two of the subprocesses that name different decays have events in common, as `t t~`
/// and `t t~, t > b w+` have, or `e+ e-` and `z, z > e+ e-`; or if two decays of like particles in one have.
void refuse_overlapping_chains(std::span<const Subprocess* const> subprocesses, const Model& model);

/// Throws `InputError` if two processes share a peak because each has the resonances that the other names
/// among its diagrams, as `z mu+ mu-, z > u u~` and `z u u~, z > mu+ mu-` have.
void refuse_crossed_chains(std::span<const std::vector<Subprocess>> processes, const Model& model);

}  // namespace femto::generate

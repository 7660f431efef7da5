#pragma once

// Chooses the channels of kernels/channel.hpp. As in MadEvent (Maltoni and Stelzer, hep-ph/0208156), the
// peaks of |M|^2 are those of its diagrams' propagators. A diagram is a t-channel chain between the beams
// with s-channel trees hanging from it, and diagrams of one such shape share a channel. The shapes and their
// scales only affect the efficiency, and the grids adapt to what they miss. The limits must be true ones.

#include <vector>

#include "femto/generate/phase_space/cuts.hpp"
#include "femto/generate/phase_space/kernels/channel.hpp"

namespace femto::generate {

/// A decay has the phase space of a collision that makes its parent alone. The result has the lines of that
/// collision, for cuts and channels, but not its vertices. A collision stays as it is.
Diagrams as_collision(const Diagrams& diagrams, const Model& model);

double collision_energy(const Collision& collision);

/// Whether an s-channel line can reach its pole inside the cuts.
bool can_resonate(const Edge& edge, const Model& model, const Cuts& cuts, const Collision& collision);

/// Channels that follow the diagrams' resonances and singular propagators, the most promising first.
std::vector<Channel> propose_channels(const Diagrams& diagrams, const Model& model, const Cuts& cuts,
                                      const Collision& collision);

}  // namespace femto::generate

#pragma once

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

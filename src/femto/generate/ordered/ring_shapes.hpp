#pragma once

#include <array>
#include <vector>

#include "femto/generate/integrand/problem.hpp"
#include "femto/generate/ordered/kernels/ring.hpp"

namespace femto::generate {

/// The maps that together cover a group's phase space, for its coloured outgoing legs in these two runs: one
/// for each choice of the recoil and the anchor.
std::vector<Ring> rings_for(const SubprocessGroup& group, const std::array<std::vector<int>, 2>& runs);

/// For each of a map's grids, a number that is the same for all variables that play one role in any map.
std::vector<int> variable_roles(const Ring& ring);

}  // namespace femto::generate

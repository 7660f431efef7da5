#pragma once

#include <span>

#include "femto/compute/gpu/commands.hpp"

namespace femto::compute {

/// Commands of one kind that can share a launch.
using AlikeCommands = std::vector<Command*>;

/// Puts the commands of independent tasks into few sets of alike ones, in an order that keeps each task's
/// steps in theirs. Group kernels are alike only if their scratch is on the same side of `on_chip_bytes`.
std::vector<AlikeCommands> align(std::span<Commands* const> tasks, std::size_t on_chip_bytes);

}  // namespace femto::compute

#pragma once

#include "ptx/machine/thread.hpp"

namespace femto::ptx {

struct Grid {
  std::uint32_t groups = 0, group_size = 0;
  std::size_t shared_bytes = 0;
};

/// Runs every thread of a launch. `parameters` has `kernel.parameter_bytes` bytes. A `Fault` names the thread
/// and the statement.
void run(const Kernel& kernel, const Grid& grid, const std::vector<std::byte>& parameters, Memory& memory);

}  // namespace femto::ptx

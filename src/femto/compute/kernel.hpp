#pragma once

// What a kernel's body may use: `Lanes`, `Mask`, `Rows`, `Group`, atomics, and the mathematics on lanes.
// The body obeys device rules: no allocation, exceptions, virtual calls, recursion or host pointers.

#ifndef FEMTO_KERNEL_BUILD
#error "kernel.hpp is for files in a kernels/ folder, which are compiled once for each back end"
#endif

#include "femto/compute/cpu/execution.hpp"
#include "femto/compute/lane_math.hpp"

/// Enters a kernel in this plug-in. It follows the definition of the kernel's call operator.
#define FEMTO_KERNEL(...) FEMTO_KERNEL_AT(__LINE__, __VA_ARGS__)
#define FEMTO_KERNEL_AT(line, ...) FEMTO_KERNEL_NAMED(line, __VA_ARGS__)
#define FEMTO_KERNEL_NAMED(line, ...) \
  [[maybe_unused]] static const bool registered_##line = ::femto::compute::register_kernel<__VA_ARGS__>()

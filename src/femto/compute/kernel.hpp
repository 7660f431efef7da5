#pragma once

// What a kernel's body may use: `Lanes`, `Mask`, `Rows`, `Group`, atomics, and the mathematics on lanes.
// The body obeys device rules: no allocation, exceptions, virtual calls, recursion or host pointers.
// For a GPU a domain's kernel files are compiled as one, so their private names must differ.

#ifndef FEMTO_KERNEL_BUILD
#error "kernel.hpp is for files in a kernels/ folder, which are compiled once for each back end"
#endif

#ifdef FEMTO_GPU_BUILD
#include "femto/compute/gpu/execution.hpp"
#else
#include "femto/compute/cpu/execution.hpp"
#endif
#include "femto/compute/lane_math.hpp"

/// Enters a kernel in this plug-in. It follows the definition of the kernel's call operator.
#define FEMTO_KERNEL(...) FEMTO_KERNEL_AT(__COUNTER__, __VA_ARGS__)
#define FEMTO_KERNEL_AT(number, ...) FEMTO_KERNEL_NAMED(number, __VA_ARGS__)
#define FEMTO_KERNEL_NAMED(number, ...) \
  [[maybe_unused]] static const bool registered_##number = ::femto::compute::register_kernel<__VA_ARGS__>()

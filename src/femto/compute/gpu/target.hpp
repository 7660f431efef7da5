#pragma once

// The device-side primitives of the vendor whose compiler is at work: `target::Thread`, `target::math`,
// `target::entry`, `target::scratch_tile` and the atomics.

#ifdef FEMTO_SYCL
#include "femto/compute/sycl/target.hpp"
#else
#include "femto/compute/cuda/target.hpp"
#endif

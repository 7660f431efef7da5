#pragma once

// For kernel files that work on the bits of integers.

#include "femto/compute/kernel.hpp"

#ifdef FEMTO_GPU_BUILD
#include "femto/compute/gpu/bit_lanes.hpp"
#else
#include "femto/compute/cpu/bit_lanes.hpp"
#include "femto/compute/cpu/range_search.hpp"
#endif

#pragma once

// For kernel files that code bit streams.

#include "femto/compute/bit_lanes.hpp"

#ifdef FEMTO_GPU_BUILD
#include "femto/compute/gpu/word_stack.hpp"
#else
#include "femto/compute/cpu/word_stack.hpp"
#endif

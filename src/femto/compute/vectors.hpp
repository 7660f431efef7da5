#pragma once

// For a kernel whose shape suits only a CPU, such as a GEMM micro-kernel. It is a template on `T` that may
// use `Vectors<T>`, and ends with FEMTO_CPU_KERNEL. A GPU's plug-in leaves it out, so the host launches
// another. FEMTO_GPU_KERNEL is for that other one, whose lanes are single numbers.

#include "femto/compute/kernel.hpp"

#ifdef FEMTO_GPU_BUILD
namespace femto::compute {
template <class T>
struct Vectors;
}
#define FEMTO_CPU_KERNEL(...) static_assert(std::is_trivially_copyable_v<__VA_ARGS__>)
#define FEMTO_GPU_KERNEL(...) FEMTO_KERNEL(__VA_ARGS__)
#define FEMTO_UNROLL(times)
#else
#include "femto/compute/cpu/vectors.hpp"
#define FEMTO_CPU_KERNEL(...) FEMTO_KERNEL(__VA_ARGS__)
#define FEMTO_GPU_KERNEL(...) static_assert(std::is_trivially_copyable_v<__VA_ARGS__>)
#define FEMTO_PRAGMA(text) _Pragma(#text)
#define FEMTO_UNROLL(times) FEMTO_PRAGMA(GCC unroll times)
#endif

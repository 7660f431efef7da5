#pragma once

// Device-side primitives for CUDA and for HIP, which spells them the same.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "femto/compute/gpu/driver.hpp"

#ifdef FEMTO_HIP
#include <hip/hip_runtime.h>
#define FEMTO_GRID_CONSTANT
#else
// Spares each thread its own copy of the arguments when a kernel indexes an array among them.
#define FEMTO_GRID_CONSTANT __grid_constant__
#endif

// Kernel code is also compiled for the host, where it never runs and may not name the device's built-ins.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define FEMTO_ON_DEVICE(...) __VA_ARGS__
#else
#define FEMTO_ON_DEVICE(...) __builtin_trap()
#undef FEMTO_INLINE  // forced inlining would only slow that pass
#define FEMTO_INLINE FEMTO_DEVICE inline
#endif

namespace femto::compute::target {

namespace math = std;

/// The widest warp.
inline constexpr std::size_t scratch_tile = 64;

// NOLINTNEXTLINE(bugprone-dynamic-static-initializers): shared memory is never initialised
extern __shared__ double shared_words[];

struct Thread {
  FEMTO_INLINE std::size_t rank() const { FEMTO_ON_DEVICE(return threadIdx.x); }
  FEMTO_INLINE std::size_t group_size() const { FEMTO_ON_DEVICE(return blockDim.x); }
  FEMTO_INLINE std::size_t group() const { FEMTO_ON_DEVICE(return blockIdx.x); }
  FEMTO_INLINE std::size_t groups() const { FEMTO_ON_DEVICE(return gridDim.x); }
  FEMTO_INLINE void barrier() const { FEMTO_ON_DEVICE(__syncthreads()); }
  FEMTO_INLINE std::byte* shared_memory() const {
    FEMTO_ON_DEVICE(return reinterpret_cast<std::byte*>(shared_words));
  }
};

// Asking for only one resident group keeps the compiler from spilling registers to make room for more.
template <class Kernel, class Loop>
__global__ void __launch_bounds__(max_group_size, 1)
    run_kernel(const FEMTO_GRID_CONSTANT Kernel kernel, const GpuWork work) {
  Loop::run(kernel, work, Thread{});
}

// Since no store can change the table, its values are read through the cache for constants, and only once.
template <class Kernel, class Loop>
__global__ void __launch_bounds__(max_group_size, 1)
    run_segments(const Kernel* __restrict__ table, const GpuWork work) {
  Loop::run_segments(table, work, Thread{});
}

template <class Kernel, class Loop, Arguments arguments>
const void* entry() {
  if constexpr (arguments == Arguments::by_value) {
    return reinterpret_cast<const void*>(&run_kernel<Kernel, Loop>);
  } else {
    return reinterpret_cast<const void*>(&run_segments<Kernel, Loop>);
  }
}

// The atomic functions take only these types, and never `long`.
template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, unsigned long long, unsigned>;
template <class T>
using Ordered = std::conditional_t<std::is_signed_v<T>, std::make_signed_t<Bits<T>>, Bits<T>>;

template <class Word, class T>
FEMTO_INLINE Word* word(T& value) {
  static_assert(sizeof(Word) == sizeof(T));
  return reinterpret_cast<Word*>(&value);
}

}  // namespace femto::compute::target

namespace femto::compute {

template <std::integral T>
FEMTO_INLINE T atomic_load(const T& value) {
  return *static_cast<const volatile T*>(&value);
}
template <std::integral T>
FEMTO_INLINE void atomic_store(T& value, std::type_identity_t<T> desired) {
  *static_cast<volatile T*>(&value) = desired;
}
template <std::integral T>
FEMTO_INLINE T atomic_add(T& value, std::type_identity_t<T> amount) {
  FEMTO_ON_DEVICE(return atomicAdd(target::word<target::Bits<T>>(value), target::Bits<T>(amount)));
}
template <std::integral T>
FEMTO_INLINE T atomic_compare_exchange(T& value, std::type_identity_t<T> expected,
                                       std::type_identity_t<T> desired) {
  FEMTO_ON_DEVICE(return atomicCAS(target::word<target::Bits<T>>(value), target::Bits<T>(expected),
                                   target::Bits<T>(desired)));
}

#ifdef FEMTO_HIP  // whose atomicMin and atomicMax lack signed 64-bit integers in ROCm 5.2
template <std::integral T>
FEMTO_INLINE T atomic_min(T& value, std::type_identity_t<T> bound) {
  FEMTO_ON_DEVICE(return __hip_atomic_fetch_min(&value, bound, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT));
}
template <std::integral T>
FEMTO_INLINE T atomic_max(T& value, std::type_identity_t<T> bound) {
  FEMTO_ON_DEVICE(return __hip_atomic_fetch_max(&value, bound, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT));
}
#else
template <std::integral T>
FEMTO_INLINE T atomic_min(T& value, std::type_identity_t<T> bound) {
  FEMTO_ON_DEVICE(return atomicMin(target::word<target::Ordered<T>>(value), target::Ordered<T>(bound)));
}
template <std::integral T>
FEMTO_INLINE T atomic_max(T& value, std::type_identity_t<T> bound) {
  FEMTO_ON_DEVICE(return atomicMax(target::word<target::Ordered<T>>(value), target::Ordered<T>(bound)));
}
#endif

}  // namespace femto::compute

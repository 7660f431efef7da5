#pragma once

// Device-side primitives for SYCL.

#include <concepts>
#include <cstddef>
#include <type_traits>

#include <sycl/sycl.hpp>

#include "femto/compute/gpu/driver.hpp"

namespace femto::compute::target {

namespace math = sycl;

/// A cache line of floats. Tiles of 64 crowd the cache sets of a stand-in, and halve its speed.
inline constexpr std::size_t scratch_tile = 16;

class Thread {
 public:
  Thread(const sycl::nd_item<1>& item, std::byte* shared) : item_(item), shared_(shared) {}

  FEMTO_INLINE std::size_t rank() const { return item_.get_local_id(0); }
  FEMTO_INLINE std::size_t group_size() const { return item_.get_local_range(0); }
  FEMTO_INLINE std::size_t group() const { return item_.get_group(0); }
  FEMTO_INLINE std::size_t groups() const { return item_.get_group_range(0); }
  FEMTO_INLINE void barrier() const { sycl::group_barrier(item_.get_group()); }
  FEMTO_INLINE std::byte* shared_memory() const { return shared_; }

 private:
  sycl::nd_item<1> item_;
  std::byte* shared_;
};

/// The type behind `GpuKernel::entry`.
using Submit = void(sycl::handler& handler, const void* arguments, const GpuGrid& grid, const GpuWork& work);

template <class Loop, class Given>
FEMTO_INLINE void run_thread(const Given& given, const GpuWork& work, const Thread& thread) {
  if constexpr (std::is_pointer_v<Given>) {
    Loop::run_segments(given, work, thread);
  } else {
    Loop::run(given, work, thread);
  }
}

/// `Given` is the kernel, or a pointer to its table.
template <class Given, class Loop>
void submit(sycl::handler& handler, const void* arguments, const GpuGrid& grid, const GpuWork& work) {
  const Given& given = *static_cast<const Given*>(arguments);
  const sycl::nd_range<1> range(grid.groups * grid.group_size, grid.group_size);
  if constexpr (Loop::kind == KernelKind::group) {
    const sycl::local_accessor<std::uint64_t> shared(std::max<std::size_t>(grid.shared_bytes / 8, 1),
                                                     handler);
    handler.parallel_for(range, [given, work, shared](sycl::nd_item<1> item) {
      run_thread<Loop>(given, work, Thread(item, reinterpret_cast<std::byte*>(&shared[0])));
    });
  } else {
    handler.parallel_for(range, [given, work](sycl::nd_item<1> item) {
      run_thread<Loop>(given, work, Thread(item, nullptr));
    });
  }
}

template <class Kernel, class Loop, Arguments arguments>
const void* entry() {
  Submit* const function =
      &submit<std::conditional_t<arguments == Arguments::by_value, Kernel, const Kernel*>, Loop>;
  return reinterpret_cast<const void*>(function);
}

template <class T>
using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

}  // namespace femto::compute::target

namespace femto::compute {

template <std::integral T>
FEMTO_INLINE T atomic_load(const T& value) {
  return target::Atomic<T>(const_cast<T&>(value)).load();
}
template <std::integral T>
FEMTO_INLINE void atomic_store(T& value, std::type_identity_t<T> desired) {
  target::Atomic<T>(value).store(desired);
}
template <std::integral T>
FEMTO_INLINE T atomic_add(T& value, std::type_identity_t<T> amount) {
  return target::Atomic<T>(value).fetch_add(amount);
}
template <std::integral T>
FEMTO_INLINE T atomic_compare_exchange(T& value, std::type_identity_t<T> expected,
                                       std::type_identity_t<T> desired) {
  target::Atomic<T>(value).compare_exchange_strong(expected, desired);
  return expected;
}
template <std::integral T>
FEMTO_INLINE T atomic_min(T& value, std::type_identity_t<T> bound) {
  return target::Atomic<T>(value).fetch_min(bound);
}
template <std::integral T>
FEMTO_INLINE T atomic_max(T& value, std::type_identity_t<T> bound) {
  return target::Atomic<T>(value).fetch_max(bound);
}

}  // namespace femto::compute

#pragma once

// How the three kinds of kernel run on a CPU.

#include <algorithm>
#include <atomic>
#include <cstring>
#include <typeinfo>

#include "femto/compute/cpu/cpu_backend.hpp"
#include "femto/compute/cpu/lanes.hpp"

namespace femto::compute {

/// Points into a lane kernel's scratch memory. It has `*`, `[]`, `+`, `+=` and `++p` on every back end.
template <class T>
using LanePointer = Lanes<T>*;

/// The rows that one call of a lane kernel handles. Lanes past the end of the launch repeat its last row, so
/// they compute valid indices, and they are never stored.
template <class T>
class Rows {
 public:
  static constexpr std::size_t width = Lanes<T>::width;

  FEMTO_INLINE Rows(std::size_t first, std::size_t count, void* scratch)
      : first_(first), count_(count), scratch_(scratch) {}

  /// The rows are [first(), first() + count()). On a GPU the count is one.
  FEMTO_INLINE std::size_t first() const { return first_; }
  FEMTO_INLINE std::size_t count() const { return count_; }
  /// Those of the rows that lie before `end`, as the first must.
  FEMTO_INLINE Rows up_to(std::size_t end) const {
    return {first_, end % width == 0 ? count_ : std::min(count_, end - first_), scratch_};
  }
  /// As many rows, from another first one.
  FEMTO_INLINE Rows moved_to(std::size_t row) const { return {row, count_, scratch_}; }

  FEMTO_INLINE Lanes<Index<T>> index() const {
    const Lanes<Index<T>> lane(simd::Iota(lane_tag<Index<T>>, 0));
    return min(lane, static_cast<Index<T>>(count_ - 1)) + static_cast<Index<T>>(first_);
  }

  /// For columns of `T` or `Index<T>`.
  template <class U>
  FEMTO_INLINE Lanes<std::remove_const_t<U>> load(Span<U> column) const {
    static_assert(sizeof(U) == sizeof(T));
    using Value = std::remove_const_t<U>;
    return Lanes<Value>(read(lane_tag<Value>, &column.slice(first_, count_)[0]));
  }
  template <class U>
  FEMTO_INLINE void store(Span<U> column, std::type_identity_t<Lanes<U>> values) const {
    static_assert(sizeof(U) == sizeof(T));
    write(lane_tag<U>, values.raw, &column.slice(first_, count_)[0]);
  }

  /// Flags, keys and indices below 2^31, as the algorithms take them, to and from real lanes.
  FEMTO_INLINE Lanes<T> load_whole(Span<const std::uint32_t> column) const {
    const auto narrow =
        read(narrow_tag, reinterpret_cast<const std::int32_t*>(&column.slice(first_, count_)[0]));
    if constexpr (sizeof(T) == 8) {
      return Lanes<T>(simd::PromoteTo(lane_tag<T>, narrow));
    } else {
      return Lanes<T>(simd::ConvertTo(lane_tag<T>, narrow));
    }
  }
  FEMTO_INLINE void store_whole(Span<std::uint32_t> column, Lanes<T> values) const {
    auto* const to = reinterpret_cast<std::int32_t*>(&column.slice(first_, count_)[0]);
    if constexpr (sizeof(T) == 8) {
      write(narrow_tag, simd::DemoteTo(narrow_tag, values.raw), to);
    } else {
      write(narrow_tag, simd::ConvertTo(narrow_tag, values.raw), to);
    }
  }
  FEMTO_INLINE void store_flag(Span<std::uint32_t> column, Mask<T> flag) const {
    store_whole(column, select(flag, Lanes<T>(1), Lanes<T>(0)));
  }

  /// Room for `Launch::scratch_bytes / sizeof(T)` values in each lane, uninitialised.
  FEMTO_INLINE LanePointer<T> scratch() const { return static_cast<Lanes<T>*>(scratch_); }

 private:
  static constexpr simd::Rebind<std::int32_t, simd::ScalableTag<T>> narrow_tag{};

  template <class Tag, class U>
  FEMTO_INLINE auto read(Tag tag, const U* from) const {
    if (count_ == width) [[likely]] {
      return simd::LoadU(tag, from);
    }
    U padded[width];
    for (std::size_t lane = 0; lane < width; ++lane) padded[lane] = from[std::min(lane, count_ - 1)];
    return simd::LoadU(tag, padded);
  }
  template <class Tag, class U>
  FEMTO_INLINE void write(Tag tag, simd::Vec<Tag> values, U* to) const {
    if (count_ == width) [[likely]] {
      simd::StoreU(values, tag, to);
    } else {
      U padded[width];
      simd::StoreU(values, tag, padded);
      std::memcpy(to, padded, count_ * sizeof(U));
    }
  }

  std::size_t first_;
  std::size_t count_;
  void* scratch_;
};

/// One call of a group kernel. On a GPU every thread of the group runs the code between the phases, so that
/// code only reads and must branch alike in all; what lasts from one phase to the next goes in scratch
/// memory.
class Group {
 public:
  Group(std::size_t index, void* scratch) : index_(index), scratch_(static_cast<std::byte*>(scratch)) {}

  std::size_t index() const { return index_; }

  /// A phase: `work(i)` for each i in [0, count) in any order, with a barrier before and after.
  template <class Work>
  FEMTO_INLINE void for_each(std::size_t count, Work work) {
    for (std::size_t i = 0; i < count; ++i) work(i);
  }
  /// A phase on lanes: `work(Rows<T>)` for the rows [0, count), rounded up to whole vectors. So pad the
  /// arrays to a multiple of 64 bytes. These rows have no scratch memory of their own.
  template <class T, class Work>
  FEMTO_INLINE void for_vectors(std::size_t count, Work work) {
    for (std::size_t i = 0; i < count; i += Rows<T>::width) work(Rows<T>(i, Rows<T>::width, nullptr));
  }
  /// A phase that one thread runs.
  template <class Work>
  FEMTO_INLINE void once(Work work) {
    work();
  }

  /// A phase that lists, in any order, each i in [0, count) that passes `test(i)`, and returns their number.
  /// The list needs room for one more.
  template <class Test>
  FEMTO_INLINE std::uint32_t list_if(std::size_t count, Span<std::uint32_t> list, Test test) {
    std::uint32_t listed = 0;
    for (std::size_t i = 0; i < count; ++i) {
      list[listed] = static_cast<std::uint32_t>(i);
      listed += test(i);
    }
    return listed;
  }

  /// A phase that finds the sum of `term(i)`, for i in [0, count).
  template <std::integral T, class Term>
  FEMTO_INLINE void find_sum(std::size_t count, T& in_scratch, Term term) {
    T sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += term(i);
    in_scratch = sum;
  }

  /// A phase that finds the least and the greatest `value(i)`, for i in [0, count).
  template <class Value>
  FEMTO_INLINE void find_bounds(std::size_t count, Bounds& in_scratch, Value value) {
    Bounds bounds;
    for (std::size_t i = 0; i < count; ++i) bounds.include(value(i));
    in_scratch = bounds;
  }

  /// `atomic_add` on a value that no other group touches, which on a CPU is a plain sum.
  template <std::integral T>
  FEMTO_INLINE static T add(T& value, std::type_identity_t<T> amount) {
    const T before = value;
    value += amount;
    return before;
  }

  /// The next `count` values of the group's scratch memory, uninitialised. Each request takes a multiple of
  /// eight bytes.
  template <class T>
  Span<T> scratch(std::size_t count) {
    static_assert(alignof(T) <= 8);
    const Span<T> values(reinterpret_cast<T*>(scratch_), count);
    scratch_ += (count * sizeof(T) + 7) / 8 * 8;
    return values;
  }

 private:
  std::size_t index_;
  std::byte* scratch_;
};

/// Asks for an element that is needed soon, which may lie past the end. A GPU hides the wait by itself.
template <class T>
FEMTO_INLINE void prefetch(Span<T> values, std::size_t i) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(values.address()) + i * sizeof(T);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

// Relaxed atomics on integers of 32 and 64 bits. Those that write return the value that was there before.
template <std::integral T>
T atomic_load(const T& value) {
  return __atomic_load_n(&value, __ATOMIC_RELAXED);
}
template <std::integral T>
void atomic_store(T& value, std::type_identity_t<T> desired) {
  __atomic_store_n(&value, desired, __ATOMIC_RELAXED);
}
template <std::integral T>
T atomic_add(T& value, std::type_identity_t<T> amount) {
  return __atomic_fetch_add(&value, amount, __ATOMIC_RELAXED);
}
template <std::integral T>
T atomic_compare_exchange(T& value, std::type_identity_t<T> expected, std::type_identity_t<T> desired) {
  __atomic_compare_exchange_n(&value, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
template <std::integral T>
T atomic_min(T& value, std::type_identity_t<T> bound) {
  T seen = atomic_load(value);
  while (bound < seen &&
         !std::atomic_ref(value).compare_exchange_weak(seen, bound, std::memory_order_relaxed)) {
  }
  return seen;
}
template <std::integral T>
T atomic_max(T& value, std::type_identity_t<T> bound) {
  T seen = atomic_load(value);
  while (bound > seen &&
         !std::atomic_ref(value).compare_exchange_weak(seen, bound, std::memory_order_relaxed)) {
  }
  return seen;
}

// Each runner works on a copy of the arguments, which the compiler then knows that no store can change.
template <class Kernel>
CpuKernel describe(void (Kernel::* /*call*/)(Item) const) {
  return {.width = 1,
          .default_grain = 2048,
          .run = [](const void* arguments, std::size_t begin, std::size_t end, void*) {
            const Kernel kernel = *static_cast<const Kernel*>(arguments);
            for (std::size_t i = begin; i < end; ++i) kernel(Item{i});
          }};
}

template <class Kernel, class T>
CpuKernel describe(void (Kernel::* /*call*/)(Rows<T>) const) {
  constexpr std::size_t width = Rows<T>::width;
  return {.width = width,
          .default_grain = 1024,
          .run = [](const void* arguments, std::size_t begin, std::size_t end, void* scratch) {
            const Kernel kernel = *static_cast<const Kernel*>(arguments);
            for (std::size_t i = begin; i < end; i += width)
              kernel(Rows<T>(i, end - i < width ? end - i : width, scratch));
          }};
}

template <class Kernel>
CpuKernel describe(void (Kernel::* /*call*/)(Group) const) {
  return {.width = 1,
          .default_grain = 1,
          .run = [](const void* arguments, std::size_t begin, std::size_t end, void* scratch) {
            const Kernel kernel = *static_cast<const Kernel*>(arguments);
            for (std::size_t i = begin; i < end; ++i) kernel(Group(i, scratch));
          }};
}

/// The kernels of this plug-in.
CpuKernels& plugin_kernels();

template <class Kernel>
bool register_kernel() noexcept {
  return plugin_kernels().emplace(typeid(Kernel).name(), describe(&Kernel::operator())).second;
}

}  // namespace femto::compute

#pragma once

// How the three kinds of kernel run on a GPU. cpu/execution.hpp documents the interface, which is the same.

#include <concepts>
#include <typeinfo>

#include "femto/compute/gpu/driver.hpp"
#include "femto/compute/gpu/lanes.hpp"

namespace femto::compute {

static_assert(lane_group_size % target::scratch_tile == 0);

/// Consecutive threads interleave their scratch memory value by value, in tiles, so that a warp reads whole
/// cache lines and the distance between one thread's values is a constant. This steps over the others'.
template <class T>
class LanePointer {
 public:
  LanePointer() = default;
  FEMTO_INLINE explicit LanePointer(Lanes<T>* first) : first_(first) {}

  FEMTO_INLINE Lanes<T>& operator*() const { return *first_; }
  FEMTO_INLINE Lanes<T>& operator[](std::ptrdiff_t i) const { return first_[i * stride]; }
  FEMTO_INLINE LanePointer operator+(std::ptrdiff_t count) const { return LanePointer(&(*this)[count]); }
  FEMTO_INLINE LanePointer& operator+=(std::ptrdiff_t count) { return *this = *this + count; }
  FEMTO_INLINE LanePointer& operator++() { return *this += 1; }

 private:
  static constexpr std::ptrdiff_t stride = target::scratch_tile;
  Lanes<T>* first_;
};

template <class T>
class Rows {
 public:
  static constexpr std::size_t width = 1;

  FEMTO_INLINE Rows(std::size_t row, LanePointer<T> scratch) : row_(row), scratch_(scratch) {}

  FEMTO_INLINE std::size_t first() const { return row_; }
  FEMTO_INLINE std::size_t count() const { return 1; }
  FEMTO_INLINE Rows up_to(std::size_t /*end*/) const { return *this; }
  FEMTO_INLINE Rows moved_to(std::size_t row) const { return {row, scratch_}; }
  FEMTO_INLINE Lanes<Index<T>> index() const { return static_cast<Index<T>>(row_); }

  template <class U>
  FEMTO_INLINE Lanes<std::remove_const_t<U>> load(Span<U> column) const {
    static_assert(sizeof(U) == sizeof(T));
    return column[row_];
  }
  template <class U>
  FEMTO_INLINE void store(Span<U> column, std::type_identity_t<Lanes<U>> values) const {
    static_assert(sizeof(U) == sizeof(T));
    column[row_] = values.raw;
  }

  FEMTO_INLINE Lanes<T> load_whole(Span<const std::uint32_t> column) const {
    return static_cast<T>(static_cast<std::int32_t>(column[row_]));
  }
  FEMTO_INLINE void store_whole(Span<std::uint32_t> column, Lanes<T> values) const {
    column[row_] = static_cast<std::int32_t>(values.raw);
  }
  FEMTO_INLINE void store_flag(Span<std::uint32_t> column, Mask<T> flag) const { column[row_] = flag.raw; }

  FEMTO_INLINE LanePointer<T> scratch() const { return scratch_; }

 private:
  std::size_t row_;
  LanePointer<T> scratch_;
};

class Group {
 public:
  FEMTO_INLINE Group(std::size_t index, std::byte* scratch, const target::Thread& thread)
      : index_(index), scratch_(scratch), thread_(thread) {}

  FEMTO_INLINE std::size_t index() const { return index_; }

  // The first barrier lets every thread finish what it read since the last phase, or for the last index.
  template <class Work>
  FEMTO_INLINE void for_each(std::size_t count, Work work) {
    thread_.barrier();
    for (std::size_t i = thread_.rank(); i < count; i += thread_.group_size()) work(i);
    thread_.barrier();
  }
  template <class T, class Work>
  FEMTO_INLINE void for_vectors(std::size_t count, Work work) {
    for_each(count, [&](std::size_t i) { work(Rows<T>(i, LanePointer<T>(nullptr))); });
  }
  template <class Work>
  FEMTO_INLINE void once(Work work) {
    thread_.barrier();
    if (thread_.rank() == 0) work();
    thread_.barrier();
  }

  template <class Test>
  FEMTO_INLINE std::uint32_t list_if(std::size_t count, Span<std::uint32_t> list, Test test) {
    std::uint32_t& listed = list[list.size() - 1];
    once([&] { listed = 0; });
    for_each(count, [&](std::size_t i) {
      if (test(i)) list[add(listed, 1)] = static_cast<std::uint32_t>(i);
    });
    return listed;
  }

  template <std::integral T, class Term>
  FEMTO_INLINE void find_sum(std::size_t count, T& in_scratch, Term term) {
    once([&] { in_scratch = 0; });
    T sum = 0;  // this thread's
    for_each(count, [&](std::size_t i) { sum += term(i); });
    atomic_add(in_scratch, sum);
    thread_.barrier();
  }

  template <class Value>
  FEMTO_INLINE void find_bounds(std::size_t count, Bounds& in_scratch, Value value) {
    once([&] { in_scratch = {}; });
    Bounds bounds;  // this thread's
    for_each(count, [&](std::size_t i) { bounds.include(value(i)); });
    atomic_min(in_scratch.least, bounds.least);
    atomic_max(in_scratch.most, bounds.most);
    thread_.barrier();
  }

  template <std::integral T>
  FEMTO_INLINE static T add(T& value, std::type_identity_t<T> amount) {
    return atomic_add(value, amount);
  }

  template <class T>
  FEMTO_INLINE Span<T> scratch(std::size_t count) {
    static_assert(alignof(T) <= 8);
    const Span<T> values(reinterpret_cast<T*>(scratch_), count);
    scratch_ += round_up(count * sizeof(T), 8);
    return values;
  }

 private:
  std::size_t index_;
  std::byte* scratch_;
  target::Thread thread_;
};

template <class T>
FEMTO_INLINE void prefetch(Span<T> /*values*/, std::size_t /*i*/) {}

/// What a thread does for the `group`th group of a call with `count` items, rows or groups, for the kind of
/// kernel whose call operator takes `Parameter`.
template <class Parameter>
struct GroupWork;

template <>
struct GroupWork<Item> {
  static constexpr KernelKind kind = KernelKind::item;

  template <class Kernel>
  FEMTO_INLINE static void run(const Kernel& kernel, std::size_t group, std::size_t count,
                               const GpuWork& /*work*/, const target::Thread& thread) {
    const std::size_t i = group * thread.group_size() + thread.rank();
    if (i < count) kernel(Item{i});
  }
};

template <class T>
struct GroupWork<Rows<T>> {
  static constexpr KernelKind kind = KernelKind::lane;

  template <class Kernel>
  FEMTO_INLINE static void run(const Kernel& kernel, std::size_t group, std::size_t count,
                               const GpuWork& work, const target::Thread& thread) {
    const std::size_t i = group * thread.group_size() + thread.rank();
    const std::size_t resident = thread.group() * thread.group_size() + thread.rank();
    const std::size_t place = resident % target::scratch_tile;
    auto* const tile = reinterpret_cast<Lanes<T>*>(work.scratch + (resident - place) * work.scratch_bytes);
    if (i < count) kernel(Rows<T>(i, LanePointer<T>(tile + place)));
  }
};

template <>
struct GroupWork<Group> {
  static constexpr KernelKind kind = KernelKind::group;

  template <class Kernel>
  FEMTO_INLINE static void run(const Kernel& kernel, std::size_t group, std::size_t /*count*/,
                               const GpuWork& work, const target::Thread& thread) {
    std::byte* const scratch =
        work.scratch != nullptr ? work.scratch + thread.group() * work.scratch_bytes : thread.shared_memory();
    kernel(Group(group, scratch, thread));
  }
};

/// What each thread of a launch does.
template <class Parameter>
struct ThreadLoop {
  static constexpr KernelKind kind = GroupWork<Parameter>::kind;

  template <class Kernel>
  FEMTO_INLINE static void run(const Kernel& kernel, const GpuWork& work, const target::Thread& thread) {
    for (std::size_t group = thread.group(); group < work.groups; group += thread.groups())
      GroupWork<Parameter>::run(kernel, group, work.count, work, thread);
  }

  template <class Kernel>
  FEMTO_INLINE static void run_segments(const Kernel* table, const GpuWork& work,
                                        const target::Thread& thread) {
    for (std::size_t group = thread.group(); group < work.groups; group += thread.groups()) {
      std::uint32_t own = 0;
      for (auto left = static_cast<std::uint32_t>(work.segment_count); left > 1; left -= left / 2)
        own += work.segments[own + left / 2].first_group <= group ? left / 2 : 0;
      const Segment segment = work.segments[own];
      GroupWork<Parameter>::run(table[own], group - segment.first_group, segment.count, work, thread);
    }
  }
};

template <Arguments arguments, class Kernel, class Parameter>
GpuKernel describe(void (Kernel::* /*call*/)(Parameter) const) {
  static_assert(sizeof(Kernel) <= 2000, "Intel's GPUs take 2 kB of arguments; pass the rest in a buffer");
  static_assert(alignof(Kernel) <= sizeof(Segment));
  return {.kind = ThreadLoop<Parameter>::kind,
          .entry = target::entry<Kernel, ThreadLoop<Parameter>, arguments>(),
          .arguments = arguments,
          .argument_bytes = sizeof(Kernel)};
}

// cmake/GpuPlugins.cmake sets this for the domains whose launches are large and never part of a convoy.
#ifndef FEMTO_ARGUMENTS
#define FEMTO_ARGUMENTS in_table
#endif

template <class Kernel, Arguments arguments = Arguments::FEMTO_ARGUMENTS>
bool register_kernel() noexcept {
  return plugin_gpu_kernels().emplace(typeid(Kernel).name(), describe<arguments>(&Kernel::operator())).second;
}

}  // namespace femto::compute

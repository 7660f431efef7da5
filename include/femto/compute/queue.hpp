#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include "femto/compute/allocator.hpp"
#include "femto/compute/backend.hpp"
#include "femto/compute/view.hpp"

namespace femto::compute {

/// An array in device memory. It may be destroyed while its own queue still has work on it, but not while
/// another queue has.
template <class T>
class Buffer {
 public:
  static_assert(std::is_trivially_copyable_v<T>);

  Buffer() = default;
  Buffer(Allocation memory, std::size_t size) : memory_(std::move(memory)), size_(size) {}

  std::size_t size() const { return memory_ ? size_ : 0; }
  Span<T> view() const { return {reinterpret_cast<T*>(memory_.get()), size()}; }
  operator Span<T>() const { return view(); }
  operator Span<const T>() const { return view(); }

 private:
  Allocation memory_;
  std::size_t size_ = 0;
};

/// A point in a queue's work, for another queue to wait for.
using Event = std::shared_ptr<BackendEvent>;

struct Traffic {
  std::size_t bytes_to_device = 0;
  std::size_t bytes_to_host = 0;
  std::size_t launches = 0;
};

/// Runs kernels and copies on a device, in order. One host thread uses a queue at a time.
class Queue {
 public:
  Queue(const std::shared_ptr<Backend>& backend, const QueueOptions& options);
  Queue(Queue&&) = default;
  Queue& operator=(Queue&& other) noexcept;

  /// Uninitialised memory.
  template <class T>
  Buffer<T> allocate(std::size_t count) {
    return {allocate_bytes(count, sizeof(T)), count};
  }
  Allocation allocate_bytes(std::size_t count, std::size_t element_bytes);

  template <class T>
  Buffer<T> zeros(std::size_t count) {
    Buffer<T> buffer = allocate<T>(count);
    zero(buffer.view());
    return buffer;
  }
  template <class T>
  void zero(Span<T> memory) {
    if (!memory.empty()) queue_->zero(memory.address(), memory.size() * sizeof(T));
  }

  template <std::ranges::contiguous_range Range>
  auto upload(const Range& values) {
    auto buffer = allocate<std::ranges::range_value_t<Range>>(std::size(values));
    upload(values, buffer.view());
    return buffer;
  }
  template <class T>
  void upload(std::span<const std::type_identity_t<T>> from, Span<T> to) {
    transfer(to.address(), to.size() * sizeof(T), from.data(), from.size_bytes(), Direction::to_device);
  }

  /// Downloads wait for the work queued before them.
  template <class T>
  void download(Span<T> from, std::span<std::remove_const_t<T>> to) {
    transfer(to.data(), to.size_bytes(), from.address(), from.size() * sizeof(T), Direction::to_host);
  }
  template <class T>
  std::vector<std::remove_const_t<T>> download(Span<T> from) {
    std::vector<std::remove_const_t<T>> values(from.size());
    download(from, std::span(values));
    return values;
  }
  template <class T>
  std::vector<T> download(const Buffer<T>& from) {
    return download(from.view());
  }

  template <class T>
  void copy(Span<const std::type_identity_t<T>> from, Span<T> to) {
    transfer(to.address(), to.size() * sizeof(T), from.address(), from.size() * sizeof(T),
             Direction::within_device);
  }

  /// Queues a kernel of any kind. A count of zero does nothing.
  template <class Kernel>
  void launch(const Launch& shape, const Kernel& kernel) {
    static_assert(std::is_trivially_copyable_v<Kernel>,
                  "a kernel's arguments are copied to the device as bytes");
    if (shape.count == 0) return;
    ++traffic_.launches;
    queue_->launch(typeid(Kernel).name(), &kernel, shape);
  }
  template <class Kernel>
  void launch(std::size_t count, const Kernel& kernel) {
    launch(Launch{.count = count}, kernel);
  }

  /// Calls `work(queue, i)` for each i in [0, count), for tasks that do not depend on each other. A CPU runs
  /// them in turn. A GPU runs them as a convoy: the tasks take turns on this thread, from one download or
  /// wait to the next, and their launches of one kernel become one launch. So a task must use only the queue
  /// that it is given, and must not hold a lock or be in a `catch` block when it downloads or waits.
  void for_each(std::size_t count, const std::function<void(Queue&, std::size_t)>& work);

  /// For work whose launches and copies do not depend on each other, so that a GPU can join them. What it
  /// downloads arrives, with one wait, only when it has ended.
  template <class Work>
  void side_by_side(Work work) {
    queue_->side_by_side(std::ref(work));
  }

  /// For work in which the tasks of a convoy may download or wait a different number of times. They fall into
  /// step again at its end. That only saves launches, and never changes a result.
  template <class Work>
  void converging(Work work) {
    queue_->converging(std::ref(work));
  }

  /// A new queue of the same device, which is no part of any convoy.
  Queue sibling() const { return {backend_, {Spread::calling_thread}}; }

  /// The `cudaStream_t`, `hipStream_t` or `sycl::queue*`, on which other code may queue work in order with
  /// this queue's; null on a CPU. It also makes the GPU this thread's current one.
  void* native_stream() { return queue_->native_stream(); }

  Event record() { return queue_->record(); }
  /// Holds back this queue's later work, though not the host, until the event has happened.
  void wait_for(const Event& event) { queue_->wait_for(*event); }
  /// Returns when all queued work is done.
  void wait() { queue_->wait(); }

  const DeviceInfo& device() const { return backend_->info(); }
  const Traffic& traffic() const { return traffic_; }

  // For algorithms.hpp and stage_clock.hpp.
  BackendQueue& backend_queue() { return *queue_; }
  CachingAllocator& allocator() { return *allocator_; }

 private:
  Queue(const Queue& parent, std::unique_ptr<BackendQueue> of_task)
      : backend_(parent.backend_), allocator_(parent.allocator_), queue_(std::move(of_task)) {}

  void transfer(void* to, std::size_t to_bytes, const void* from, std::size_t from_bytes,
                Direction direction);

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<CachingAllocator> allocator_;
  std::unique_ptr<BackendQueue> queue_;
  Traffic traffic_;
};

}  // namespace femto::compute

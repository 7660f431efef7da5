#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "femto/compute/device.hpp"

namespace femto::compute {

/// Lends a device's queues to callers on any threads, and keeps them for their caches of memory.
class QueuePool {
 public:
  explicit QueuePool(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }

  /// Calls `work(queue)` and waits for the queue, which is dropped if either throws.
  template <class Work>
  void lend(const Work& work) {
    Queue queue = take();
    work(queue);
    queue.wait();
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(queue));
  }

 private:
  Queue take() {
    const std::lock_guard lock(mutex_);
    if (idle_.empty()) return device_.queue();
    Queue queue = std::move(idle_.back());
    idle_.pop_back();
    return queue;
  }

  Device device_;
  std::mutex mutex_;
  std::vector<Queue> idle_;
};

}  // namespace femto::compute

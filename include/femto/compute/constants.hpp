#pragma once

#include <vector>

#include "femto/compute/queue.hpp"

namespace femto::compute {

/// Owns small read-only tables on the device, so that their user need keep only views.
class Constants {
 public:
  /// Other queues may read the table once `queue` has been waited for.
  template <class T>
  Span<const T> add(Queue& queue, const std::vector<T>& values) {
    memory_.push_back(queue.allocate_bytes(values.size(), sizeof(T)));
    const Span<T> table(reinterpret_cast<T*>(memory_.back().get()), values.size());
    queue.upload(values, table);
    bytes_ += values.size() * sizeof(T);
    return table;
  }

  std::size_t bytes() const { return bytes_; }

 private:
  std::vector<Allocation> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace femto::compute

#pragma once

#include <atomic>
#include <cstddef>

namespace femto::compute {

/// `DeviceCounts`, as all the queues of a device add to them.
struct Counters {
  std::atomic<std::size_t> launches = 0, waits = 0, allocations = 0;
};

}  // namespace femto::compute

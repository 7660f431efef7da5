#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "femto/core/error.hpp"

namespace femto::compute {

class Backend;
class CachingAllocator;
struct DeviceInfo;

OutOfMemory too_little_memory(const DeviceInfo& device, std::size_t bytes);

/// Whether FEMTO_EXACT_ALLOCATIONS is set, for tools that check a kernel's accesses. They see only what the
/// driver itself allocates and frees, so nothing is then cached or pooled.
bool allocates_exactly();

struct ReturnToCache {
  std::shared_ptr<CachingAllocator> cache;
  std::size_t capacity = 0;
  void operator()(std::byte* memory) const noexcept;
};

/// Device memory that goes back to its allocator when destroyed.
using Allocation = std::unique_ptr<std::byte, ReturnToCache>;

/// Keeps released memory for the next request of about its size. Each queue has its own, which makes reuse
/// safe with no waiting: whatever uses the memory next is queued behind whatever used it last.
class CachingAllocator : public std::enable_shared_from_this<CachingAllocator> {
 public:
  explicit CachingAllocator(std::shared_ptr<Backend> backend);
  ~CachingAllocator();

  /// Throws `OutOfMemory` if the device has too little even with every queue's cache emptied.
  Allocation allocate(std::size_t bytes);

  /// Gives the cached memory back to the device.
  void trim();
  /// The same for every queue of the device.
  void trim_all();
  /// The same when the queue has no work left, which lets a GPU's other queues have the memory at once.
  void share_unused();

  /// While a queue puts off sending its work, memory that is released is held back from reuse. Returns the
  /// earlier setting.
  bool set_holding(bool holds);
  /// For when that work has been sent.
  void reuse_held();

 private:
  friend ReturnToCache;
  std::byte* take_cached(std::size_t capacity);
  void take_back(std::byte* memory, std::size_t capacity) noexcept;

  std::shared_ptr<Backend> backend_;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::byte*>> idle_;
  std::vector<std::pair<std::byte*, std::size_t>> held_;
  bool is_holding_ = false;
  std::size_t idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t peak_live_bytes_ = 0;
};

}  // namespace femto::compute

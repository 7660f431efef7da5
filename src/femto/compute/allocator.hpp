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

 private:
  friend ReturnToCache;
  std::byte* take_cached(std::size_t capacity);

  std::shared_ptr<Backend> backend_;
  std::mutex mutex_;
  std::map<std::size_t, std::vector<std::byte*>> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
  std::size_t peak_live_bytes_ = 0;
};

}  // namespace femto::compute

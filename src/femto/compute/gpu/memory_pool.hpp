#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>

#include "femto/compute/gpu/counters.hpp"
#include "femto/compute/gpu/driver.hpp"

namespace femto::compute {

/// A device's memory, for all of its queues. A driver's allocation takes as long as a hundred launches and
/// its release stops the device, so the pool takes a few large slabs, cuts them by best fit, and keeps them.
class MemoryPool {
 public:
  MemoryPool(GpuDriver& driver, Counters& counters) : driver_(driver), counters_(counters) {}
  MemoryPool(const MemoryPool&) = delete;
  MemoryPool& operator=(const MemoryPool&) = delete;
  ~MemoryPool();

  /// Null if the device has too little.
  std::byte* allocate(std::size_t bytes);
  /// No stream may still have work on the memory.
  void release(std::byte* memory) noexcept;

  /// Takes a slab of this size if the device has one, unless half as much is free already.
  void reserve(std::size_t bytes);
  /// Gives the slabs that are not in use back to the driver.
  void shrink() noexcept;

 private:
  struct Piece {
    std::size_t bytes;
    bool starts_slab;
  };
  using Pieces = std::map<std::byte*, Piece>;

  bool add_slab(std::size_t bytes);
  void drop_idle_slabs() noexcept;
  bool is_free(Pieces::iterator piece) const { return free_.contains({piece->second.bytes, piece->first}); }
  bool ends_slab(Pieces::iterator piece) const;
  void join_next(Pieces::iterator piece);

  GpuDriver& driver_;
  Counters& counters_;
  std::mutex mutex_;
  Pieces pieces_;
  std::set<std::pair<std::size_t, std::byte*>> free_;
  std::size_t slab_bytes_ = 0;
};

}  // namespace femto::compute

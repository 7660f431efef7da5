#include "femto/compute/gpu/memory_pool.hpp"

#include <algorithm>

#include "femto/compute/allocator.hpp"
#include "femto/compute/gpu/after_fork.hpp"

namespace femto::compute {

MemoryPool::~MemoryPool() {
  if (!is_gpu_runtime_inherited()) drop_idle_slabs();
}

std::byte* MemoryPool::allocate(std::size_t bytes) {
  if (allocates_exactly()) {
    ++counters_.allocations;
    return static_cast<std::byte*>(driver_.allocate(bytes, Residence::device));
  }
  bytes = round_up(bytes, Backend::alignment);
  const std::lock_guard lock(mutex_);
  if (free_.lower_bound({bytes, nullptr}) == free_.end()) {
    // Each slab doubles the pool, so a small job takes little and a large one few slabs.
    constexpr std::size_t first_slab = std::size_t{64} << 20;
    const std::size_t memory = driver_.info().memory_bytes;
    const std::size_t usual = std::min(std::max(slab_bytes_, first_slab), memory / 16);
    if (bytes > usual || !add_slab(round_up(usual, Backend::alignment))) {
      drop_idle_slabs();
      if (!add_slab(bytes)) return nullptr;
    }
  }
  const auto [size, memory] = free_.extract(free_.lower_bound({bytes, nullptr})).value();
  if (size > bytes) {
    pieces_.at(memory).bytes = bytes;
    pieces_[memory + bytes] = {size - bytes, false};
    free_.emplace(size - bytes, memory + bytes);
  }
  return memory;
}

void MemoryPool::release(std::byte* memory) noexcept {
  if (allocates_exactly()) return driver_.release(memory, Residence::device);
  const std::lock_guard lock(mutex_);
  const auto piece = pieces_.find(memory);
  free_.emplace(piece->second.bytes, memory);
  join_next(piece);
  if (!piece->second.starts_slab) join_next(std::prev(piece));
}

void MemoryPool::reserve(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  std::size_t idle = 0;
  for (const auto& [size, memory] : free_) idle += size;
  if (!allocates_exactly() && idle < bytes / 2) add_slab(round_up(bytes, Backend::alignment));
}

void MemoryPool::shrink() noexcept {
  const std::lock_guard lock(mutex_);
  drop_idle_slabs();
}

bool MemoryPool::add_slab(std::size_t bytes) {
  auto* const memory = static_cast<std::byte*>(driver_.allocate(bytes, Residence::device));
  if (memory == nullptr) return false;
  ++counters_.allocations;
  slab_bytes_ += bytes;
  pieces_[memory] = {bytes, true};
  free_.emplace(bytes, memory);
  return true;
}

void MemoryPool::drop_idle_slabs() noexcept {
  std::erase_if(free_, [&](const auto& each) {
    const auto piece = pieces_.find(each.second);
    if (!piece->second.starts_slab || !ends_slab(piece)) return false;
    driver_.release(piece->first, Residence::device);
    slab_bytes_ -= piece->second.bytes;
    pieces_.erase(piece);
    return true;
  });
}

bool MemoryPool::ends_slab(Pieces::iterator piece) const {
  return std::next(piece) == pieces_.end() || std::next(piece)->second.starts_slab;
}

void MemoryPool::join_next(Pieces::iterator piece) {
  const auto next = std::next(piece);
  if (ends_slab(piece) || !is_free(piece) || !is_free(next)) return;
  free_.erase({next->second.bytes, next->first});
  free_.erase({piece->second.bytes, piece->first});
  piece->second.bytes += next->second.bytes;
  free_.emplace(piece->second.bytes, piece->first);
  pieces_.erase(next);
}

}  // namespace femto::compute

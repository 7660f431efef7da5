#include "femto/compute/allocator.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

#include <fmt/format.h>
#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(memory, bytes) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, bytes) static_cast<void>(0)
#endif

#include "femto/compute/backend.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

// Four sizes to each power of two: at most a fifth is wasted, and similar requests share blocks.
std::size_t size_class(std::size_t bytes) {
  const std::size_t step = std::max(std::bit_floor(bytes) / 4, 2 * Backend::alignment);
  return round_up(bytes, step);
}

}  // namespace

bool allocates_exactly() {
  static const bool exactly = std::getenv("FEMTO_EXACT_ALLOCATIONS") != nullptr;
  return exactly;
}

OutOfMemory too_little_memory(const DeviceInfo& device, std::size_t bytes) {
  return OutOfMemory(fmt::format("{} has too little memory for {:.1f} MB more", device.name,
                                 static_cast<double>(bytes) / 1e6));
}

void ReturnToCache::operator()(std::byte* memory) const noexcept { cache->take_back(memory, capacity); }

void CachingAllocator::take_back(std::byte* memory, std::size_t capacity) noexcept {
  const std::lock_guard lock(mutex_);
  if (is_holding_) return held_.push_back({memory, capacity});
  if (allocates_exactly()) return backend_->release(memory);
  if (backend_->info().is_cpu) ASAN_POISON_MEMORY_REGION(memory, capacity);
  idle_[capacity].push_back(memory);
  idle_bytes_ += capacity;
  live_bytes_ -= capacity;
}

bool CachingAllocator::set_holding(bool holds) {
  const std::lock_guard lock(mutex_);
  return std::exchange(is_holding_, holds);
}

void CachingAllocator::reuse_held() {
  std::unique_lock lock(mutex_);
  const auto held = std::exchange(held_, {});
  lock.unlock();
  for (const auto& [memory, capacity] : held) take_back(memory, capacity);
}

CachingAllocator::CachingAllocator(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {
  const std::lock_guard lock(backend_->caches_mutex_);
  backend_->caches_.push_back(this);
}

CachingAllocator::~CachingAllocator() {
  reuse_held();
  trim();
  const std::lock_guard lock(backend_->caches_mutex_);
  std::erase(backend_->caches_, this);
}

std::byte* CachingAllocator::take_cached(std::size_t capacity) {
  std::vector<std::byte*>& blocks = idle_[capacity];
  if (blocks.empty()) return nullptr;
  std::byte* memory = blocks.back();
  blocks.pop_back();
  idle_bytes_ -= capacity;
  return memory;
}

Allocation CachingAllocator::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  const DeviceInfo& device = backend_->info();
  if (bytes > device.memory_bytes) throw too_little_memory(device, bytes);
  const std::size_t capacity = allocates_exactly() ? bytes : size_class(bytes);

  std::unique_lock lock(mutex_);
  std::byte* memory = take_cached(capacity);
  if (memory == nullptr) {
    // Requests of ever new sizes must not let the cache outgrow the job.
    constexpr std::size_t always_kept = std::size_t{64} << 20;
    const bool hoarding = idle_bytes_ > always_kept + peak_live_bytes_;
    lock.unlock();
    if (hoarding) trim();
    memory = static_cast<std::byte*>(backend_->allocate(capacity));
    if (memory == nullptr) {
      trim_all();
      memory = static_cast<std::byte*>(backend_->allocate(capacity));
    }
    if (memory == nullptr) throw too_little_memory(device, bytes);
    lock.lock();
  }
  live_bytes_ += capacity;
  peak_live_bytes_ = std::max(peak_live_bytes_, live_bytes_);
  if (device.is_cpu) {
    ASAN_POISON_MEMORY_REGION(memory, capacity);
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
  }
  return {memory, ReturnToCache{shared_from_this(), capacity}};
}

void CachingAllocator::trim_all() {
  const std::lock_guard lock(backend_->caches_mutex_);
  for (CachingAllocator* cache : backend_->caches_) cache->trim();
}

void CachingAllocator::share_unused() {
  const std::lock_guard lock(mutex_);
  for (const auto& [capacity, blocks] : idle_) {
    for (std::byte* memory : blocks) backend_->release_unused(memory);
  }
  idle_.clear();
  idle_bytes_ = 0;
}

void CachingAllocator::trim() {
  const std::lock_guard lock(mutex_);
  for (const auto& [capacity, blocks] : idle_) {
    for (std::byte* memory : blocks) backend_->release(memory);
  }
  idle_.clear();
  idle_bytes_ = 0;
}

}  // namespace femto::compute

#include "femto/compute/gpu/gpu_backend.hpp"

#include <new>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "femto/compute/allocator.hpp"
#include "femto/compute/gpu/after_fork.hpp"
#include "femto/compute/gpu/gpu_queue.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {

GpuBackend::GpuBackend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels)
    : driver_(std::move(driver)), kernels_(kernels), info_(driver_->info()), pool_(*driver_, counters_) {
  info_.most_shared_bytes = std::max(info_.most_shared_bytes, info_.shared_bytes);
  info_.tuning = GpuTuning::from_environment();
}

GpuBackend::~GpuBackend() {
  if (!is_gpu_runtime_inherited()) {
    drop_arena();
    return;
  }
  // The streams and events are the parent's to destroy, so they are leaked.
  std::ignore = new (std::nothrow) Arena(arena_);
  for (auto& channel : channels_) std::ignore = channel.release();
}

void* GpuBackend::allocate(std::size_t bytes) {
  refuse_inherited_gpu_runtime();
  if (void* const memory = pool_.allocate(bytes)) return memory;
  const std::lock_guard lock(arena_mutex_);
  drop_arena();
  return pool_.allocate(bytes);
}

void GpuBackend::release(void* memory) noexcept {
  if (is_gpu_runtime_inherited()) return;
  const std::lock_guard lock(mutex_);
  for (const auto& channel : channels_) channel->settle();
  release_unused(memory);
}

void GpuBackend::reserve(std::size_t bytes) {
  refuse_inherited_gpu_runtime();
  pool_.reserve(std::min(bytes, free_bytes().value_or(info_.memory_bytes) / 2));
}

void GpuBackend::shrink() {
  refuse_inherited_gpu_runtime();
  const std::lock_guard lock(arena_mutex_);
  drop_arena();
  pool_.shrink();
}

void GpuBackend::synchronize() {
  refuse_inherited_gpu_runtime();
  ++counters_.waits;
  driver_->synchronize();
}

std::unique_ptr<BackendQueue> GpuBackend::make_queue(const QueueOptions& options,
                                                     CachingAllocator& allocator) {
  return make_gpu_queue(*this, options.native_stream, allocator);
}

const GpuKernel& GpuBackend::kernel(const char* name) const {
  const auto found = kernels_.find(name);
  if (found == kernels_.end()) throw Error(fmt::format("the plug-in has no kernel {}; rebuild it", name));
  return found->second;
}

Channel& GpuBackend::take_channel(std::optional<void*> native_stream) {
  refuse_inherited_gpu_runtime();
  std::unique_ptr<GpuStream> borrowed = native_stream ? driver_->wrap_stream(*native_stream) : nullptr;
  const std::lock_guard lock(mutex_);
  if (idle_channels_.empty())
    idle_channels_.push_back(channels_.emplace_back(std::make_unique<Channel>(*driver_, counters_)).get());
  Channel& channel = *idle_channels_.back();
  idle_channels_.pop_back();
  channel.borrow_stream(std::move(borrowed));
  return channel;
}

void GpuBackend::return_channel(Channel& channel) noexcept {
  if (is_gpu_runtime_inherited()) return;
  channel.forget_downloads();
  try {
    channel.wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed device fails its next call again
  }
  const std::lock_guard lock(mutex_);
  channel.borrow_stream(nullptr);
  idle_channels_.push_back(&channel);
}

void GpuBackend::in_arena(Channel& channel, std::size_t groups, std::size_t group_bytes,
                          CachingAllocator& caches,
                          const std::function<void(std::byte*, std::size_t)>& launch) {
  const std::lock_guard lock(arena_mutex_);
  while (!reserve_arena(groups * group_bytes, caches)) {
    if (groups == 1) throw too_little_memory(info(), group_bytes);
    groups /= 2;
  }
  if (arena_.vacated) channel.stream().wait_for(*arena_.vacated);
  launch(arena_.memory, groups);
  arena_.vacated = channel.stream().record(Timed::no);
}

bool GpuBackend::reserve_arena(std::size_t bytes, CachingAllocator& caches) {
  if (bytes <= arena_.bytes) return true;
  drop_arena();
  std::byte* memory = pool_.allocate(bytes);
  if (memory == nullptr) {
    caches.trim_all();
    memory = pool_.allocate(bytes);
  }
  if (memory != nullptr) arena_ = {memory, bytes};
  return memory != nullptr;
}

void GpuBackend::drop_arena() noexcept {
  if (arena_.memory != nullptr) release(arena_.memory);
  arena_ = {};
}

std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels) {
  return std::make_unique<GpuBackend>(std::move(driver), kernels);
}

}  // namespace femto::compute

#pragma once

// The part of the GPU back ends that no vendor changes. It is compiled once, into the library.

#include <functional>
#include <mutex>
#include <vector>

#include "femto/compute/gpu/channel.hpp"
#include "femto/compute/gpu/memory_pool.hpp"

namespace femto::compute {

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels);
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  ~GpuBackend() override;

  const DeviceInfo& info() const override { return info_; }
  void* allocate(std::size_t bytes) override;
  void release(void* memory) noexcept override;
  void release_unused(void* memory) noexcept override { pool_.release(static_cast<std::byte*>(memory)); }
  void reserve(std::size_t bytes) override;
  void shrink() override;
  void synchronize() override;
  std::unique_ptr<BackendQueue> make_queue(const QueueOptions& options, CachingAllocator& allocator) override;
  std::optional<std::size_t> free_bytes() override { return driver_->free_bytes(); }
  DeviceCounts counts() const override {
    return {counters_.launches, counters_.waits, counters_.allocations};
  }

  GpuDriver& driver() { return *driver_; }
  const GpuKernel& kernel(const char* name) const;

  Channel& take_channel(std::optional<void*> native_stream);
  void return_channel(Channel& channel) noexcept;

  /// Large scratch memory is one arena that the queues take turns in, since one for each would fill the
  /// device. Calls `launch(memory, groups)` with room for as many of the groups as there is memory for.
  void in_arena(Channel& channel, std::size_t groups, std::size_t group_bytes, CachingAllocator& caches,
                const std::function<void(std::byte*, std::size_t)>& launch);

 private:
  struct Arena {
    std::byte* memory = nullptr;
    std::size_t bytes = 0;
    std::shared_ptr<BackendEvent> vacated;
  };

  bool reserve_arena(std::size_t bytes, CachingAllocator& caches);
  void drop_arena() noexcept;

  std::unique_ptr<GpuDriver> driver_;
  const GpuKernels& kernels_;
  DeviceInfo info_;
  Counters counters_;
  MemoryPool pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::vector<Channel*> idle_channels_;
  std::mutex arena_mutex_;
  Arena arena_;
};

}  // namespace femto::compute

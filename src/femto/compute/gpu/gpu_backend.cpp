// The part of the GPU back ends that no vendor changes. It is compiled once, into the library.

#include <algorithm>
#include <mutex>
#include <new>
#include <tuple>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "femto/compute/allocator.hpp"
#include "femto/compute/gpu/after_fork.hpp"
#include "femto/compute/gpu/driver.hpp"
#include "femto/compute/gpu/staging.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

// A stream with its pinned memory. Both are slow to make, so a new queue takes over an old queue's.
struct Channel {
  explicit Channel(GpuDriver& driver) : stream(driver.make_stream()), staging(driver, *stream) {}

  // For clean-up, which cannot throw. A failed device has no work left, and fails its next call again.
  bool settle() const noexcept {
    if (is_gpu_runtime_inherited()) return false;
    try {
      stream->wait();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::unique_ptr<GpuStream> stream;
  Staging staging;
  bool taken = false;
};

class GpuBackend final : public Backend {
 public:
  GpuBackend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels)
      : driver_(std::move(driver)), kernels_(kernels) {}
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  ~GpuBackend() override {
    if (!is_gpu_runtime_inherited()) {
      drop_arena();
      return;
    }
    // The streams and events are the parent's to destroy, so they are leaked.
    std::ignore = new (std::nothrow) Arena(arena_);
    for (auto& channel : channels_) std::ignore = channel.release();
  }

  const DeviceInfo& info() const override { return driver_->info(); }
  void* allocate(std::size_t bytes) override {
    refuse_inherited_gpu_runtime();
    if (void* const memory = driver_->allocate(bytes, Residence::device)) return memory;
    const std::lock_guard lock(arena_mutex_);
    drop_arena();
    return driver_->allocate(bytes, Residence::device);
  }
  void release(void* memory) noexcept override {
    if (is_gpu_runtime_inherited()) return;
    const std::lock_guard lock(mutex_);
    for (const auto& channel : channels_) channel->settle();
    driver_->release(memory, Residence::device);
  }
  std::unique_ptr<BackendQueue> make_queue(Spread spread) override;
  std::optional<std::size_t> free_bytes() override { return driver_->free_bytes(); }

  GpuDriver& driver() { return *driver_; }

  const GpuKernel& kernel(const char* name) const {
    const auto found = kernels_.find(name);
    if (found == kernels_.end()) throw Error(fmt::format("the plug-in has no kernel {}; rebuild it", name));
    return found->second;
  }

  Channel& take_channel() {
    refuse_inherited_gpu_runtime();
    const std::lock_guard lock(mutex_);
    const auto idle = std::ranges::find(channels_, false, &Channel::taken);
    Channel& channel =
        idle != channels_.end() ? **idle : *channels_.emplace_back(std::make_unique<Channel>(*driver_));
    channel.taken = true;
    return channel;
  }
  void return_channel(Channel& channel) noexcept {
    channel.settle();
    const std::lock_guard lock(mutex_);
    channel.taken = false;
  }

  /// Large scratch memory is one arena that the queues take turns in, since one for each would fill the
  /// device. Calls `launch(memory, groups)` with room for as many of the groups as there is memory for.
  template <class Launcher>
  void in_arena(GpuStream& stream, std::size_t groups, std::size_t group_bytes, CachingAllocator& caches,
                Launcher launch) {
    const std::lock_guard lock(arena_mutex_);
    while (!reserve_arena(groups * group_bytes, caches)) {
      if (groups == 1) throw too_little_memory(info(), group_bytes);
      groups /= 2;
    }
    if (arena_.vacated) stream.wait_for(*arena_.vacated);
    launch(arena_.memory, groups);
    arena_.vacated = stream.record();
  }

 private:
  struct Arena {
    std::byte* memory = nullptr;
    std::size_t bytes = 0;
    std::shared_ptr<BackendEvent> vacated;
  };

  bool reserve_arena(std::size_t bytes, CachingAllocator& caches) {
    if (bytes <= arena_.bytes) return true;
    drop_arena();
    void* memory = driver_->allocate(bytes, Residence::device);
    if (memory == nullptr) {
      caches.trim_all();
      memory = driver_->allocate(bytes, Residence::device);
    }
    if (memory != nullptr) arena_ = {static_cast<std::byte*>(memory), bytes};
    return memory != nullptr;
  }
  void drop_arena() noexcept {
    if (arena_.memory != nullptr) release(arena_.memory);
    arena_ = {};
  }

  std::unique_ptr<GpuDriver> driver_;
  const GpuKernels& kernels_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Channel>> channels_;
  std::mutex arena_mutex_;
  Arena arena_;
};

class GpuQueue final : public BackendQueue {
 public:
  explicit GpuQueue(GpuBackend& backend) : backend_(backend), channel_(backend.take_channel()) {}
  GpuQueue(const GpuQueue&) = delete;
  GpuQueue& operator=(const GpuQueue&) = delete;
  ~GpuQueue() override { backend_.return_channel(channel_); }

  void launch(const char* name, const void* arguments, const Launch& launch,
              CachingAllocator& temporaries) override {
    GpuStream& stream = *channel().stream;
    const GpuKernel& kernel = backend_.kernel(name);
    const DeviceInfo& device = backend_.info();
    if (launch.scratch_bytes > device.memory_bytes) throw too_little_memory(device, launch.scratch_bytes);
    const bool is_group = kernel.kind == KernelKind::group;
    GpuWork work{.count = launch.count,
                 .scratch_bytes = kernel.kind == KernelKind::item ? 0 : round_up(launch.scratch_bytes, 8)};
    GpuGrid grid = full_grid(kernel.kind, launch);
    if (is_group && work.scratch_bytes <= device.shared_bytes) grid.shared_bytes = work.scratch_bytes;
    if (work.scratch_bytes == grid.shared_bytes) return stream.launch(kernel, arguments, grid, work);

    const std::size_t group_bytes = work.scratch_bytes * (is_group ? 1 : grid.group_size);
    const auto launch_with = [&](std::byte* scratch, std::size_t groups) {
      work.scratch = scratch;
      grid.groups = groups;
      stream.launch(kernel, arguments, grid, work);
    };
    const std::size_t groups = groups_with_scratch(kernel, grid, group_bytes);
    if (groups * group_bytes > device.memory_bytes / 128) {
      backend_.in_arena(stream, groups, group_bytes, temporaries, launch_with);
    } else {
      launch_with(temporaries.allocate(groups * group_bytes).get(), groups);
    }
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    auto* const target = static_cast<std::byte*>(to);
    const auto* const source = static_cast<const std::byte*>(from);
    if (direction == Direction::to_device) return channel().staging.upload(target, source, bytes);
    if (direction == Direction::to_host) return channel().staging.download(target, source, bytes);
    channel().stream->copy(to, from, bytes);
  }
  void zero(void* memory, std::size_t bytes) override { channel().stream->zero(memory, bytes); }

  void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out,
                      CachingAllocator& temporaries) override {
    channel().stream->exclusive_scan(in, out, temporaries);
  }
  void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    channel().stream->sort_by_key(keys, values, key_bits, temporaries);
  }
  void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    channel().stream->sort_by_key(keys, values, key_bits, temporaries);
  }

  std::shared_ptr<BackendEvent> record() override { return channel().stream->record(); }
  void wait_for(const BackendEvent& event) override { channel().stream->wait_for(event); }
  void wait() override { channel().stream->wait(); }

 private:
  Channel& channel() const {
    refuse_inherited_gpu_runtime();
    return channel_;
  }

  // A thread for each item or row, or a group for each group, up to what every runtime can index.
  GpuGrid full_grid(KernelKind kind, const Launch& launch) const {
    constexpr std::size_t max_threads = std::size_t{1} << 30;
    if (kind == KernelKind::group) {
      const std::size_t wanted = std::clamp<std::size_t>(launch.group_size, 1, max_group_size);
      const std::size_t size = round_up(wanted, backend_.info().warp_width);
      return {.groups = std::min(launch.count, max_threads / size), .group_size = size};
    }
    const std::size_t size = launch.scratch_bytes > 0 ? lane_group_size : 128;
    return {.groups = divide_up(std::min(launch.count, max_threads), size), .group_size = size};
  }

  // Only groups that run at the same time need scratch memory, and they get a quarter of the device's at
  // most.
  std::size_t groups_with_scratch(const GpuKernel& kernel, const GpuGrid& grid,
                                  std::size_t group_bytes) const {
    const std::size_t resident = backend_.driver().resident_groups(kernel, grid.group_size);
    const std::size_t affordable = backend_.info().memory_bytes / 4 / group_bytes;
    return std::clamp<std::size_t>(std::min(resident, affordable), 1, grid.groups);
  }

  GpuBackend& backend_;
  Channel& channel_;
};

std::unique_ptr<BackendQueue> GpuBackend::make_queue(Spread /*spread*/) {
  return std::make_unique<GpuQueue>(*this);
}

}  // namespace

std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels) {
  return std::make_unique<GpuBackend>(std::move(driver), kernels);
}

}  // namespace femto::compute

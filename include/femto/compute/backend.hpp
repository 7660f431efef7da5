#pragma once

// The boundary between the library and a plug-in. Users of the library need only device.hpp and queue.hpp.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "femto/compute/gpu_tuning.hpp"
#include "femto/compute/view.hpp"

namespace femto {
class ThreadPool;
}

namespace femto::compute {

class CachingAllocator;

enum class Direction { to_device, to_host, within_device };

/// Whether a CPU queue spreads each launch over the threads, or leaves them to other queues.
enum class Spread { all_threads, calling_thread };

struct QueueOptions {
  Spread spread = Spread::all_threads;
  std::optional<void*> native_stream{};  ///< a GPU stream of the caller's to work on
};

class BackendEvent {
 public:
  virtual ~BackendEvent() = default;
  /// Returns when the event has happened. On a CPU it always has.
  virtual void wait() const {}
  /// By the device's clock, between two timed events that have happened.
  virtual double seconds_since(const BackendEvent& /*earlier*/) const { return 0; }
};

/// The time that a stage has taken on a GPU, which is known once its queue has been waited for.
struct Lap {
  std::string_view stage;
  std::shared_ptr<const BackendEvent> start{}, end{};
  double share = 1;  ///< of the time between the two

  double seconds() const { return start && end ? share * end->seconds_since(*start) : 0; }
};

/// Work runs in the order given. A copy has finished with its host memory when the call returns.
class BackendQueue {
 public:
  virtual ~BackendQueue() = default;

  /// `name` is the mangled name of the kernel's type, and `launch.count` is not zero.
  virtual void launch(const char* name, const void* kernel, const Launch& launch) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  virtual void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out) = 0;
  virtual void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits) = 0;
  virtual void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits) = 0;
  virtual std::shared_ptr<BackendEvent> record() = 0;
  virtual void wait_for(const BackendEvent& event) = 0;
  virtual void wait() = 0;

  // Only a GPU makes anything of these. `Queue` describes them.
  virtual void for_each(std::size_t /*count*/,
                        const std::function<void(std::unique_ptr<BackendQueue>, std::size_t)>& /*work*/) {}
  virtual void side_by_side(const std::function<void()>& work) { work(); }
  virtual void converging(const std::function<void()>& work) { work(); }
  virtual void* native_stream() { return nullptr; }
  /// Keeps a task of a convoy in step with those that do download something.
  virtual void download_nothing() {}
  /// Ends a stage, and starts the next.
  virtual std::shared_ptr<const Lap> lap(std::string_view /*stage*/) { return nullptr; }
};

/// A size that is tuned apart for the two kinds of device: on a CPU to stay in a core's cache, and on a GPU
/// to fill the whole chip.
template <class T>
struct Tuned {
  T cpu, gpu;
};

struct DeviceInfo {
  std::string name;  ///< as `--device` takes it
  std::string description;
  bool is_cpu = true;  ///< one of the SIMD back ends, whose kernels run on the host's threads
  std::size_t memory_bytes = 0;
  std::size_t lane_bytes = sizeof(double);  ///< of a `Lanes<double>`

  // For the GPU back ends.
  bool is_stand_in = false;    ///< a CPU that runs GPU code, slowly, to test it
  std::size_t warp_width = 1;  ///< threads that run in step
  std::size_t resident_threads =
      0;  ///< the most that run at once; a launch with fewer leaves part of the device idle
  std::size_t shared_bytes = 0;  ///< scratch memory on the chip that any group can have
  std::size_t most_shared_bytes =
      0;                 ///< a group's is on the chip up to this, but few such groups run at once
  int native_index = 0;  ///< the device's number in its vendor's runtime
  GpuTuning tuning{};

  // The domains ask for these rather than for `is_cpu`, so that each of their choices names its reason.

  /// Whether its memory is the host's, so that kernels and host code can read each other's arrays.
  bool has_host_memory() const { return is_cpu; }
  /// Whether a launch occupies the host's threads. If not, the host is free while the device works.
  bool runs_on_host() const { return is_cpu; }
  /// Whether its plug-in has the FEMTO_CPU_KERNELs of vectors.hpp. If not, it has the FEMTO_GPU_KERNELs.
  bool has_vector_kernels() const { return is_cpu; }
  template <class T>
  T tuned(const Tuned<T>& value) const {
    return is_cpu ? value.cpu : value.gpu;
  }
};

/// What a GPU has been asked to do so far. Each costs microseconds, however little work it brings.
struct DeviceCounts {
  std::size_t launches = 0;     ///< of kernels, scans, sorts, and fills or copies within the device
  std::size_t waits = 0;        ///< of the host for the device
  std::size_t allocations = 0;  ///< of device or pinned memory, from the driver
};

inline std::string device_name(const std::string& backend, int index) {
  return index == 0 ? backend : backend + ":" + std::to_string(index);
}

class Backend {
 public:
  static constexpr std::size_t alignment = 128;

  virtual ~Backend() = default;
  virtual const DeviceInfo& info() const = 0;
  /// Memory aligned to `alignment`, or null if there is too little.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// The same for memory on which no queue has work left, which spares a GPU a wait.
  virtual void release_unused(void* memory) noexcept { release(memory); }
  /// A GPU keeps released memory in a pool. These make that grow beforehand, and give back what is idle.
  virtual void reserve(std::size_t /*bytes*/) {}
  virtual void shrink() {}
  virtual void synchronize() {}
  /// The queue takes its temporary memory from the allocator, which outlives it.
  virtual std::unique_ptr<BackendQueue> make_queue(const QueueOptions& options,
                                                   CachingAllocator& allocator) = 0;
  virtual DeviceCounts counts() const { return {}; }
  /// The memory that no program is using, if the device tells.
  virtual std::optional<std::size_t> free_bytes() { return std::nullopt; }

 private:
  friend CachingAllocator;
  std::mutex caches_mutex_;
  std::vector<CachingAllocator*> caches_;  // of every queue, to be emptied when memory runs short
};

/// What a plug-in's only symbol, `femto_plugin`, returns.
struct Plugin {
  static constexpr int current_interface = 4;

  int interface_version;
  /// Throws `Error` with the reason if the driver is missing.
  int (*device_count)();
  std::unique_ptr<Backend> (*open)(int index, const std::shared_ptr<const ThreadPool>& threads);
};

}  // namespace femto::compute

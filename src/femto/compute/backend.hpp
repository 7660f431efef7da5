#pragma once

// The boundary between the library and a plug-in. Users of the library need only device.hpp and queue.hpp.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "femto/compute/view.hpp"

namespace femto {
class ThreadPool;
}

namespace femto::compute {

class CachingAllocator;

enum class Direction { to_device, to_host, within_device };

/// Whether a CPU queue spreads each launch over the threads, or leaves them to other queues.
enum class Spread { all_threads, calling_thread };

class BackendEvent {
 public:
  virtual ~BackendEvent() = default;
  /// Returns when the event has happened. On a CPU it always has.
  virtual void wait() const {}
};

/// Work runs in the order given. A copy has finished with its host memory when the call returns.
class BackendQueue {
 public:
  virtual ~BackendQueue() = default;

  /// `name` is the mangled name of the kernel's type, and `launch.count` is not zero.
  virtual void launch(const char* name, const void* kernel, const Launch& launch,
                      CachingAllocator& temporaries) = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  virtual void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out,
                              CachingAllocator& temporaries) = 0;
  virtual void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits,
                           CachingAllocator& temporaries) = 0;
  virtual void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits,
                           CachingAllocator& temporaries) = 0;
  virtual std::shared_ptr<BackendEvent> record() = 0;
  virtual void wait_for(const BackendEvent& event) = 0;
  virtual void wait() = 0;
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
  std::size_t shared_bytes = 0;  ///< a group's scratch memory is on the chip if it asks for no more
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
  virtual std::unique_ptr<BackendQueue> make_queue(Spread spread) = 0;
  /// The memory that no program is using, if the device tells.
  virtual std::optional<std::size_t> free_bytes() { return std::nullopt; }

 private:
  friend CachingAllocator;
  std::mutex caches_mutex_;
  std::vector<CachingAllocator*> caches_;  // of every queue, to be emptied when memory runs short
};

/// What a plug-in's only symbol, `femto_plugin`, returns.
struct Plugin {
  static constexpr int current_interface = 3;

  int interface_version;
  /// Throws `Error` with the reason if the driver is missing.
  int (*device_count)();
  std::unique_ptr<Backend> (*open)(int index, const std::shared_ptr<const ThreadPool>& threads);
};

}  // namespace femto::compute

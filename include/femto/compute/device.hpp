#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "femto/compute/queue.hpp"
#include "femto/core/ranks.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::compute {

struct DeviceOptions {
  int threads = 0;                      ///< host threads; 0 for every core that the process may use
  std::filesystem::path plugin_folder;  ///< by default, `femto/` beside the library
  /// Work that can be spread is shared with these. Unless told otherwise, the ranks on one machine take its
  /// GPUs in turn and divide its cores.
  Ranks ranks;
  /// Roughly how long one CPU core would take over the job. `auto` takes a GPU only for a large one.
  double job_core_seconds = 0;
};

struct DeviceStatus {
  std::string name;
  bool usable = false;
  std::string detail;   ///< what the device is, or why it cannot be used
  bool is_gpu = false;  ///< a usable GPU, and no stand-in for one
};

/// Every back end that femto knows, best first, with each of its devices.
std::vector<DeviceStatus> list_devices(const DeviceOptions& options = {});

/// A processor that runs kernels, with the host threads that feed it. Copies share both.
class Device {
 public:
  /// `name` is `auto`, `cpu`, a back end, or `backend:index`. Throws `InputError` if that cannot be used.
  explicit Device(std::string_view name = "auto", const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  const std::string& name() const { return info().name; }
  /// Why `auto` took the CPU for a job that a GPU should have had; otherwise empty.
  const std::string& note() const;
  const ThreadPool& threads() const;
  const Ranks& ranks() const;
  /// The tasks that keep every thread of every rank busy. All ranks agree on it.
  std::size_t workers() const;
  /// The memory of the smallest GPU among the ranks, or 0 if any of them has a CPU.
  std::size_t least_gpu_memory() const;

  /// A new queue whose launches each use the whole device.
  Queue queue() const;
  /// A queue that works on a stream of the caller's, which must outlive it: a `cudaStream_t`, a
  /// `hipStream_t`, or a pointer to an in-order `sycl::queue` of the platform's default context. Throws
  /// `InputError` on a CPU.
  Queue queue_on(void* native_stream) const;

  /// Calls `work(queue, i)` for each i in [0, count) on the host threads, each call with a queue to itself,
  /// and waits for the queues. On a CPU a task's kernels stay on its thread, so that its data stay in that
  /// cache.
  void for_each(std::size_t count, const std::function<void(Queue&, std::size_t)>& work) const;

  /// The same for events or frames of so many rows each. A GPU takes them in convoys, for which
  /// `Queue::for_each` has the rules.
  void for_each_event(std::span<const std::size_t> rows,
                      const std::function<void(Queue&, std::size_t)>& work) const;
  /// The rows that such a call should have to fill a GPU. On a CPU they are as given.
  std::size_t rows_at_once(std::size_t on_cpu) const;
  /// The rows of one convoy, likewise.
  std::size_t convoy_rows(std::size_t on_cpu) const;

  DeviceCounts counts() const;
  /// A GPU keeps the memory that it has once taken, for later work. This takes some beforehand, if it can.
  void reserve_memory(std::size_t bytes) const;
  /// Gives back all memory that is not in use.
  void release_memory() const;
  /// With CUDA and HIP, waits for all work of this process on the GPU, also that of other libraries.
  void synchronize() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace femto::compute

namespace femto {
using compute::Device;
}

#pragma once

// What a GPU plug-in supplies: a thin, checked wrapper of its vendor's runtime. Everything that vendors have
// in common (the shape of a launch, scratch memory, transfers, convoys) is built on it in the library.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "femto/compute/backend.hpp"

namespace femto::compute {

/// Threads in a group of a lane kernel with scratch memory: a whole number of warps on every GPU, and small,
/// so that few threads still spread over many of its processors.
inline constexpr std::size_t lane_group_size = 64;

/// Larger groups would leave each thread fewer than all the registers that it can name.
inline constexpr std::size_t max_group_size = 256;

enum class KernelKind { item, lane, group };

/// Where a kernel finds its arguments. One launch can serve many calls only if they are in a table in device
/// memory. A kernel has just one of the two forms, since both would double the time to compile it.
enum class Arguments { by_value, in_table };

struct GpuKernel {
  KernelKind kind;
  const void* entry;  ///< means something only to the plug-in's own driver
  Arguments arguments = Arguments::by_value;
  std::size_t argument_bytes = 0;
};

using GpuKernels = std::unordered_map<std::string_view, GpuKernel>;

/// The kernels of this plug-in.
GpuKernels& plugin_gpu_kernels();

/// One call's part of a launch: `count` items, rows or groups, which take whole groups of threads.
struct Segment {
  std::size_t first_group, count;
};

/// What the threads of a launch are told. They loop until the work of `groups` groups is done.
struct GpuWork {
  std::size_t groups = 0;
  std::size_t count = 0;              ///< of the one call, if the arguments come by value
  std::size_t scratch_bytes = 0;      ///< for each resident row or group
  std::byte* scratch = nullptr;       ///< null if groups keep theirs in shared memory
  const Segment* segments = nullptr;  ///< if the arguments are in a table, for each of them
  std::size_t segment_count = 0;
};

struct GpuGrid {
  std::size_t groups = 0;
  std::size_t group_size = 0;
  std::size_t shared_bytes = 0;
};

enum class Timed { no, yes };

/// Calls only queue their work, and throw `Error` if that fails. Any thread may call `wait`.
class GpuStream {
 public:
  virtual ~GpuStream() = default;

  /// `arguments` points to the kernel, or to the address of its table.
  virtual void launch(const GpuKernel& kernel, const void* arguments, const GpuGrid& grid,
                      const GpuWork& work) = 0;
  /// Host memory is pinned, and stays in use until the stream has done the copy.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  virtual void zero(void* memory, std::size_t bytes) = 0;
  virtual void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out,
                              CachingAllocator& temporaries) = 0;
  virtual void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits,
                           CachingAllocator& temporaries) = 0;
  virtual void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits,
                           CachingAllocator& temporaries) = 0;
  virtual std::shared_ptr<BackendEvent> record(Timed timed) = 0;
  virtual void wait_for(const BackendEvent& event) = 0;
  virtual void wait() = 0;
  virtual void* native() = 0;
};

enum class Residence { device, pinned_host };

class GpuDriver {
 public:
  virtual ~GpuDriver() = default;

  virtual const DeviceInfo& info() const = 0;
  /// Memory aligned to `Backend::alignment`, or null if there is too little.
  virtual void* allocate(std::size_t bytes, Residence residence) = 0;
  /// No stream may still have work on the memory.
  virtual void release(void* memory, Residence residence) noexcept = 0;
  /// The memory that no program is using, if the device tells.
  virtual std::optional<std::size_t> free_bytes() { return std::nullopt; }
  virtual std::unique_ptr<GpuStream> make_stream() = 0;
  /// See `Device::queue_on`.
  virtual std::unique_ptr<GpuStream> wrap_stream(void* native) = 0;
  /// Waits for every stream of the process, where the runtime can.
  virtual void synchronize() {}
  /// How many groups of this size the device can run at once.
  virtual std::size_t resident_groups(const GpuKernel& kernel, std::size_t group_size) = 0;
};

std::unique_ptr<Backend> make_gpu_backend(std::unique_ptr<GpuDriver> driver, const GpuKernels& kernels);

}  // namespace femto::compute

// The driver of the cuda and hip plug-ins: nvcc compiles it for the one, and hipcc for the other.

#include <algorithm>
#include <array>
#include <string>

#include "femto/compute/allocator.hpp"
#include "femto/compute/cuda/runtime.hpp"
#include "femto/compute/gpu/driver.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

using Status = FEMTO_GPU(Error_t);

// The runtime remembers a failure, and CUB and rocPRIM would later report it as their own.
bool failed(Status status) {
  if (status == FEMTO_GPU(Success)) return false;
  static_cast<void>(FEMTO_GPU(GetLastError)());
  return true;
}

void check(Status status, const char* action) {
  if (!failed(status)) return;
  const std::string message =
      std::string(runtime::backend_name) + " cannot " + action + ": " + FEMTO_GPU(GetErrorString)(status);
  if (status == FEMTO_GPU(ErrorMemoryAllocation)) throw OutOfMemory(message);
  throw Error(message);
}

// The current device belongs to the calling thread, and a queue may move between threads.
void activate(int device) { check(FEMTO_GPU(SetDevice)(device), "select the device"); }

class Marker final : public BackendEvent {
 public:
  explicit Marker(Timed timed) {
    const unsigned flags = timed == Timed::yes ? FEMTO_GPU(EventDefault) : FEMTO_GPU(EventDisableTiming);
    check(FEMTO_GPU(EventCreateWithFlags)(&event_, flags), "make an event");
  }
  Marker(const Marker&) = delete;
  Marker& operator=(const Marker&) = delete;
  ~Marker() override { failed(FEMTO_GPU(EventDestroy)(event_)); }

  void wait() const override { check(FEMTO_GPU(EventSynchronize)(event_), "finish its work"); }
  double seconds_since(const BackendEvent& earlier) const override {
    float milliseconds = 0;
    check(FEMTO_GPU(EventElapsedTime)(&milliseconds, static_cast<const Marker&>(earlier).event_, event_),
          "time its work");
    return 1e-3 * milliseconds;
  }
  FEMTO_GPU(Event_t) event() const { return event_; }

 private:
  FEMTO_GPU(Event_t) event_ {};
};

class Stream final : public GpuStream {
 public:
  Stream(const DeviceInfo& info, FEMTO_GPU(Stream_t) borrowed)
      : info_(info), stream_(borrowed), is_borrowed_(true) {}
  explicit Stream(const DeviceInfo& info) : info_(info) {
    activate(info_.native_index);
    check(FEMTO_GPU(StreamCreateWithFlags)(&stream_, FEMTO_GPU(StreamNonBlocking)), "make a stream");
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() override {
    if (!is_borrowed_) failed(FEMTO_GPU(StreamDestroy)(stream_));
  }

  void launch(const GpuKernel& kernel, const void* arguments, const GpuGrid& grid,
              const GpuWork& work) override {
    if (grid.shared_bytes > info_.shared_bytes) {
      activate(info_.native_index);
      check(runtime::allow_shared_bytes(kernel.entry, static_cast<int>(info_.most_shared_bytes)),
            "give a kernel more shared memory");
    }
    std::array<void*, 2> parameters = {const_cast<void*>(arguments), const_cast<GpuWork*>(&work)};
    check(FEMTO_GPU(LaunchKernel)(kernel.entry, dim3(grid.groups), dim3(grid.group_size), parameters.data(),
                                  grid.shared_bytes, active()),
          "launch a kernel");
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    check(FEMTO_GPU(MemcpyAsync)(to, from, bytes, FEMTO_GPU(MemcpyDefault), active()), "copy memory");
  }
  void zero(void* memory, std::size_t bytes) override {
    check(FEMTO_GPU(MemsetAsync)(memory, 0, bytes, active()), "clear memory");
  }

  void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out,
                      CachingAllocator& temporaries) override {
    with_storage(temporaries, "scan", [&](void* storage, std::size_t& bytes) {
      return runtime::exclusive_sum(storage, bytes, in.address(), out.address(), in.size(), active());
    });
  }
  void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    radix_sort(keys, values, key_bits, temporaries);
  }
  void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    radix_sort(keys, values, key_bits, temporaries);
  }

  std::shared_ptr<BackendEvent> record(Timed timed) override {
    activate(info_.native_index);
    auto marker = std::make_shared<Marker>(timed);
    check(FEMTO_GPU(EventRecord)(marker->event(), stream_), "record an event");
    return marker;
  }
  void wait_for(const BackendEvent& event) override {
    const auto* const marker = dynamic_cast<const Marker*>(&event);
    if (marker == nullptr) return event.wait();
    check(FEMTO_GPU(StreamWaitEvent)(active(), marker->event(), 0), "wait for an event");
  }
  void wait() override { check(FEMTO_GPU(StreamSynchronize)(active()), "finish its work"); }
  void* native() override { return active(); }

 private:
  FEMTO_GPU(Stream_t) active() const {
    activate(info_.native_index);
    return stream_;
  }

  // Both libraries answer a call without storage with the size that they need.
  template <class Algorithm>
  static void with_storage(CachingAllocator& temporaries, const char* action, Algorithm algorithm) {
    std::size_t bytes = 0;
    check(algorithm(nullptr, bytes), action);
    const Allocation storage = temporaries.allocate(std::max<std::size_t>(bytes, 1));
    check(algorithm(storage.get(), bytes), action);
  }

  template <class Key>
  void radix_sort(Span<Key> keys, Span<std::uint32_t> values, int key_bits, CachingAllocator& temporaries) {
    const std::size_t key_bytes = keys.size() * sizeof(Key);
    const std::size_t value_bytes = values.size() * sizeof(std::uint32_t);
    const Allocation spare_keys = temporaries.allocate(key_bytes);
    const Allocation spare_values = temporaries.allocate(value_bytes);
    runtime::DoubleBuffer<Key> key_buffers(keys.address(), reinterpret_cast<Key*>(spare_keys.get()));
    runtime::DoubleBuffer<std::uint32_t> value_buffers(values.address(),
                                                       reinterpret_cast<std::uint32_t*>(spare_values.get()));
    with_storage(temporaries, "sort", [&](void* storage, std::size_t& bytes) {
      return runtime::sort_pairs(storage, bytes, key_buffers, value_buffers, keys.size(), key_bits, active());
    });
    if (runtime::current(key_buffers) != keys.address()) copy(keys.address(), spare_keys.get(), key_bytes);
    if (runtime::current(value_buffers) != values.address()) {
      copy(values.address(), spare_values.get(), value_bytes);
    }
  }

  const DeviceInfo& info_;
  FEMTO_GPU(Stream_t) stream_ {};
  bool is_borrowed_ = false;
};

class Driver final : public GpuDriver {
 public:
  explicit Driver(int device) : device_(device) {
    runtime::Properties properties{};
    check(FEMTO_GPU(GetDeviceProperties)(&properties, device), "describe the device");
    const std::string model = std::string(properties.name) + ", " + runtime::architecture(properties);
    if (!runtime::has_code_for(properties)) {
      throw Error(model + ": the plug-in was not built for this architecture");
    }
    processors_ = properties.multiProcessorCount;
    info_ = {.name = device_name(runtime::backend_name, device),
             .description = model + ", " + std::to_string(properties.totalGlobalMem >> 20) + " MiB",
             .is_cpu = false,
             .memory_bytes = properties.totalGlobalMem,
             .warp_width = static_cast<std::size_t>(properties.warpSize),
             .resident_threads = processors_ * properties.maxThreadsPerMultiProcessor,
             .shared_bytes = properties.sharedMemPerBlock,
             .most_shared_bytes = runtime::most_shared_bytes(properties),
             .native_index = device};
  }

  const DeviceInfo& info() const override { return info_; }

  void* allocate(std::size_t bytes, Residence residence) override {
    activate(device_);
    void* memory = nullptr;
    const Status status = residence == Residence::device ? FEMTO_GPU(Malloc)(&memory, bytes)
                                                         : runtime::allocate_pinned(&memory, bytes);
    if (failed(status) && status == FEMTO_GPU(ErrorMemoryAllocation)) return nullptr;
    check(status, "allocate memory");
    return memory;
  }
  void release(void* memory, Residence residence) noexcept override {
    if (failed(FEMTO_GPU(SetDevice)(device_))) return;
    failed(residence == Residence::device ? FEMTO_GPU(Free)(memory) : runtime::release_pinned(memory));
  }

  std::optional<std::size_t> free_bytes() override {
    activate(device_);
    std::size_t free = 0, all = 0;
    check(FEMTO_GPU(MemGetInfo)(&free, &all), "tell its free memory");
    return free;
  }

  std::unique_ptr<GpuStream> make_stream() override { return std::make_unique<Stream>(info_); }
  std::unique_ptr<GpuStream> wrap_stream(void* native) override {
    return std::make_unique<Stream>(info_, static_cast<FEMTO_GPU(Stream_t)>(native));
  }

  void synchronize() override {
    activate(device_);
    check(FEMTO_GPU(DeviceSynchronize)(), "finish its work");
  }

  std::size_t resident_groups(const GpuKernel& kernel, std::size_t group_size) override {
    activate(device_);
    int groups = 0;
    check(FEMTO_GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&groups, kernel.entry, group_size, 0),
          "size a launch");
    return groups * processors_;
  }

 private:
  int device_;
  std::size_t processors_ = 0;
  DeviceInfo info_;
};

int device_count() {
  int count = 0;
  const Status status = FEMTO_GPU(GetDeviceCount)(&count);
  if (!failed(status)) return count;
  if (status == FEMTO_GPU(ErrorNoDevice)) return 0;
  throw Error(std::string("no working ") + runtime::vendor + " driver (" + FEMTO_GPU(GetErrorString)(status) +
              ")");
}

}  // namespace

GpuKernels& plugin_gpu_kernels() {
  static GpuKernels kernels;
  return kernels;
}

extern "C" __attribute__((visibility("default"))) const void* femto_plugin() {
  static const Plugin plugin = {
      .interface_version = Plugin::current_interface,
      .device_count = device_count,
      .open =
          [](int index, const std::shared_ptr<const ThreadPool>& /*threads*/) {
            return make_gpu_backend(std::make_unique<Driver>(index), plugin_gpu_kernels());
          },
  };
  return &plugin;
}

}  // namespace femto::compute

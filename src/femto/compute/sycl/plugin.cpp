// The driver of the sycl plug-in.

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

#include "femto/compute/sycl/algorithms.hpp"
#include "femto/compute/sycl/target.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

template <class Call>
auto checked(const char* action, Call call) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    const std::string message = std::string("sycl cannot ") + action + ": " + error.what();
    if (error.code() == sycl::errc::memory_allocation) throw OutOfMemory(message);
    throw Error(message);
  }
}

void rethrow_first(const sycl::exception_list& errors) {
  for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
}

class Marker final : public BackendEvent {
 public:
  explicit Marker(sycl::queue& queue)
      : event_(queue.ext_oneapi_submit_barrier()),
        context_(queue.get_context()),
        is_timed_(queue.has_property<sycl::property::queue::enable_profiling>()) {}

  void wait() const override {
    checked("finish its work", [&] { sycl::event(event_).wait_and_throw(); });
  }
  // A caller's queue may have been made without profiling.
  double seconds_since(const BackendEvent& earlier) const override {
    if (!is_timed_) return 0;
    return checked("time its work", [&] {
      using End = sycl::info::event_profiling::command_end;
      const auto start = static_cast<const Marker&>(earlier).event_.get_profiling_info<End>(),
                 end = event_.get_profiling_info<End>();
      return end > start ? 1e-9 * static_cast<double>(end - start) : 0;
    });
  }
  const sycl::event& event() const { return event_; }
  const sycl::context& context() const { return context_; }

 private:
  sycl::event event_;
  sycl::context context_;
  bool is_timed_;
};

class Stream final : public GpuStream {
 public:
  explicit Stream(sycl::queue queue) : queue_(std::move(queue)) {}

  void launch(const GpuKernel& kernel, const void* arguments, const GpuGrid& grid,
              const GpuWork& work) override {
    auto* const submit = reinterpret_cast<target::Submit*>(const_cast<void*>(kernel.entry));
    checked("launch a kernel",
            [&] { queue_.submit([&](sycl::handler& handler) { submit(handler, arguments, grid, work); }); });
  }

  void copy(void* to, const void* from, std::size_t bytes) override {
    checked("copy memory", [&] { queue_.memcpy(to, from, bytes); });
  }
  void zero(void* memory, std::size_t bytes) override {
    checked("clear memory", [&] { queue_.memset(memory, 0, bytes); });
  }

  void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out,
                      CachingAllocator& temporaries) override {
    checked("scan",
            [&] { tiled::exclusive_scan(queue_, in.address(), out.address(), in.size(), temporaries); });
  }
  void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    checked("sort", [&] { tiled::sort_by_key(queue_, keys, values, key_bits, temporaries); });
  }
  void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits,
                   CachingAllocator& temporaries) override {
    checked("sort", [&] { tiled::sort_by_key(queue_, keys, values, key_bits, temporaries); });
  }

  std::shared_ptr<BackendEvent> record(Timed /*timed*/) override {
    return checked("record an event", [&] { return std::make_shared<Marker>(queue_); });
  }
  void wait_for(const BackendEvent& event) override {
    const auto* const marker = dynamic_cast<const Marker*>(&event);
    if (marker == nullptr || marker->context() != queue_.get_context()) return event.wait();
    checked("wait for an event", [&] { queue_.ext_oneapi_submit_barrier({marker->event()}); });
  }
  void wait() override {
    checked("finish its work", [&] { queue_.wait_and_throw(); });
  }
  void* native() override { return &queue_; }

 private:
  sycl::queue queue_;
};

// Why the kernels cannot run on the device, or null.
const char* obstacle(const sycl::device& device) {
  if (!device.has(sycl::aspect::fp64)) return "no double precision";
  if (!device.has(sycl::aspect::atomic64)) return "no 64-bit atomics";
  if (!device.has(sycl::aspect::usm_device_allocations) || !device.has(sycl::aspect::usm_host_allocations)) {
    return "no unified shared memory";
  }
  if (device.get_info<sycl::info::device::max_work_group_size>() < max_group_size) return "too small groups";
  return nullptr;
}

// Best first. A GPU may be offered through both Level Zero and OpenCL, and is listed once.
// Intel's OpenCL runtime goes by the CPU's model. For one that it does not know, its compiler aborts at
// `floor`.
void name_instruction_set() {
#if defined(__x86_64__) && !defined(__SYCL_DEVICE_ONLY__)
  static std::once_flag named;
  if (__builtin_cpu_supports("avx2"))
    std::call_once(named, setenv, "CL_CONFIG_CPU_TARGET_ARCH", "core-avx2", 0);
#endif
}

std::vector<sycl::device> find_devices() {
  name_instruction_set();
  std::vector<sycl::device> devices = checked("list its devices", [] { return sycl::device::get_devices(); });
  const bool has_level_zero = std::ranges::any_of(devices, [](const auto& device) {
    return device.get_backend() == sycl::backend::ext_oneapi_level_zero;
  });
  std::erase_if(devices, [&](const sycl::device& device) {
    return device.is_gpu() ? has_level_zero && device.get_backend() == sycl::backend::opencl
                           : !device.is_cpu();
  });
  std::ranges::stable_sort(devices, {}, [](const sycl::device& device) {
    return std::pair(obstacle(device) != nullptr, device.is_cpu());
  });
  return devices;
}

DeviceInfo describe(const sycl::device& device, int index) {
  namespace query = sycl::info::device;
  const std::string model = device.get_info<query::name>();
  if (const char* const reason = obstacle(device)) throw Error(model + ": " + reason);
  const std::size_t memory = device.get_info<query::global_mem_size>();
  // A compute unit of Intel's GPUs holds up to eight hardware threads, each of which runs a sub-group.
  const std::size_t warp = std::ranges::max(device.get_info<query::sub_group_sizes>());
  const std::size_t unit_threads = device.is_cpu() ? warp : 8 * warp;
  const std::vector<sycl::device> all = sycl::device::get_devices();
  return {.name = device_name("sycl", index),
          .description = model + ", " +
                         (device.is_cpu() ? "standing in for a GPU" : std::to_string(memory >> 20) + " MiB"),
          .is_cpu = false,
          .memory_bytes = memory,
          .is_stand_in = device.is_cpu(),
          .warp_width = warp,
          .resident_threads = device.get_info<query::max_compute_units>() * unit_threads,
          .shared_bytes = device.get_info<query::local_mem_size>(),
          .native_index = static_cast<int>(std::ranges::find(all, device) - all.begin())};
}

class Driver final : public GpuDriver {
 public:
  explicit Driver(int index) : device_(find_devices().at(index)), info_(describe(device_, index)) {}

  const DeviceInfo& info() const override { return info_; }

  void* allocate(std::size_t bytes, Residence residence) override {
    const auto kind = residence == Residence::device ? sycl::usm::alloc::device : sycl::usm::alloc::host;
    return checked("allocate memory",
                   [&] { return sycl::aligned_alloc(Backend::alignment, bytes, device_, context(), kind); });
  }
  void release(void* memory, Residence /*residence*/) noexcept override {
    try {
      sycl::free(memory, context());
    } catch (const sycl::exception&) {  // NOLINT(bugprone-empty-catch): a lost device has no memory to free
    }
  }

  std::unique_ptr<GpuStream> make_stream() override {
    const sycl::property_list properties{sycl::property::queue::in_order(),
                                         sycl::property::queue::enable_profiling()};
    return checked("make a queue", [&] {
      return std::make_unique<Stream>(sycl::queue(context(), device_, rethrow_first, properties));
    });
  }
  std::unique_ptr<GpuStream> wrap_stream(void* native) override {
    const auto* const queue = static_cast<const sycl::queue*>(native);
    if (queue == nullptr || !queue->is_in_order() || queue->get_device() != device_ ||
        queue->get_context() != context())
      throw InputError(info_.name + " needs an in-order queue of its own, in the platform's default context");
    return std::make_unique<Stream>(*queue);
  }

  std::size_t resident_groups(const GpuKernel& /*kernel*/, std::size_t group_size) override {
    return divide_up(info_.resident_threads, group_size);
  }

 private:
  // Made on first use, which listing the devices is not, and shared, so that each kernel is built once.
  sycl::context context() const { return device_.get_platform().ext_oneapi_get_default_context(); }

  sycl::device device_;
  DeviceInfo info_;
};

}  // namespace

GpuKernels& plugin_gpu_kernels() {
  static GpuKernels kernels;
  return kernels;
}

extern "C" __attribute__((visibility("default"))) const void* femto_plugin() {
  static constexpr Plugin plugin = {
      .interface_version = Plugin::current_interface,
      .device_count = [] { return static_cast<int>(find_devices().size()); },
      .open =
          [](int index, const std::shared_ptr<const ThreadPool>& /*threads*/) {
            auto driver = checked("open the device", [&] { return std::make_unique<Driver>(index); });
            return make_gpu_backend(std::move(driver), plugin_gpu_kernels());
          },
  };
  return &plugin;
}

}  // namespace femto::compute

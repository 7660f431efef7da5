#include "femto/compute/kernel.hpp"

namespace femto::compute {

CpuKernels& plugin_kernels() {
  static CpuKernels kernels;
  return kernels;
}

extern "C" __attribute__((visibility("default"))) const void* femto_plugin() {
  static constexpr Plugin plugin = {
      .interface_version = Plugin::current_interface,
      .device_count = [] { return 1; },
      .open =
          [](int /*index*/, const std::shared_ptr<const ThreadPool>& threads) {
            return make_cpu_backend(FEMTO_BACKEND_NAME, sizeof(Lanes<double>), plugin_kernels(), threads);
          },
  };
  return &plugin;
}

}  // namespace femto::compute

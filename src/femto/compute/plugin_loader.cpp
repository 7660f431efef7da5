#include "femto/compute/plugin_loader.hpp"

#include <array>
#include <fstream>
#include <string>

#include <unistd.h>

#include "femto/compute/gpu/after_fork.hpp"
#include "femto/core/error.hpp"
#include "femto/core/plugin_file.hpp"

namespace femto::compute {
namespace {

bool always() { return true; }

// The feature bits of the levels x86-64-v3 and -v4. They count as set only if the system saves the registers.
#if defined(__x86_64__)
bool has_avx2() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2");
}
bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl");
}
#else
bool has_avx2() { return false; }
bool has_avx512() { return false; }
#endif

bool exists(const char* path) { return access(path, F_OK) == 0; }

// Under Windows, every vendor's GPU is behind this one node.
bool has_wsl_gpu() { return exists("/dev/dxg"); }

bool has_nvidia_gpu() {
  return exists("/dev/nvidiactl") || exists("/proc/driver/nvidia") || exists("/dev/nvmap") || has_wsl_gpu();
}
bool has_amd_gpu() { return exists("/dev/kfd") || has_wsl_gpu(); }
bool has_intel_gpu() {
  std::error_code absent;
  for (const auto& node : std::filesystem::directory_iterator("/dev/dri", absent)) {
    std::string vendor;
    std::ifstream("/sys/class/drm" / node.path().filename() / "device/vendor") >> vendor;
    if (vendor == "0x8086") return true;
  }
  return has_wsl_gpu();
}

constexpr const char* old_cpu = "this CPU lacks the instructions";
constexpr std::array kinds = {
    BackendKind{"cuda", false, has_nvidia_gpu, "no NVIDIA GPU with a driver"},
    BackendKind{"hip", false, has_amd_gpu, "no AMD GPU with a driver"},
    BackendKind{"sycl", false, has_intel_gpu, nullptr},
    BackendKind{"avx512", true, has_avx512, old_cpu},
    BackendKind{"avx2", true, has_avx2, old_cpu},
    BackendKind{"baseline", true, always, nullptr},
};

}  // namespace

std::span<const BackendKind> backend_kinds() { return kinds; }

const Plugin& load_plugin(const BackendKind& kind, const std::filesystem::path& folder) {
  // Loading runs the plug-in's initialisers, so the instruction set is checked first.
  if (kind.is_cpu && !kind.has_hardware()) throw Error(kind.absence);
  const auto* plugin = static_cast<const Plugin*>(open_plugin(kind.name, folder));
  if (plugin == nullptr) throw Error("its plug-in was not built");
  if (!kind.is_cpu) refuse_inherited_gpu_runtime();
  if (plugin->interface_version != Plugin::current_interface)
    throw Error("its plug-in belongs to another version of femto");
  return *plugin;
}

}  // namespace femto::compute

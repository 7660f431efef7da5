#include "femto/compute/plugin_loader.hpp"

#include <array>
#include <string>

#include <dlfcn.h>

#include "femto/core/error.hpp"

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

constexpr std::array kinds = {
    BackendKind{"cuda", false, always},  BackendKind{"hip", false, always},
    BackendKind{"sycl", false, always},  BackendKind{"avx512", true, has_avx512},
    BackendKind{"avx2", true, has_avx2}, BackendKind{"baseline", true, always},
};

std::filesystem::path installed_plugin_folder() {
  Dl_info library{};
  if (dladdr(&kinds, &library) == 0) throw Error("cannot tell where the femto library is installed");
  return std::filesystem::path(library.dli_fname).parent_path() / "femto";
}

}  // namespace

std::span<const BackendKind> backend_kinds() { return kinds; }

const Plugin& load_plugin(const BackendKind& kind, const std::filesystem::path& folder) {
  // Loading runs the plug-in's initialisers, so the instruction set is checked first.
  if (!kind.host_can_load()) throw Error("this CPU lacks the instructions");
  const auto file = (folder.empty() ? installed_plugin_folder() : folder) / (std::string(kind.name) + ".so");
  if (!std::filesystem::exists(file)) throw Error("its plug-in was not built");
  void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module != nullptr ? dlsym(module, "femto_plugin") : nullptr;
  if (entry == nullptr) throw Error(dlerror());
  const Plugin& plugin = *reinterpret_cast<const Plugin* (*)()>(entry)();
  if (plugin.interface_version != Plugin::current_interface) {
    throw Error(file.string() + " belongs to another version of femto");
  }
  return plugin;
}

}  // namespace femto::compute

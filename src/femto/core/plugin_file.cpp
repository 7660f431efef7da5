#include "femto/core/plugin_file.hpp"

#include <string>

#include <dlfcn.h>

#include "femto/core/error.hpp"

namespace femto {
std::filesystem::path installed_plugin_folder() {
  static const char inside_the_library = 0;
  Dl_info library{};
  if (dladdr(&inside_the_library, &library) == 0)
    throw Error("cannot tell where the femto library is installed");
  return std::filesystem::path(library.dli_fname).parent_path() / "femto";
}

const void* open_plugin(std::string_view name, const std::filesystem::path& folder) {
  const auto file = (folder.empty() ? installed_plugin_folder() : folder) / (std::string(name) + ".so");
  if (!std::filesystem::exists(file)) return nullptr;
  void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = module != nullptr ? dlsym(module, "femto_plugin") : nullptr;
  if (entry == nullptr) throw Error(dlerror());
  return reinterpret_cast<const void* (*)()>(entry)();
}

}  // namespace femto

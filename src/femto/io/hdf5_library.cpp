#include "femto/io/hdf5_library.hpp"

#include <string>

#include <dlfcn.h>

#include "femto/core/error.hpp"
#include "femto/core/plugin_file.hpp"

namespace femto::io::hdf5 {
namespace {

void* load() {
  void* const library = dlopen((installed_plugin_folder() / "hdf5.so").c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) throw Error(std::string("HDF5 files need the HDF5 library: ") + dlerror());
  // Its exit handler crashes on a file that a full disk kept it from closing.
  reinterpret_cast<decltype(&H5dont_atexit)>(dlsym(library, "H5dont_atexit"))();
  reinterpret_cast<decltype(&H5open)>(dlsym(library, "H5open"))();
  return library;
}

}  // namespace

void* symbol(const char* name) {
  static void* const library = load();
  void* const address = dlsym(library, name);
  if (address == nullptr) throw Error(std::string("the HDF5 library lacks ") + name);
  return address;
}

std::unique_lock<std::recursive_mutex> lock() {
  static std::recursive_mutex mutex;
  std::unique_lock held(mutex);
  FEMTO_H5(H5Eset_auto2)(H5E_DEFAULT, nullptr, nullptr);  // a setting of each thread
  return held;
}

bool Handle::close() noexcept {
  if (id_ < 0) return true;
  try {
    const auto held = lock();
    return FEMTO_H5(H5Idec_ref)(std::exchange(id_, -1)) >= 0;
  } catch (const std::exception&) {
    return false;
  }
}

RowRange::RowRange(hid_t dataset, hsize_t first, hsize_t count, hsize_t column)
    : in_file(FEMTO_H5(H5Dget_space)(dataset)), in_memory(FEMTO_H5(H5Screate_simple)(1, &count, nullptr)) {
  const hsize_t start[] = {first, column}, extent[] = {count, 1};
  FEMTO_H5(H5Sselect_hyperslab)(in_file, H5S_SELECT_SET, start, nullptr, extent, nullptr);
}

}  // namespace femto::io::hdf5

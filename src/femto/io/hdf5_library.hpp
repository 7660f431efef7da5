#pragma once

// HDF5 and the thirty libraries that it pulls in take longer to load than some whole commands run, so it is
// loaded on first use. Calls go through FEMTO_H5, with `hdf5::lock()` held.

#include <mutex>
#include <utility>

#include <hdf5.h>

#include "femto/io/column.hpp"

#define FEMTO_H5(function) reinterpret_cast<decltype(&(function))>(::femto::io::hdf5::symbol(#function))

namespace femto::io::hdf5 {

constexpr int table_version = 1;
constexpr const char* version_attribute = "femto_table_version";

/// Throws `Error` if the library cannot be loaded.
void* symbol(const char* name);

/// One of the library's identifiers, by the name of its variable.
inline hid_t constant(const char* name) { return *static_cast<hid_t*>(symbol(name)); }

/// Most builds of HDF5 are not thread-safe.
std::unique_lock<std::recursive_mutex> lock();

template <class T>
hid_t native_type() {
  constexpr const char* names[] = {"H5T_NATIVE_FLOAT_g",  "H5T_NATIVE_DOUBLE_g", "H5T_NATIVE_UINT8_g",
                                   "H5T_NATIVE_UINT16_g", "H5T_NATIVE_INT32_g",  "H5T_NATIVE_UINT32_g",
                                   "H5T_NATIVE_INT64_g",  "H5T_NATIVE_UINT64_g"};
  return constant(names[AnyColumnType<VectorPointer>(VectorPointer<T>{}).index()]);
}

/// Owns an identifier of any kind. A negative one, as failed calls return, makes later calls fail too.
class Handle {
 public:
  Handle(hid_t id = -1) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() { close(); }

  operator hid_t() const { return id_; }
  /// Returns whether it succeeded.
  bool close() noexcept;

 private:
  hid_t id_;
};

/// A dataset's space with some of its rows selected, and the space of those rows in memory. `column` picks
/// among those of a matrix.
struct RowRange {
  RowRange(hid_t dataset, hsize_t first, hsize_t count, hsize_t column = 0);
  Handle in_file;
  Handle in_memory;
};

}  // namespace femto::io::hdf5

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "femto/core/error.hpp"
#include "femto/io/hdf5_library.hpp"
#include "femto/io/table_format.hpp"

namespace femto::io {
namespace {

using hdf5::Handle;

class Hdf5Sink final : public TableSink {
 public:
  Hdf5Sink(const std::filesystem::path& draft, std::string name) : name_(std::move(name)) {
    const auto held = hdf5::lock();
    constexpr unsigned truncate = 2;  // H5F_ACC_TRUNC, whose macro calls the library
    const Handle settings = timeless_settings("H5P_CLS_FILE_CREATE_ID_g");
    check(FEMTO_H5(H5Pset_link_creation_order)(settings, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));
    // The default driver looks up a file's real name, and a draft may have none.
    const Handle access = FEMTO_H5(H5Pcreate)(hdf5::constant("H5P_CLS_FILE_ACCESS_ID_g"));
    check(FEMTO_H5(H5Pset_fapl_stdio)(access));
    file_ = check(FEMTO_H5(H5Fcreate)(draft.c_str(), truncate, settings, access));
    const Handle scalar = FEMTO_H5(H5Screate)(H5S_SCALAR);
    const hid_t type = hdf5::native_type<std::int32_t>();
    const Handle version =
        FEMTO_H5(H5Acreate2)(file_, hdf5::version_attribute, type, scalar, H5P_DEFAULT, H5P_DEFAULT);
    check(FEMTO_H5(H5Awrite)(version, type, &hdf5::table_version));
  }

  void append(const std::vector<Column>& columns) override {
    const auto held = hdf5::lock();
    const hsize_t count = columns[0].size();
    const hsize_t total = rows_ + count;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto [type, values] = std::visit(
          []<class T>(ConstSpan<T> span) {
            return std::pair<hid_t, const void*>(hdf5::native_type<T>(), span.data());
          },
          columns[i].values);
      if (i == datasets_.size()) create(columns[i].name, type, std::clamp<hsize_t>(count, 512, 1 << 16));
      if (count == 0) continue;
      check(FEMTO_H5(H5Dset_extent)(datasets_[i], &total));
      const hdf5::RowRange range(datasets_[i], rows_, count);
      check(FEMTO_H5(H5Dwrite)(datasets_[i], type, range.in_memory, range.in_file, H5P_DEFAULT, values));
    }
    rows_ = total;
  }

  void close() override {
    for (Handle& dataset : datasets_) check(dataset.close() ? 0 : -1);
    check(file_.close() ? 0 : -1);
  }

 private:
  // Without time stamps, the same table gives the same bytes.
  Handle timeless_settings(const char* kind) const {
    Handle settings = FEMTO_H5(H5Pcreate)(hdf5::constant(kind));
    check(FEMTO_H5(H5Pset_obj_track_times)(settings, false));
    return settings;
  }

  void create(std::string name, hid_t type, hsize_t chunk_rows) {
    std::ranges::replace(name, '/', '_');
    const hsize_t none = 0;
    const hsize_t unlimited = H5S_UNLIMITED;
    const Handle space = FEMTO_H5(H5Screate_simple)(1, &none, &unlimited);
    const Handle settings = timeless_settings("H5P_CLS_DATASET_CREATE_ID_g");
    check(FEMTO_H5(H5Pset_chunk)(settings, 1, &chunk_rows));
    check(FEMTO_H5(H5Pset_fletcher32)(settings));
    datasets_.emplace_back(
        check(FEMTO_H5(H5Dcreate2)(file_, name.c_str(), type, space, H5P_DEFAULT, settings, H5P_DEFAULT)));
  }

  hid_t check(hid_t result) const {
    if (result >= 0) return result;
    const bool no_room = errno == ENOSPC || errno == EFBIG || errno == EDQUOT;
    throw Error("cannot write " + name_ + ": " +
                (no_room ? std::strerror(errno) : "the HDF5 library failed"));
  }

  std::string name_;
  Handle file_;
  std::vector<Handle> datasets_;
  hsize_t rows_ = 0;
};

}  // namespace

std::unique_ptr<TableSink> write_hdf5(const std::filesystem::path& draft, std::string name) {
  return std::make_unique<Hdf5Sink>(draft, std::move(name));
}

}  // namespace femto::io

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/codec.hpp"
#include "femto/io/hdf5_library.hpp"
#include "femto/io/table_format.hpp"

namespace femto::io {
namespace {

using hdf5::Handle;

class Hdf5Source final : public TableSource {
 public:
  explicit Hdf5Source(const std::filesystem::path& file) {
    const auto held = hdf5::lock();
    header_place = file.string();
    constexpr unsigned read_only = 0;  // H5F_ACC_RDONLY, whose macro calls the library
    file_ = FEMTO_H5(H5Fopen)(file.c_str(), read_only, H5P_DEFAULT);
    if (file_ < 0) {
      fail(codec_for_name(file) != Codec::none ? "decompress an HDF5 file before reading it"
                                               : "it is not an HDF5 file, or is damaged or being written");
    }
    check_version();
    find_columns(FEMTO_H5(H5Gopen2)(file_, "/", H5P_DEFAULT), 0);
    if (columns_.empty()) fail("it has no one-dimensional datasets to take as columns");
  }

  std::size_t append(const std::vector<Binding>& bindings, std::size_t rows) override {
    const auto held = hdf5::lock();
    const std::size_t model = bindings.empty() ? 0 : bindings[0].column;
    total_rows_ = columns_[model].rows;
    rows = std::min(rows, total_rows_ - rows_read_);
    for (const Binding& binding : bindings) {
      const Stored& column = columns_[binding.column];
      if (column.rows != total_rows_) {
        fail(fmt::format("column {} has {} rows, but {} has {}", quote(names[binding.column]), column.rows,
                         quote(names[model]), total_rows_));
      }
      if (column.kind == H5T_FLOAT) {
        append_as<double>(binding, rows);
      } else if (column.kind == H5T_INTEGER || column.kind == H5T_ENUM) {
        append_as<std::int64_t>(binding, rows);
      } else {
        fail(fmt::format("column {} does not hold numbers", quote(names[binding.column])));
      }
    }
    rows_read_ += rows;
    return rows;
  }

  std::string place(std::size_t row) const override { return fmt::format("{}: row {}", header_place, row); }

  double fraction_read() const override {
    return static_cast<double>(rows_read_) / static_cast<double>(std::max<std::size_t>(total_rows_, 1));
  }

 private:
  struct Stored {
    hid_t dataset;
    std::string field;  // of a compound dataset
    H5T_class_t kind;
    std::size_t rows;
  };

  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("cannot read {}: {}", header_place, cause));
  }

  void check_version() const {
    const Handle attribute = FEMTO_H5(H5Aopen)(file_, hdf5::version_attribute, H5P_DEFAULT);
    if (attribute < 0) return;
    const Handle space = FEMTO_H5(H5Aget_space)(attribute);
    std::int32_t version = 0;
    if (FEMTO_H5(H5Sget_simple_extent_npoints)(space) == 1)
      FEMTO_H5(H5Aread)(attribute, hdf5::native_type<std::int32_t>(), &version);
    if (version > hdf5::table_version)
      fail(fmt::format("its format, version {}, needs a newer femto", version));
  }

  void find_columns(const Handle& group, int depth) {
    H5G_info_t info{};
    if (FEMTO_H5(H5Gget_info)(group, &info) < 0) fail("it is damaged");
    const Handle settings = FEMTO_H5(H5Gget_create_plist)(group);
    unsigned order = 0;
    FEMTO_H5(H5Pget_link_creation_order)(settings, &order);
    keeps_column_order = order != 0 || info.nlinks == 1;
    for (hsize_t i = 0; i < info.nlinks; ++i) {
      char name[256] = {};
      FEMTO_H5(H5Lget_name_by_idx)(group, ".", order != 0 ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC,
                                   i, name, sizeof name, H5P_DEFAULT);
      Handle member = FEMTO_H5(H5Oopen)(group, name, H5P_DEFAULT);
      const H5I_type_t type = FEMTO_H5(H5Iget_type)(member);
      if (type == H5I_DATASET)
        add_dataset(std::move(member), name);
      else if (type == H5I_GROUP && info.nlinks == 1 && depth < 16)
        find_columns(member, depth + 1);
      else if (member < 0)
        fail("its entry " + quote(name) + " cannot be opened");
    }
  }

  void add_dataset(Handle dataset, std::string_view name) {
    const Handle space = FEMTO_H5(H5Dget_space)(dataset);
    if (FEMTO_H5(H5Sget_simple_extent_ndims)(space) != 1) return;
    const auto rows = static_cast<std::size_t>(FEMTO_H5(H5Sget_simple_extent_npoints)(space));
    const Handle type = FEMTO_H5(H5Dget_type)(dataset);
    if (const H5T_class_t kind = FEMTO_H5(H5Tget_class)(type); kind != H5T_COMPOUND) {
      names.push_back(plain_name(name));
      columns_.push_back({dataset, "", kind, rows});
    } else {
      for (int i = 0; i < FEMTO_H5(H5Tget_nmembers)(type); ++i) {
        char* const field = FEMTO_H5(H5Tget_member_name)(type, i);
        if (field == nullptr) fail("it is damaged");
        names.push_back(plain_name(field));
        columns_.push_back({dataset, field, FEMTO_H5(H5Tget_member_class)(type, i), rows});
        FEMTO_H5(H5free_memory)(field);
      }
    }
    datasets_.push_back(std::move(dataset));
  }

  // HDF5 would clip or truncate a value that does not fit, so each is read wide and then checked.
  template <class Wide>
  void append_as(const Binding& binding, std::size_t rows) {
    if (rows == 0) return;
    const Stored& column = columns_[binding.column];
    Handle type = FEMTO_H5(H5Tcopy)(hdf5::native_type<Wide>());
    if (!column.field.empty()) {
      Handle record = FEMTO_H5(H5Tcreate)(H5T_COMPOUND, sizeof(Wide));
      FEMTO_H5(H5Tinsert)(record, column.field.c_str(), 0, type);
      type = std::move(record);
    }
    std::vector<Wide> wide(rows);
    const hdf5::RowRange range(column.dataset, rows_read_, rows);
    if (FEMTO_H5(H5Dread)(column.dataset, type, range.in_memory, range.in_file, H5P_DEFAULT, wide.data()) < 0)
      fail(fmt::format("column {} is damaged, or needs a filter that is not installed",
                       quote(names[binding.column])));
    std::visit(
        [&]<class T>(std::vector<T>* values) {
          values->resize(values->size() + rows);
          T* const to = values->data() + values->size() - rows;
          for (std::size_t i = 0; i < rows; ++i) {
            if (convert(wide[i], to[i]) && wide[i] != std::numeric_limits<Wide>::max()) continue;
            throw InputError(fmt::format("{}: column {} needs {}, not {}", place(rows_read_ + i),
                                         quote(names[binding.column]), acceptable_values<T>(), wide[i]));
          }
        },
        binding.values);
  }

  Handle file_;
  std::vector<Handle> datasets_;
  std::vector<Stored> columns_;
  std::size_t total_rows_ = 0;
  std::size_t rows_read_ = 0;
};

}  // namespace

std::unique_ptr<TableSource> read_hdf5(const std::filesystem::path& file) {
  return std::make_unique<Hdf5Source>(file);
}

}  // namespace femto::io

#include <algorithm>
#include <optional>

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
    if (columns_.empty())
      fail(
          "it has no one-dimensional datasets to take as columns, at its top or in a group that is its only "
          "entry");
  }

  std::size_t append(const std::vector<Binding>& bindings, std::size_t rows) override {
    const auto held = hdf5::lock();
    const std::size_t model = bindings.empty() ? 0 : bindings[0].column;
    total_rows_ = columns_[model].rows;
    rows = std::min(rows, total_rows_ - rows_read_);
    for (const Binding& binding : bindings) {
      const Stored& column = columns_[binding.column];
      if (column.rows != total_rows_ && column.kind != H5T_STRING) {
        fail(fmt::format("column {} has {} rows, but {} has {}", quote(names[binding.column]), column.rows,
                         quote(names[model]), total_rows_));
      }
      if (column.width != 1) {
        fail(fmt::format("column {} has {} numbers in each row; save each as a dataset of its own",
                         quote(names[binding.column]), column.width));
      } else if (column.kind == H5T_FLOAT) {
        append_as<double>(binding, rows);
      } else if (column.kind == H5T_BITFIELD) {  // as PyTables saves true and false
        append_as<std::uint64_t>(binding, rows);
      } else if (column.kind == H5T_INTEGER || column.kind == H5T_ENUM) {
        column.is_unsigned ? append_as<std::uint64_t>(binding, rows) : append_as<std::int64_t>(binding, rows);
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
    bool is_unsigned;
    std::size_t rows;
    std::size_t width = 1;  // a matrix is listed, to say why it cannot be read
    std::size_t place = 0;  // within a block of pandas'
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

  // The strings of a fixed length that a dataset has or, given its name, an attribute of any object.
  std::vector<std::string> strings_in(hid_t object, const char* attribute_name = nullptr) const {
    const Handle attribute =
        attribute_name != nullptr ? FEMTO_H5(H5Aopen)(object, attribute_name, H5P_DEFAULT) : -1;
    const Handle type =
        attribute_name != nullptr ? FEMTO_H5(H5Aget_type)(attribute) : FEMTO_H5(H5Dget_type)(object);
    if (FEMTO_H5(H5Tget_class)(type) != H5T_STRING || FEMTO_H5(H5Tis_variable_str)(type) != 0) return {};
    const Handle space =
        attribute_name != nullptr ? FEMTO_H5(H5Aget_space)(attribute) : FEMTO_H5(H5Dget_space)(object);
    const std::size_t size = FEMTO_H5(H5Tget_size)(type);
    const auto count = static_cast<std::size_t>(FEMTO_H5(H5Sget_simple_extent_npoints)(space));
    constexpr std::size_t most = 1 << 12;
    if (size > most || count > most) fail("it has too many columns, or too long a name");
    std::string bytes(size * count, '\0');
    if ((attribute_name != nullptr
             ? FEMTO_H5(H5Aread)(attribute, type, bytes.data())
             : FEMTO_H5(H5Dread)(object, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data())) < 0)
      fail_to_decode(object, "a list of names");
    std::vector<std::string> strings(count);
    for (std::size_t i = 0; i < count; ++i)
      strings[i] = bytes.substr(i * size, std::min(size, bytes.find('\0', i * size) - i * size));
    return strings;
  }

  std::string attribute_of(hid_t object, const char* name) const {
    const std::vector<std::string> strings = strings_in(object, name);
    return strings.empty() ? "" : strings[0];
  }

  // `DataFrame.to_hdf` keeps the columns of each type in a matrix, their order in `axis0`, and its index in
  // `axis1`.
  void find_pandas_columns(const Handle& group) {
    const auto member = [&](const std::string& name) -> Handle {
      return FEMTO_H5(H5Oopen)(group, name.c_str(), H5P_DEFAULT);
    };
    const std::vector<std::string> order = strings_in(member("axis0"));
    if (attribute_of(group, "pandas_type") != "frame" || order.empty() ||
        attribute_of(group, "axis1_variety") != "regular") {
      fail(
          "pandas wrote it as a 'table', as a series, with unnamed columns or with an index of several "
          "levels; save a frame with named columns by frame.reset_index().to_hdf(..., format='fixed'), or as "
          "CSV");
    }
    constexpr std::string_view pickled_none = "N.";
    if (const std::string index = attribute_of(member("axis1"), "name");
        !index.empty() && index != pickled_none)
      add_dataset(member("axis1"), index);
    const std::size_t first = columns_.size();
    for (const std::string& name : order) names.push_back(plain_name(name));
    columns_.resize(names.size(), {-1, "", H5T_STRING, false, 0});
    for (int block = 0; block < std::ssize(order); ++block) {
      const std::vector<std::string> items = strings_in(member(fmt::format("block{}_items", block)));
      const Handle& values = datasets_.emplace_back(member(fmt::format("block{}_values", block)));
      for (std::size_t place = 0; place < items.size(); ++place) {
        const auto column = static_cast<std::size_t>(std::ranges::find(order, items[place]) - order.begin());
        std::optional<Stored> stored = describe(values, FEMTO_H5(H5Dget_type)(values));
        if (column == order.size() || !stored) continue;
        // An empty frame has one made-up row, and its true shape in an attribute.
        if (FEMTO_H5(H5Aexists)(values, "shape") > 0) stored->rows = 0;
        stored->width = 1, stored->place = place;
        columns_[first + column] = *stored;
      }
    }
    keeps_column_order = true;
  }

  void find_columns(const Handle& group, int depth) {
    if (FEMTO_H5(H5Aexists)(group, "pandas_type") > 0) return find_pandas_columns(group);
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

  // Nothing unless the dataset is a list or a matrix. `type` is its own, or that of one of its fields.
  static std::optional<Stored> describe(hid_t dataset, const Handle& type, std::string field = "") {
    const Handle space = FEMTO_H5(H5Dget_space)(dataset);
    const int rank = FEMTO_H5(H5Sget_simple_extent_ndims)(space);
    if (rank != 1 && rank != 2) return std::nullopt;
    hsize_t shape[] = {0, 1};
    FEMTO_H5(H5Sget_simple_extent_dims)(space, shape, nullptr);
    const H5T_class_t kind = FEMTO_H5(H5Tget_class)(type);
    const bool is_unsigned = kind == H5T_INTEGER && FEMTO_H5(H5Tget_sign)(type) == H5T_SGN_NONE;
    return Stored{dataset, std::move(field), kind, is_unsigned, shape[0], shape[1]};
  }

  void add_dataset(Handle dataset, std::string_view name) {
    const Handle type = FEMTO_H5(H5Dget_type)(dataset);
    const std::optional<Stored> whole = describe(dataset, type);
    if (!whole) return;
    if (whole->kind != H5T_COMPOUND) {
      names.push_back(plain_name(name));
      columns_.push_back(*whole);
    } else {
      for (int i = 0; i < FEMTO_H5(H5Tget_nmembers)(type); ++i) {
        char* const field = FEMTO_H5(H5Tget_member_name)(type, i);
        if (field == nullptr) fail("it is damaged");
        names.push_back(plain_name(field));
        columns_.push_back(describe(dataset, FEMTO_H5(H5Tget_member_type)(type, i), field).value());
        FEMTO_H5(H5free_memory)(field);
      }
    }
    datasets_.push_back(std::move(dataset));
  }

  [[noreturn]] void fail_to_decode(hid_t dataset, const std::string& what) const {
    const Handle settings = FEMTO_H5(H5Dget_create_plist)(dataset);
    for (int i = 0; i < FEMTO_H5(H5Pget_nfilters)(settings); ++i) {
      char name[64] = {};
      const H5Z_filter_t filter =
          FEMTO_H5(H5Pget_filter2)(settings, i, nullptr, nullptr, nullptr, sizeof name - 1, name, nullptr);
      if (FEMTO_H5(H5Zfilter_avail)(filter) > 0) continue;
      fail(fmt::format(
          "{} is compressed with the filter {} (number {}), which this HDF5 library lacks; save it with "
          "gzip or uncompressed, or put the filter's plug-in on HDF5_PLUGIN_PATH",
          what, quote(name), filter));
    }
    fail(what + " is damaged");
  }

  // HDF5 would clip or truncate a value that does not fit, so each is read wide and then checked.
  template <class Wide>
  void append_as(const Binding& binding, std::size_t rows) {
    if (rows == 0) return;
    const Stored& column = columns_[binding.column];
    Handle type = FEMTO_H5(H5Tcopy)(column.kind == H5T_BITFIELD ? hdf5::constant("H5T_NATIVE_B64_g")
                                                                : hdf5::native_type<Wide>());
    if (!column.field.empty()) {
      Handle record = FEMTO_H5(H5Tcreate)(H5T_COMPOUND, sizeof(Wide));
      FEMTO_H5(H5Tinsert)(record, column.field.c_str(), 0, type);
      type = std::move(record);
    }
    std::vector<Wide> wide(rows);
    const hdf5::RowRange range(column.dataset, rows_read_, rows, column.place);
    if (FEMTO_H5(H5Dread)(column.dataset, type, range.in_memory, range.in_file, H5P_DEFAULT, wide.data()) < 0)
      fail_to_decode(column.dataset, "column " + quote(names[binding.column]));
    std::visit(
        [&]<class T>(std::vector<T>* values) {
          values->resize(values->size() + rows);
          T* const to = values->data() + values->size() - rows;
          for (std::size_t i = 0; i < rows; ++i) {
            if (convert(wide[i], to[i])) continue;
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

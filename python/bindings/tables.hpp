#pragma once

#include <deque>

#include "bindings/binding.hpp"
#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::python {

/// Views of the columns of a `femto._columns.Columns`, which converts them where it must, and keeps them
/// alive. All have one length. Needs the GIL.
class InputTable {
 public:
  explicit InputTable(nb::handle columns) : columns_(columns) {}

  bool has(const char* name) const;
  template <class T>
  void bind(const char* name, std::span<const T>& values) const {
    const auto [data, size] = column(name, nb::dtype<T>());
    values = {static_cast<const T*>(data), size};
  }
  template <class T>
  void bind_if_present(const char* name, std::span<const T>& values) const {
    if (has(name)) bind(name, values);
  }

 private:
  std::pair<const void*, std::size_t> column(const char* name, nb::dlpack::dtype type) const;

  nb::handle columns_;
};

/// A `femto.table._Input` as the library's event loop reads it: a file, or a table whose rows are copied a
/// batch at a time. It is for use within the `run` that gave `progress`.
io::TableInput table_input(nb::handle input, Progress& progress);

/// Columns that grow without the GIL, and then become NumPy's without a copy.
class OutputTable {
 public:
  /// For the library to write to, as if this were a file.
  io::TableWriter writer();

  template <class T>
  void add(std::string_view name, std::vector<T>&& values) {
    std::vector<T>& all = column<T>(name);
    if (all.empty()) {
      all = std::move(values);
    } else {
      all.insert(all.end(), values.begin(), values.end());
    }
  }

  /// The reference lasts as long as the table.
  template <class T>
  std::vector<T>& column(std::string_view name) {
    AnyVector* const found = find(name);
    return std::get<std::vector<T>>(found != nullptr ? *found
                                                     : columns_.emplace_back(name, std::vector<T>()).second);
  }

  /// Needs the GIL.
  nb::dict release();

 private:
  template <class T>
  using Vector = std::vector<T>;
  using AnyVector = io::AnyColumnType<Vector>;

  AnyVector* find(std::string_view name);

  std::deque<std::pair<std::string, AnyVector>> columns_;
};

}  // namespace femto::python

#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "femto/core/error.hpp"
#include "femto/core/progress.hpp"
#include "femto/io/column.hpp"

namespace femto::io {

/// An event's rows are not consecutive, so the table cannot be read event by event.
class ScatteredEvent : public InputError {
 public:
  using InputError::InputError;
};

/// Reads named columns of numbers from CSV or HDF5; docs/files.md describes both.
///
///     TableReader reader("hits.csv.gz");
///     std::vector<float> energy;
///     reader.bind("energy", energy);
///     while (reader.read_events(100000) > 0) use(reader.events(), energy);
///
/// A value that is not finite, or that its vector cannot hold, is an `InputError` that names its place.
class TableReader {
 public:
  /// The most rows that one read returns.
  static constexpr std::size_t max_rows = (std::size_t{1} << 31) - 1;

  struct Event {
    std::int64_t number;
    std::size_t begin;  ///< rows within the last read
    std::size_t end;
    std::int64_t run = 0;
  };

  explicit TableReader(const std::filesystem::path& file, Progress& progress = Progress::silent());
  ~TableReader();

  /// In lower case. A column without a name has an empty one.
  const std::vector<std::string>& names() const;
  /// False for an HDF5 file that lists its columns alphabetically.
  bool keeps_column_order() const;
  bool has(std::string_view name) const;

  /// Before the first read: makes every read replace the vector's contents with that column's. The caller may
  /// move them away in between.
  template <class T>
  void bind(std::string_view name, std::vector<T>& values) {
    bind_any(name, &values);
  }
  /// Returns whether the column exists.
  template <class T>
  bool bind_if_present(std::string_view name, std::vector<T>& values) {
    if (has(name)) bind(name, values);
    return has(name);
  }

  /// Each read returns the number of rows, which is zero at the end. Use one kind of read on a table.
  std::size_t read_all();
  std::size_t read_rows(std::size_t most);
  /// The fewest whole events that make `at_least` rows. Without a column `event`, all rows are event 0. With
  /// a column `run`, each run numbers its own events.
  std::size_t read_events(std::size_t at_least = 1);

  /// Those of the last `read_events`.
  const std::vector<Event>& events() const;
  /// The number of rows that earlier reads returned.
  std::size_t first_row() const;

  /// Throws `InputError` with the place of a row, counted from 0 over the whole table, or of the header.
  [[noreturn]] void fail(std::size_t row, std::string_view cause) const;
  [[noreturn]] void fail_at_header(std::string_view cause) const;

 private:
  void bind_any(std::string_view name, AnyColumnType<VectorPointer> values);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace femto::io

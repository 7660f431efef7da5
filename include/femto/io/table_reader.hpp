#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "femto/core/error.hpp"
#include "femto/core/progress.hpp"
#include "femto/io/table_header.hpp"

namespace femto::io {

/// An event's rows are not consecutive, so the table cannot be read event by event.
class ScatteredEvent : public InputError {
 public:
  using InputError::InputError;
};

/// Reads named columns of numbers from a file in any format of docs/files.md.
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

  /// How `read_events` finds the events.
  enum class Division {
    checked,  ///< by `run` and `event`, and it is an error if another column shows that one is really several
    unchecked,  ///< for a caller that divides them further
    none,       ///< all rows are one event
  };

  explicit TableReader(const TableInput& input, Progress& progress = Progress::silent());
  ~TableReader();

  Progress& progress() const;
  const TableHeader& header() const;
  const std::vector<std::string>& names() const { return header().names(); }
  bool keeps_column_order() const { return header().keeps_column_order(); }
  bool has(std::string_view name) const { return header().find(name).has_value(); }
  bool has(const Field& field) const { return header().find(field.name, field.other_names).has_value(); }

  /// Before the first read: makes every read replace the vector's contents with that column's. The caller may
  /// move them away in between.
  template <class T>
  void bind(std::string_view name, std::vector<T>& values) {
    bind(Schema{Field{std::string(name), &values}});
  }
  /// Returns whether the column exists.
  template <class T>
  bool bind_if_present(std::string_view name, std::vector<T>& values) {
    if (has(name)) bind(name, values);
    return has(name);
  }
  /// Binds the needed fields, and the optional ones that the table has.
  void bind(const Schema& schema);
  void set_division(Division division);

  /// Each read returns the number of rows, which is zero at the end. Use one kind of read on a table.
  std::size_t read_all();
  std::size_t read_rows(std::size_t most);
  /// The fewest whole events that make `at_least` rows. Without a column `event`, all rows are event 0. With
  /// a column `run`, each run numbers its own events.
  std::size_t read_events(std::size_t at_least = 1);

  /// Those of the last `read_events`.
  const std::vector<Event>& events() const;
  /// After the first read: the named columns that nothing reads.
  std::vector<std::string> unused_names() const;
  /// The number of rows that earlier reads returned.
  std::size_t first_row() const;

  /// Throws `InputError` with the place of a row, counted from 0 over the whole table, or of the header.
  [[noreturn]] void fail(std::size_t row, std::string_view cause) const;
  [[noreturn]] void fail_at_header(std::string_view cause) const { header().fail(cause); }

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace femto::io

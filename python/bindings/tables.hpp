#pragma once

#include <deque>

#include "bindings/binding.hpp"
#include "femto/io/table_reader.hpp"

namespace femto::python {

using EventRange = io::TableReader::Event;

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
  /// As `TableReader` divides a file.
  std::vector<EventRange> events() const;

 private:
  std::pair<const void*, std::size_t> column(const char* name, nb::dlpack::dtype type) const;

  nb::handle columns_;
};

template <class T>
std::span<const T> rows_of(std::span<const T> column, const EventRange& event) {
  return column.empty() ? column : column.subspan(event.begin, event.end - event.begin);
}

/// Calls `work` on batches of events of one run, and counts a `RowError`'s row from the start of the table.
void for_batches(std::span<const EventRange> events, std::size_t most_rows,
                 const std::function<void(std::span<const EventRange>)>& work);

/// Columns that grow without the GIL, and then become NumPy's without a copy.
class OutputTable {
 public:
  OutputTable() = default;
  /// Such a table starts with the columns that name each row's event.
  OutputTable(bool has_run, bool has_event) : has_run_(has_run), has_event_(has_event) {}

  /// Comes before the columns of an event's rows.
  void begin(const EventRange& event, std::size_t rows);

  template <class T>
  void add(std::string_view name, std::vector<T>&& values) {
    std::vector<T>& all = column<T>(name);
    if (all.empty()) {
      all = std::move(values);
    } else {
      all.insert(all.end(), values.begin(), values.end());
    }
  }
  /// For rows or clusters that are numbered over the whole table; -1 stays.
  template <class T>
  void add_numbers(std::string_view name, const std::vector<T>& numbers, std::size_t before) {
    std::vector<std::int64_t> all(numbers.begin(), numbers.end());
    for (std::int64_t& number : all) number += number < 0 ? 0 : static_cast<std::int64_t>(before);
    add(name, std::move(all));
  }
  /// Goes on counting from 0.
  void add_count(std::string_view name, std::size_t rows);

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

  bool has_run_ = false, has_event_ = false;
  std::deque<std::pair<std::string, AnyVector>> columns_;
};

}  // namespace femto::python

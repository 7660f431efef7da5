#pragma once

// Connects the tables of tables.hpp to readers and writers.

#include <algorithm>

#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::tpc {

/// Which of the columns that name an event a table has.
struct EventColumns {
  bool run = false, event = false;

  static EventColumns of(const io::TableReader& reader) { return {reader.has("run"), reader.has("event")}; }

  void write(io::TableWriter* writer, const io::TableReader::Event& name,
             std::vector<io::Column> columns) const {
    if (writer == nullptr) return;
    const std::vector<std::int64_t> runs(run ? columns[0].size() : 0, name.run),
        events(event ? columns[0].size() : 0, name.number);
    if (event) columns.insert(columns.begin(), {"event", events});
    if (run) columns.insert(columns.begin(), {"run", runs});
    writer->write(columns);
  }
};

template <class Table>
std::vector<io::Column> columns_of(const Table& table) {
  std::vector<io::Column> columns;
  table.zip([&](const char* name, const auto& values) { columns.emplace_back(name, values); }, table);
  return columns;
}

template <class Table>
void bind_all(io::TableReader& reader, Table& table) {
  table.zip([&](const char* name, auto& values) { reader.bind(name, values); }, table);
}

/// Binds the required columns, and those of the others that the file has.
template <class Table>
void bind_some(io::TableReader& reader, Table& table, std::initializer_list<std::string_view> required) {
  table.zip(
      [&](const char* name, auto& values) {
        if (reader.has(name) || std::ranges::count(required, name) > 0) reader.bind(name, values);
      },
      table);
}

}  // namespace femto::tpc

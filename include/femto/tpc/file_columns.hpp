#pragma once

// Connects the tables of tables.hpp to readers and writers.

#include <algorithm>

#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// The declaration of a column of those tables, by its name.
io::Field field_for(const char* name, io::AnyColumnType<io::VectorPointer> values, io::Need need);

/// The columns that are not `needed` are optional; if that is empty, all are needed.
template <class Table>
io::Schema schema_of(Table& table, std::initializer_list<std::string_view> needed = {}) {
  io::Schema schema;
  table.zip(
      [&](const char* name, auto& values) {
        const bool is_needed = needed.size() == 0 || std::ranges::count(needed, name) > 0;
        schema.push_back(field_for(name, &values, is_needed ? io::Need::needed : io::Need::optional));
      },
      table);
  return schema;
}

enum class Contents { digits, clusters, points, unknown };
Contents contents_of(const io::TableReader& reader);

/// For `--help`.
std::string describe_columns(Contents contents);

template <class Table>
std::vector<io::Column> columns_of(const Table& table) {
  std::vector<io::Column> columns;
  table.zip([&](const char* name, const auto& values) { columns.emplace_back(name, values); }, table);
  return columns;
}

template <class Table>
void bind_all(io::TableReader& reader, Table& table) {
  reader.bind(schema_of(table));
}

/// Digits whose samples are `charge4` or, as other experiments store them, `adc` in counts above the
/// pedestal.
class DigitColumns {
 public:
  /// Binds the columns, so this must stay where it is.
  explicit DigitColumns(io::TableReader& reader);
  DigitColumns(const DigitColumns&) = delete;
  DigitColumns& operator=(const DigitColumns&) = delete;

  /// Valid until the next call. Throws `RowError` for a sample outside the ADC's range.
  DigitTable<Viewed> of(const io::TableReader::Event& event);

 private:
  Digits digits_;
  std::vector<float> adc_;
};

}  // namespace femto::tpc

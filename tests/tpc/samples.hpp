#pragma once

#include "femto/io/table_reader.hpp"
#include "femto/tpc/tables.hpp"
#include "support/support.hpp"

namespace femto::tpc {

/// Those of the table's columns that a file of tests/data/tpc has.
template <class Table>
Table read_sample(const std::string& name) {
  io::TableReader reader(test::data_file("tpc/" + name));
  Table table;
  Table::zip([&](const char* column, auto& values) { reader.bind_if_present(column, values); }, table);
  reader.read_all();
  return table;
}

}  // namespace femto::tpc

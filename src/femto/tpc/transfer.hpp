#pragma once

// Moves the tables of tables.hpp to and from a device.

#include <string>

#include "femto/compute/table.hpp"
#include "femto/core/error.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// The most digits, clusters or points in a frame, since kernels index with 32 bits.
inline constexpr std::size_t most_digits = (std::size_t{1} << 31) - 1;
inline constexpr std::size_t most_clusters = 400'000'000;

/// Throws `InputError` unless the columns have one length. Those after the first `required` may be empty.
template <class Table>
void check_columns(const Table& table, std::size_t most_rows, int required = 100) {
  table.zip(
      [&](const char* name, const auto& column) {
        if (column.size() != table.size() && (required > 0 || !column.empty()))
          throw InputError("the column " + std::string(name) + " differs in length from the others");
        --required;
      },
      table);
  if (table.size() > most_rows)
    throw InputError("a frame may have " + std::to_string(most_rows) +
                     " rows; divide it by a column 'event'");
}

/// Empty columns are left uninitialised.
template <template <template <class> class> class Table>
compute::Table<Table<OnDevice>> upload(compute::Queue& queue, const Table<Viewed>& table) {
  compute::Table<Table<OnDevice>> copy(queue, table.size());
  table.zip(
      [&](const char*, const auto& from, const auto& to) {
        if (!from.empty()) queue.upload(from, to);
      },
      table, *copy);
  return copy;
}

template <template <template <class> class> class Table>
Table<Owned> download(compute::Queue& queue, const Table<OnDevice>& table) {
  Table<Owned> copy;
  queue.side_by_side([&] {
    table.zip([&](const char*, const auto& from, auto& to) { to = queue.download(from); }, table, copy);
  });
  return copy;
}

template <class T>
std::remove_const_t<T> download_one(compute::Queue& queue, compute::Span<T> values, std::size_t place) {
  return queue.download(values.slice(place, 1))[0];
}

}  // namespace femto::tpc

#include "femto/io/event_loop.hpp"

#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/interrupt.hpp"

namespace femto::io {
namespace {

void note_unused_columns(const TableReader& reader) {
  constexpr std::size_t most_named = 20;
  std::vector<std::string> unused = reader.unused_names();
  if (unused.empty()) return;
  const std::string more =
      unused.size() > most_named ? fmt::format(" and {} more", unused.size() - most_named) : "";
  unused.resize(std::min(unused.size(), most_named));
  reader.progress().note(fmt::format("these columns are not used: {}{}", fmt::join(unused, ", "), more));
}

}  // namespace

void for_each_batch(TableReader& reader, std::size_t rows,
                    const std::function<void(std::span<const TableEvent>)>& work) {
  while (reader.read_events(rows) > 0) {
    if (reader.first_row() == 0) note_unused_columns(reader);
    for (std::span<const TableEvent> rest = reader.events(); !rest.empty();) {
      const auto next_run =
          std::ranges::find_if(rest, [&](const TableEvent& event) { return event.run != rest[0].run; });
      InterruptCheck::poll();
      try {
        work({rest.begin(), next_run});
      } catch (const RowError& error) {
        reader.fail(reader.first_row() + rest[0].begin + error.row(), error.cause());
      }
      rest = {next_run, rest.end()};
    }
  }
}

void for_each_event(TableReader& reader, const std::function<void(const TableEvent&)>& work) {
  constexpr std::size_t rows_to_read = 1 << 20;
  for_each_batch(reader, rows_to_read, [&](std::span<const TableEvent> events) {
    for (const TableEvent& event : events) {
      InterruptCheck::poll();
      try {
        work(event);
      } catch (const RowError& error) {
        throw RowError(event.begin - events[0].begin + error.row(), error.cause());
      }
    }
  });
}

std::vector<std::int64_t> counting(std::size_t first, std::size_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), static_cast<std::int64_t>(first));
  return numbers;
}

void EventWriter::add(const TableEvent& event, const std::vector<Column>& columns) {
  // A write of so many rows gives every thread a block to format.
  constexpr std::size_t large_event = 1 << 15, rows_in_a_write = 1 << 17;
  if (writer_ == nullptr) return;
  const std::size_t rows = columns[0].size();
  if (rows >= large_event && gathered_rows_ > 0) finish();
  if (names_.run) run_.insert(run_.end(), rows, event.run);
  if (names_.event) event_.insert(event_.end(), rows, event.number);
  if (rows >= large_event) return write(columns);
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::visit(
        [&]<class T>(std::span<const T> values) {
          if (i == gathered_.size()) gathered_.emplace_back(columns[i].name, std::vector<T>());
          auto& all = std::get<std::vector<T>>(gathered_[i].second);
          all.insert(all.end(), values.begin(), values.end());
        },
        columns[i].values);
  }
  gathered_rows_ += rows;
  if (gathered_rows_ >= rows_in_a_write) finish();
}

void EventWriter::finish() {
  std::vector<Column> columns;
  for (const auto& column : gathered_)
    std::visit([&](const auto& values) { columns.emplace_back(column.first, values); }, column.second);
  if (!columns.empty()) write(std::move(columns));
}

void EventWriter::write(std::vector<Column> columns) {
  if (names_.event) columns.insert(columns.begin(), {"event", event_});
  if (names_.run) columns.insert(columns.begin(), {"run", run_});
  writer_->write(columns);
  run_.clear();
  event_.clear();
  gathered_.clear();
  gathered_rows_ = 0;
}

}  // namespace femto::io

#pragma once

// The loop over the events of a table, which every command and the Python package share.

#include <algorithm>
#include <functional>
#include <span>

#include "femto/core/thread_pool.hpp"
#include "femto/core/timing.hpp"
#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::io {

using TableEvent = TableReader::Event;

/// Reads the bound columns in batches of whole events, of `rows` rows or a little more, and calls `work` on
/// each. A batch has one run. A `RowError` from `work`, which counts from the batch's first row, gets its
/// place in the file. A note names the columns that are not used.
void for_each_batch(TableReader& reader, std::size_t rows,
                    const std::function<void(std::span<const TableEvent>)>& work);

/// The same for work that takes one event, and counts from that event's first row.
void for_each_event(TableReader& reader, const std::function<void(const TableEvent&)>& work);

/// An event's part of a bound column, or nothing if the table lacks that column.
template <class T>
std::span<const T> rows_of(const std::vector<T>& column, const TableEvent& event) {
  return column.empty() ? std::span<const T>()
                        : std::span(column).subspan(event.begin, event.end - event.begin);
}

/// Numbers within an event as numbers over the whole table, where `before` came earlier. -1 stays.
template <class Range>
std::vector<std::int64_t> running(const Range& numbers, std::size_t before) {
  std::vector<std::int64_t> all(numbers.begin(), numbers.end());
  for (std::int64_t& number : all) number += number < 0 ? 0 : static_cast<std::int64_t>(before);
  return all;
}

/// `first`, `first` + 1, and so on.
std::vector<std::int64_t> counting(std::size_t first, std::size_t count);

/// Makes events 0 to `count` - 1 side by side with `simulator(number)`, and hands them to `take(event, hits)`
/// in order. Returns the seconds spent in making them.
template <class Simulator, class Take>
double simulate_events(const Simulator& simulator, const ThreadPool& threads, std::size_t count,
                       std::size_t for_each_thread, Progress& progress, Take take) {
  double seconds = 0;
  for (std::size_t first = 0; first < count;) {
    progress.update("simulating", static_cast<double>(first) / static_cast<double>(count));
    const Stopwatch watch;
    std::vector<decltype(simulator(0))> batch(std::min(for_each_thread * threads.size(), count - first));
    threads.for_each(batch.size(), [&](std::size_t i) { batch[i] = simulator(first + i); });
    seconds += watch.seconds();
    for (const auto& hits : batch) take(TableEvent{static_cast<std::int64_t>(first++)}, hits);
  }
  return seconds;
}

/// Which of the columns that name an event a table has.
struct EventColumns {
  bool run = false, event = false;

  static EventColumns of(const TableReader& reader) { return {reader.has("run"), reader.has("event")}; }
};

/// Writes events' rows after the columns that name them. Small events are gathered into one write.
class EventWriter {
 public:
  /// The writer may be null.
  EventWriter(TableWriter* writer, EventColumns names) : writer_(writer), names_(names) {}

  bool is_wanted() const { return writer_ != nullptr; }
  /// So that a table without events has its columns too, start with an empty one.
  void add(const TableEvent& event, const std::vector<Column>& columns);
  /// Comes last. The writer is not committed.
  void finish();

 private:
  template <class T>
  using Values = std::vector<T>;

  void write(std::vector<Column> columns);

  TableWriter* writer_;
  EventColumns names_;
  std::vector<std::int64_t> run_, event_;
  std::vector<std::pair<std::string, AnyColumnType<Values>>> gathered_;
  std::size_t gathered_rows_ = 0;
};

}  // namespace femto::io

#pragma once

#include <exception>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/io/event_loop.hpp"

namespace femto::tpc {

/// Works on frames of so many rows each, and hands `take(i, result)` their results in order. `work(i)` has
/// the whole device, and `work(i, queue)` is a task of a GPU's convoy. Returns the sum of the results'
/// `stages`.
template <class Work, class Take>
StageTimes work_on_frames(const Device& device, std::span<const std::size_t> rows, Work work, Take take) {
  StageTimes stages;
  if (device.info().runs_on_host() || rows.size() == 1) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const auto result = work(i);
      stages.add(result.stages);
      take(i, result);
    }
    return stages;
  }
  const Stopwatch watch;
  std::vector<decltype(work(0))> results(rows.size());
  std::vector<std::exception_ptr> errors(
      rows.size());  // so that the first is reported, whichever comes first
  device.for_each_event(rows, [&](compute::Queue& queue, std::size_t i) {
    try {
      results[i] = work(i, queue);
    } catch (const InputError&) {
      errors[i] = std::current_exception();
    }
  });
  const double seconds = watch.seconds();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (errors[i]) std::rethrow_exception(errors[i]);
    stages.add(results[i].stages);
    take(i, results[i]);
  }
  return stages.scaled_to(seconds);
}

/// The same for the events of a table, which `table_of(event)` gives to `work`. A `RowError` counts from its
/// event's first row.
template <class TableOf, class Work, class Take>
StageTimes for_each_frame(io::TableReader& reader, const Device& device, TableOf table_of, Work work,
                          Take take) {
  StageTimes stages;
  io::for_each_batch(reader, device.rows_at_once(1 << 20), [&](std::span<const io::TableEvent> events) {
    const auto in_event = [&](std::size_t i, auto step) {
      try {
        return step();
      } catch (const RowError& error) {
        throw RowError(events[i].begin - events[0].begin + error.row(), error.cause());
      }
    };
    std::vector<decltype(table_of(events[0]))> tables;
    std::vector<std::size_t> rows(events.size());
    for (std::size_t i = 0; i < events.size(); ++i)
      rows[i] = tables.emplace_back(in_event(i, [&] { return table_of(events[i]); })).size();
    stages.add(work_on_frames(
        device, rows,
        [&](std::size_t i, auto&... queue) { return in_event(i, [&] { return work(tables[i], queue...); }); },
        [&](std::size_t i, const auto& result) { take(events[i], result); }));
  });
  return stages;
}

}  // namespace femto::tpc

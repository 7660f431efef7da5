#pragma once

// What the bindings of the calorimeters share.

#include "bindings/tables.hpp"

namespace femto::python {

inline constexpr std::size_t hits_at_once = 1 << 22;

/// Simulates events side by side, and hands them to `take(event, hits)` in order.
template <class Simulator, class Take>
void simulate_events(const Simulator& simulator, const ThreadPool& threads, std::size_t count, Take take) {
  using Hits = decltype(simulator(0));
  take(EventRange{}, Hits{});
  for (std::size_t first = 0; first < count;) {
    std::vector<Hits> batch(std::min<std::size_t>(8 * threads.size(), count - first));
    threads.for_each(batch.size(), [&](std::size_t i) { batch[i] = simulator(first + i); });
    for (Hits& hits : batch) take(EventRange{static_cast<std::int64_t>(first++)}, std::move(hits));
  }
}

}  // namespace femto::python

#pragma once

// The time of a cluster from its hits, or of a shower from its clusters, by CMSSW's rule.
//
// Times have a long tail of late hits, which would pull a plain mean. So the rule finds the window of a fixed
// width that holds the most times, widens it by half on each side, and takes the weighted mean there. The
// constants are CMSSW's.

#include <cmath>

#include "femto/compute/view.hpp"

namespace femto::hgcal {

struct TimedHit {
  float time, weight;  ///< the weight is 1/σ²
};

/// As in CMSSW, these values mean that there is none.
struct MeasuredTime {
  float time = -99, error = -1;
};

#ifdef FEMTO_KERNEL_BUILD
// Shell's sort with Knuth's gaps, which for the usual few hits is an insertion sort.
FEMTO_INLINE void sort_by_time(compute::Span<TimedHit> hits) {
  std::size_t gap = 1;
  while (gap < hits.size() / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (std::size_t i = gap; i < hits.size(); ++i) {
      const TimedHit moved = hits[i];
      std::size_t place = i;
      for (; place >= gap && hits[place - gap].time > moved.time; place -= gap)
        hits[place] = hits[place - gap];
      hits[place] = moved;
    }
  }
}

struct TimeWindow {
  float first = 0, last = 0;
};

// Only a window with more times than the best so far matters, so the search never steps back.
FEMTO_INLINE TimeWindow fullest_window(compute::Span<TimedHit> sorted) {
  constexpr float width = 0.21F;  // ns
  float tolerance = 0.05F;
  TimeWindow best;
  for (std::size_t first = 0, most = 0; first + most < sorted.size(); ++first) {
    std::size_t count = most;
    while (first + count < sorted.size() &&
           sorted[first + count].time - sorted[first].time <= width + tolerance)
      ++count;
    if (count == most) continue;
    most = count;
    best = {sorted[first].time, sorted[first + count - 1].time};
    const float slack = std::fabs(width - (best.last - best.first));
    tolerance = slack < tolerance ? slack : tolerance;
  }
  return best;
}

/// The weighted mean around the window that holds the most times, which docs/hgcal.md defines. It sorts the
/// hits.
FEMTO_INLINE MeasuredTime mean_time(compute::Span<TimedHit> hits) {
  constexpr std::size_t least_hits = 3;
  if (hits.size() < least_hits) return {};
  sort_by_time(hits);
  const TimeWindow window = fullest_window(hits);
  const float margin = 0.5F * (window.last - window.first);
  float weight = 0, sum = 0;
  for (const TimedHit& hit : hits) {
    if (hit.time <= window.first - margin || hit.time >= window.last + margin) continue;
    weight += hit.weight;
    sum += hit.weight * hit.time;
  }
  if (weight == 0) return {};  // the window's times are all the same
  return {sum / weight, 1 / std::sqrt(weight)};
}
#endif

}  // namespace femto::hgcal

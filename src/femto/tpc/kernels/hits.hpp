#pragma once

// Turns clusters or points into hits, and sorts those into a grid.
//
// A hit is a cluster as a point in space, with its errors: y comes from the pad, w (see tpc/track_state.hpp)
// from the time, and x from the row.

#include "femto/tpc/device_tables.hpp"

namespace femto::tpc {

/// Where a kernel that makes hits leaves them.
struct NewHits {
  Span<Hit> hits;
  Span<std::int32_t> w_range;  ///< lowered to the least w and raised to the greatest, in whole cm
  Span<std::uint32_t> first_bad;
};

struct ClustersToHits {
  ConditionsView conditions;
  ClusterTable<OnDevice> clusters;
  float latest_bin;  ///< a later cluster is bad
  NewHits out;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct PointsToHits {
  /// How far a point may lie outside its row, its sector and the drift volume.
  static constexpr float slack = 25;

  ConditionsView conditions;
  PointTable<OnDevice> points;
  bool continuous;
  NewHits out;
  FEMTO_DEVICE void operator()(compute::Item point) const;
};

/// In continuous readout a hit's z is not known yet, so this takes that of a typical track.
struct UndistortHits {
  ConditionsView conditions;
  bool continuous;
  Span<const Hit> measured;
  Span<Hit> corrected;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct CountInBins {
  GridShape shape;
  Span<const Hit> hits;
  Span<std::uint32_t> counts;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

/// Replaces the number of hits before each bin by the first cell of its line.
struct JoinBins {
  GridShape shape;
  Span<std::uint32_t> values;
  FEMTO_DEVICE void operator()(compute::Item bin) const;
};

struct KeyByCell {
  GridShape shape;
  Span<const float> row_x;
  Span<const std::uint32_t> first_cell;
  Span<const Hit> hits;
  Span<std::uint32_t> keys, source, cell_counts;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct ArrangeHits {
  Span<const Hit> hits;
  Span<const std::uint32_t> source;
  Span<Measurement> measurements;
  Span<HitDetail> details;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::tpc

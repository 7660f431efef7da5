#pragma once

// Turns clusters or points into hits, and sorts those into a grid.

#include "femto/tpc/kernels/track_state.hpp"

namespace femto::tpc {

/// What a search reads. The variances are those of a track at right angles to the row.
struct alignas(16) Spot {
  float y, w, variance_y, variance_w;
};

/// The rest of a hit, as floats so that lanes can gather them.
struct alignas(16) HitDetail {
  float x;
  float charge;  ///< 0 if it is of no use for dE/dx, and negative if it shares cells with another cluster
  float sector, row;
};

struct Hit {
  Spot spot;
  HitDetail detail;
};

/// Where a kernel that makes hits leaves them.
struct NewHits {
  Span<Hit> hits;
  Span<std::int32_t> w_range;  ///< lowered to the least w and raised to the greatest, in whole cm
  Span<std::uint32_t> first_bad;
};

struct ClustersToHits {
  ConditionsView conditions;
  ClusterTable<OnDevice> clusters;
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

/// A sector's w is cut into bins, and consecutive bins are joined into lines of about equally many hits. A
/// line has `columns` cells for each row. So the cells number about twice the hits, however those are spread
/// in time, and a track's next hit is close in memory to its last.
struct GridShape {
  static constexpr int columns = 16;
  static constexpr float bin_cm = 4;

  float first_w;
  std::int32_t bins;  ///< in each sector
  std::int32_t rows;
  float tan_half_sector;

  FEMTO_INLINE std::uint32_t hits_per_line() const { return rows * columns / 2; }
  FEMTO_INLINE std::size_t lines(std::size_t hits, int sectors) const {
    return hits / hits_per_line() + sectors;
  }
};

struct HitGrid {
  GridShape shape;
  Span<const std::int32_t> first_cell;  ///< of the line of each sector and bin
  Span<const std::int32_t> cell_start;  ///< for each cell and one more
  Span<Spot> spots;
  Span<HitDetail> details;
  Span<const std::int32_t> bin_hits;  ///< for each sector and bin
  bool has_clusters;                  ///< rather than points, of whose charges nothing is known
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
  Span<Spot> spots;
  Span<HitDetail> details;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::tpc

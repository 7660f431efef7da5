#pragma once

// The tables that pass between the tracker's stages.

#include "femto/tpc/track_state.hpp"

namespace femto::tpc {

/// What a search reads. The variances are those of a track at right angles to the row.
struct alignas(16) Measurement {
  float y, w, variance_y, variance_w;
};

/// The rest of a hit, as floats so that lanes can gather them.
struct alignas(16) HitDetail {
  float x;
  float charge;  ///< 0 if it is of no use for dE/dx, and negative if it shares cells with another cluster
  float sector, row;
};

struct Hit {
  Measurement measurement;
  HitDetail detail;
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
  Span<Measurement> measurements;
  Span<HitDetail> details;
  Span<const std::int32_t> bin_hits;  ///< for each sector and bin
  bool has_clusters;                  ///< rather than points, of whose charges nothing is known
};

/// The rows that a candidate may visit; a change of sector takes a step as well.
FEMTO_INLINE int most_steps(int rows) { return rows + 24; }

/// What is to be fitted: `count` hits of a list from `first` on, which run outwards.
struct Legs {
  Span<std::int32_t> first, count;
  Span<float> electrode_w;  ///< where the leg crosses the central electrode; `no_electrode` if it does not
  void visit(auto column) { column(first), column(count), column(electrode_w); }
};
inline constexpr float no_electrode = -1e6F;

struct Fits {
  static constexpr int flags_per_word = 16;

  StateColumns inner, outer;  ///< both point outwards, with w as on the side of the first hit
  Span<float> chi2, dedx;
  Span<std::uint32_t> accepted;       ///< the number of hits; 0 if the fit failed
  Columns<std::int32_t> is_accepted;  ///< a bit for each hit
  void visit(auto column) {
    column(inner.values), column(outer.values), column(chi2), column(dedx), column(accepted),
        column(is_accepted);
  }

  static Fits shaped_for(int rows) {
    return {.is_accepted = Columns<std::int32_t>::of(compute::divide_up(most_steps(rows), flags_per_word))};
  }
};

struct Chains {
  Legs fitted;                       ///< the first leg that runs outwards
  Span<std::uint32_t> fitted_piece;  ///< the first of that leg
  Span<std::uint32_t> first_hit, hits, legs;
  Span<float> least_offset, most_offset;  ///< that keep all hits in the drift volume
  Span<float> electrode_w;
  void visit(auto column) {
    fitted.visit(column);
    column(fitted_piece), column(first_hit), column(hits), column(legs), column(least_offset),
        column(most_offset), column(electrode_w);
  }
};

struct ChainHits {
  Span<std::int32_t> hit;
  Span<std::uint16_t> leg;
  void visit(auto column) { column(hit), column(leg); }
};

}  // namespace femto::tpc

#pragma once

#include "femto/clue/kernels/views.hpp"
#include "femto/hgcal/kernels/conditions.hpp"
#include "femto/hgcal/kernels/timing.hpp"

namespace femto::hgcal {

/// As `RawHits`.
struct RawColumns {
  Span<const std::uint32_t> detid;
  Span<const std::uint8_t> tdc;
  Span<const std::uint16_t> counts;
  Span<const std::int32_t> toa;
  Span<const float> energy, time, x, y, z;

  /// Hits with positions of their own may lie behind the geometry's last layer.
  FEMTO_INLINE int layers(const ConditionsView& conditions) const {
    return z.empty() ? static_cast<int>(conditions.layers.size())
                     : conditions.em_layers + most_section_layers;
  }
};

/// A row for each raw hit.
struct CalibratedColumns {
  Span<float> x, y, energy;
  Span<float> sigma;  ///< as the seed test takes it
  Span<float> time;
  Span<float> time_weight;  ///< 1/σ², or 0 for a hit whose time is no part of its cluster's
  Span<std::uint32_t> is_selected;
  void visit(auto column) {
    column(x), column(y), column(energy), column(sigma), column(time), column(time_weight),
        column(is_selected);
  }
};

/// A row for each hit that passes the noise cut.
struct SelectedColumns {
  Columns<float> position = Columns<float>::of(2);  ///< x and y, or η and φ
  Span<float> energy, sigma;
  Span<std::uint32_t> detid, set;
  void visit(auto column) { column(position), column(energy), column(sigma), column(detid), column(set); }
};

struct ClusterColumns {
  Span<std::uint32_t> seed;  ///< among the raw hits
  Span<std::uint32_t> hits;
  Span<float> energy, x, y, time, time_error, radius;
  void visit(auto column) {
    column(seed), column(hits), column(energy), column(x), column(y), column(time), column(time_error),
        column(radius);
  }
};

/// Nearly every look-up misses the cache. On their own, many of them overlap.
struct FetchChannels {
  Span<const Channel> channels;
  Span<const std::uint32_t> index;
  Span<Channel> fetched;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

struct Calibrate {
  ConditionsView conditions;
  RawColumns raw;
  Span<const std::uint32_t> index;
  Span<const Channel> fetched;
  float noise_cut;
  CalibratedColumns hits;
  Span<std::uint32_t>
      unknown_from_end;  ///< zero before; then how far from the end the first unknown DetId is
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

/// The same for hits that have energies.
struct TakeCalibrated {
  ConditionsView conditions;
  RawColumns given;
  Span<const std::uint32_t> index;
  Span<const Channel> fetched;
  float noise_cut;
  CalibratedColumns hits;
  Span<std::uint32_t> unknown_from_end;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

struct SelectHits {
  ConditionsView conditions;
  RawColumns raw;
  CalibratedColumns hits;
  Span<const std::uint32_t> rows;
  std::int32_t first_plane;
  SelectedColumns selected;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

struct SumQuadrantDensity {
  clue::CellIndex index;
  clue::Space<float> space;
  Span<const float> energy;
  float radius;
  Span<float> density;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

/// Sort keys that put each cluster's hits together, and outliers last.
struct KeyByCluster {
  Span<const std::int32_t> cluster;
  Span<const std::uint32_t> rows;
  std::uint32_t clusters;
  Span<std::uint32_t> keys;
  Span<std::uint32_t> members;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

/// An item for each key and one more.
struct FindClusterStarts {
  Span<const std::uint32_t> sorted_keys;
  Span<std::uint32_t> start;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct MeasureClusters {
  CalibratedColumns hits;
  Span<const std::uint32_t> rows;
  Span<const std::uint32_t> seeds;
  Span<const std::uint32_t> start;
  Span<const std::uint32_t> members;
  bool log_weights;
  double log_weight_offset;
  double position_radius;
  ClusterColumns clusters;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct MeasureRadii {
  CalibratedColumns hits;
  Span<const std::uint32_t> start, members;
  bool are_tiles;
  Span<float> radius;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct TimeClusters {
  CalibratedColumns hits;
  Span<const std::uint32_t> start;
  Span<const std::uint32_t> members;
  Span<TimedHit> room;  ///< as long as `members`
  ClusterColumns clusters;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

}  // namespace femto::hgcal

#pragma once

// From HGCAL's raw samples to layer clusters, by the rules and with the constants of CMSSW. A hit is
// calibrated, and dropped if it lies within the noise. CLUE (see clue/kernels/search.hpp) then clusters each
// layer alone: silicon in x and y, and scintillator in η and φ. The last kernels measure each cluster's
// energy, position and time.

#include "femto/clue/device_tables.hpp"
#include "femto/hgcal/device_tables.hpp"
#include "femto/hgcal/kernels/conditions.hpp"
#include "femto/hgcal/kernels/timing.hpp"

namespace femto::hgcal {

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

/// CMSSW's "2x2" density for scintillator: a tile's energy, plus half that of the fullest of the four
/// quadrants around it.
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

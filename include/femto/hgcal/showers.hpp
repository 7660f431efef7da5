#pragma once

#include <array>
#include <span>
#include <vector>

#include "femto/compute/algorithm_shape.hpp"
#include "femto/core/timing.hpp"
#include "femto/hgcal/constants.hpp"
#include "femto/hgcal/event.hpp"
#include "femto/hgcal/shower_table.hpp"

namespace femto::hgcal {

/// The defaults are those of CMSSW's CLUE3DHigh.
struct ShowerConfig {
  /// For a cluster in CE-E, in CE-H's silicon and in the tiles.
  using ByRegion = std::array<double, 3>;

  ByRegion density_radius{1.8, 1.8, 0};    ///< cm; 0 for the cluster's own radius
  ByRegion seeding_distance{1.8, 1.8, 0};  ///< likewise
  ByRegion outlier_distance{3.6, 3.6, 3.6};
  ByRegion neighbour_weight{0.2, 0.2, 0.2};
  ByRegion min_density{0.6, 0.6, 0.6};       ///< GeV
  ByRegion min_own_share{0.15, 0.15, 0.15};  ///< of a seed's density
  ByRegion layer_reach{3, 3, 3};
  ByRegion min_hits{2, 2, 1};
  ByRegion min_clusters{2, 2, 2};  ///< of a shower, by the region of its seed
  bool own_layer_in_density = false, own_layer_in_links = false;

  /// Throws `InputError` unless every setting is in its range.
  void check() const;
};

/// Views of one event's layer clusters, in any order. The last five may be empty: then every cluster has
/// enough hits, is in silicon, or has no time.
struct LayerClusters {
  std::span<const std::int32_t> plane;
  std::span<const float> energy, x, y, z;
  std::span<const std::uint32_t> hits;
  std::span<const std::uint8_t> tile;
  std::span<const float> radius, time, time_error;
};

LayerClusters view(const Clusters& clusters);

template <class T>
using HostColumn = std::vector<T>;
using Showers = ShowerTable<HostColumn>;

/// A row for each layer cluster. One with too few hits has a density of 0.
struct ShowerLabels {
  std::vector<std::int32_t> shower, nearest_higher;  ///< -1 for none
  std::vector<float> density;
  std::vector<std::uint8_t> is_seed;
};

struct ShowerEvent {
  Showers showers;
  ShowerLabels labels;
};

struct FoundShowers {
  std::vector<ShowerEvent> events;
  StageTimes stages;
};

/// Joins layer clusters into three-dimensional showers with CLUE3D, as docs/hgcal-showers.md defines.
class ShowerFinder : public compute::Configured<ShowerConfig> {
 public:
  /// Throws `InputError` for a setting outside its range.
  explicit ShowerFinder(Device device, const ShowerConfig& config = {});

  /// Works on all the events at once. The constants tell where the planes of +z and the layers of CE-H start.
  /// Throws `RowError` for a cluster that cannot be, with its row counted through all the events.
  FoundShowers operator()(const Constants& constants, std::span<const LayerClusters> events) const;
};
static_assert(compute::Algorithm<ShowerFinder, ShowerConfig, Constants, std::span<const LayerClusters>>);

}  // namespace femto::hgcal

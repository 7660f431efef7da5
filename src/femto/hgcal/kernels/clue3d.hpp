#pragma once

// CLUE3D: densities and links between the layer clusters of nearby layers, and the showers that the links
// form.
//
// It is CLUE (arXiv:2001.09761) with layer clusters as its points, and follows CMSSW's
// `PatternRecognitionbyCLUE3D`. Showers point to the origin, so another layer's cluster is first projected
// along that line onto one's own layer, and the distance is measured there. A seed must also hold a share of
// its own density. docs/hgcal-showers.md has the rules.

#include "femto/compute/view.hpp"
#include "femto/hgcal/detid.hpp"

namespace femto::hgcal {

using compute::Span;

/// As `LayerClusters`.
struct LayerClusterColumns {
  Span<const std::int32_t> plane;
  Span<const float> energy, x, y, z;
  Span<const std::uint32_t> hits;
  Span<const std::uint8_t> tile;
  Span<const float> radius, time, time_error;
  std::int32_t layers, em_layers;

#ifdef FEMTO_KERNEL_BUILD
  /// From 0 in its endcap.
  FEMTO_INLINE int layer(std::size_t row) const { return plane[row] - (z[row] > 0 ? layers : 0); }
  /// As in `ShowerConfig::ByRegion`.
  FEMTO_INLINE int region(std::size_t row) const {
    return !tile.empty() && tile[row] != 0 ? 2 : layer(row) < em_layers ? 0 : 1;
  }
#endif
};

/// `ShowerConfig` for one region.
struct RegionRules {
  float density_radius2, seeding_distance, outlier_distance, neighbour_weight, min_density, min_own_share;
  std::int32_t layer_reach;
  std::uint32_t min_hits, min_clusters;
};

/// The bins in η and φ are part of CLUE3D's definition. The layers are only grouped, so that a cluster's
/// neighbours lie in a few runs of consecutive bins: with a bin for each layer there would be three times as
/// many runs, nearly all empty.
struct ShowerGrid {
  static constexpr int eta_bins = 34, phi_bins = 126, layers_in_block = 8,
                       most_layers = 72;  // with a gap between the endcaps
  static constexpr int blocks = 2 * most_layers / layers_in_block, bins = blocks * eta_bins * phi_bins;

  /// `level` counts layers through both endcaps, with `most_layers` for each.
  FEMTO_INLINE static int bin(int level, int eta, int phi) {
    return (level / layers_in_block * eta_bins + eta) * phi_bins + phi;
  }
};

struct ShowerRules {
  RegionRules regions[3];
  bool own_layer_in_density, own_layer_in_links;
  float eta_edges[ShowerGrid::eta_bins];  ///< |z|/r at the lower edge of each bin
};

/// By row.
struct ShowerLinks {
  enum Role : std::uint8_t { unused, follower, seed };

  Span<float> density;
  Span<std::int32_t> nearest_higher;
  Span<std::uint8_t> role;   ///< an outlier is unused
  Span<std::int32_t> label;  ///< first the seed's row and then the shower; -1 for none
  void visit(auto column) { column(density), column(nearest_higher), column(role), column(label); }
};

/// Marks those with enough hits, and leaves the links of all as for one without.
struct SelectClusters {
  LayerClusterColumns clusters;
  ShowerRules rules;
  ShowerLinks links;
  Span<std::uint32_t> takes_part;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// An item for each of `rows`.
struct BinClusters {
  LayerClusterColumns clusters;
  ShowerRules rules;
  Span<const std::uint32_t> rows;
  Span<float> phi;  ///< by row
  Span<std::uint32_t> keys, rows_to_sort;
  Span<std::uint32_t> bin_counts;  ///< zero before
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// In the order of the bins. Whole numbers are floats here, so that lanes can compare them.
struct ProjectedColumns {
  Span<float> r_over_z, abs_z, phi, energy, level, phi_bin, row;
  Span<float> turn;  ///< CMSSW's order of visiting, by layer, η bin and φ bin
  Span<float> layer_reach, radius2, neighbour_weight;
  Span<float> density, distance2;
  Span<std::int32_t> nearest_higher;  ///< a place in this order, or -1
  void visit(auto column) {
    column(r_over_z), column(abs_z), column(phi), column(energy), column(level), column(phi_bin), column(row),
        column(turn);
    column(layer_reach), column(radius2), column(neighbour_weight), column(density), column(distance2),
        column(nearest_higher);
  }
};

struct BinnedClusters : ProjectedColumns {
  Span<const std::uint32_t> key, source, bin_start;
};

struct ProjectClusters {
  LayerClusterColumns clusters;
  ShowerRules rules;
  Span<const float> phi;
  BinnedClusters binned;
  FEMTO_DEVICE void operator()(compute::Item place) const;
};

struct SumShowerDensity {
  ShowerRules rules;
  BinnedClusters binned;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

struct LinkClusters {
  ShowerRules rules;
  BinnedClusters binned;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

struct ClassifyClusters {
  LayerClusterColumns clusters;
  ShowerRules rules;
  BinnedClusters binned;
  ShowerLinks links;
  FEMTO_DEVICE void operator()(compute::Item place) const;
};

/// This and the next have an item for each of `rows`.
struct FollowToSeeds {
  Span<const std::uint32_t> rows;
  ShowerLinks links;
  Span<std::uint32_t> followers;  ///< of each seed, with itself; zero before
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// Keys that sort the clusters by their seeds' levels and rows, and those of no shower last.
struct KeyByShower {
  LayerClusterColumns clusters;
  ShowerRules rules;
  Span<const std::uint32_t> rows;
  ShowerLinks links;
  Span<const std::uint32_t> followers;
  std::int32_t row_bits;
  Span<std::uint32_t> keys;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct MarkShowerStarts {
  ShowerLinks links;
  Span<const std::uint32_t> sorted_keys, members;
  Span<std::uint32_t> is_start;
  FEMTO_DEVICE void operator()(compute::Item place) const;
};

}  // namespace femto::hgcal

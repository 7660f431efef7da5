#pragma once

// The tables that pass between the stages. Hits and clusters are numbered through a whole batch of events.

#include "femto/compute/view.hpp"

namespace femto::pflow {

using compute::Columns;
using compute::Span;

inline constexpr std::size_t edge_count = 4;
inline constexpr std::size_t neighbour_count = 8;

/// Keeps η and φ finite for a point on the beam axis.
inline constexpr double least_radius_squared = 1e-12;

/// What the stages look up for a channel, in one piece because they do so in no order.
struct Site {
  double x, y, z;
  float eta, phi;
  float depth;
  float threshold;
};

struct ChannelRules {
  float threshold;  ///< infinite for a bad channel
  float seed_threshold;
  std::int32_t neighbours[neighbour_count];
};

/// Slices of the calorimeter's range of depths: one for each depth, unless there are too many.
struct DepthLayers {
  static constexpr int most = 64;
  double first, per_depth;
  int count;
};

struct CalorimeterView {
  Span<const Site> site;
  Span<const ChannelRules> rules;
  DepthLayers layers;
  std::size_t edges;  ///< the neighbours that a seed is compared with
};

struct HitColumns {
  Span<std::uint32_t> event;
  Span<std::uint32_t> channel;
  Span<float> energy;
  void visit(auto column) { column(event), column(channel), column(energy); }
};

/// A topological cluster's part of `member`: its seeds, then its other hits, each in order of their rows.
struct Extent {
  std::uint32_t begin, seeds_end, end;

  FEMTO_INLINE std::uint32_t seeds() const { return seeds_end - begin; }
  FEMTO_INLINE std::uint32_t others() const { return end - seeds_end; }
};

/// A row for each hit. One below its threshold has no neighbours and is no seed.
struct TopologyColumns {
  Columns<std::int32_t> neighbour;  ///< hits, or -1; the edges come first
  Span<std::uint32_t> is_seed;
  Span<std::uint32_t> topo;        ///< the first hit of the topological cluster
  Span<std::uint32_t> member;      ///< the hits, sorted by `topo`
  Span<std::uint32_t> place;       ///< the hit's index in `member`
  Span<std::uint32_t> cluster_of;  ///< set for seeds only
  Span<Extent> extent;             ///< set for the first hit of a topological cluster with seeds
  void visit(auto column) {
    column(neighbour), column(is_seed), column(topo), column(member), column(place), column(cluster_of);
    column(extent);
  }
};

/// Everything known before the energy is shared.
struct SeededHits {
  CalorimeterView calorimeter;
  HitColumns hits;
  TopologyColumns topology;
  Span<const std::uint32_t> seed;  ///< each cluster's, ascending

#ifdef FEMTO_KERNEL_BUILD
  FEMTO_INLINE const Site& site(std::size_t hit) const { return calorimeter.site[hits.channel[hit]]; }
  FEMTO_INLINE Extent extent_around(std::size_t hit) const { return topology.extent[topology.topo[hit]]; }
#endif
};

/// A cluster as its last round found it, which fixes that round's fractions. The shift is from the seed, in
/// scaled lengths.
struct Shower {
  double amplitude, shift_x, shift_y, shift_z;
};

struct ShowerColumns {
  Span<Shower> shower;
  Span<std::uint32_t> rounds;
  Span<std::uint32_t> entries;
  void visit(auto column) { column(shower), column(rounds), column(entries); }
};

/// Cluster c has the entries from `first[c]` to `first[c + 1]`, in order of their hits.
struct FractionView {
  Span<const std::uint32_t> first;
  Span<std::uint32_t> hit;
  Span<float> fraction;
};

/// Log-weighted sums of the distance from a cluster's seed, in x, y, z and depth.
struct Moments {
  double weight, x, y, z, depth;
};

struct ClusterColumns {
  Span<std::uint32_t> event, topo;
  Span<float> energy, x, y, z;
  Span<double> depth;
  Span<float> eta, phi, eta_width, phi_width;
  Span<Moments> moments;  ///< over all its entries
  void visit(auto column) {
    column(event), column(topo), column(energy), column(x), column(y), column(z), column(depth);
    column(eta), column(phi), column(eta_width), column(phi_width), column(moments);
  }
};

struct MergedColumns {
  Span<std::uint32_t> seed, parts;
  Span<float> energy, x, y, z, depth;
  void visit(auto column) {
    column(seed), column(parts), column(energy), column(x), column(y), column(z), column(depth);
  }
};

}  // namespace femto::pflow

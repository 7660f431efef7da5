#pragma once

// Joining depths. Each event's clusters are binned in layers of depth, η strips and φ sectors, and each layer
// knows its largest widths. So a cluster looks for its parent only in the cells that can hold one, and no
// further than the nearest layer that does.
//
// The rule and its constants are CMSSW's. A cluster may link to a shallower one if they agree in η and in φ
// within two standard deviations of their widths. Each tree of such links becomes one cluster.

#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

struct LinkGrid {
  // The outer strips reach to infinity.
  static constexpr int strips = 12;
  static constexpr int sectors = 8;
  static constexpr double strip_width = 0.5;
  static constexpr std::size_t cells_in_layer = std::size_t{strips} * sectors;

  DepthLayers layers;
  Span<std::uint32_t> cell;   ///< of each cluster
  Span<std::uint32_t> rank;   ///< within its cell; it differs from run to run, and no result depends on it
  Span<std::uint32_t> first;  ///< for each cell and one more: zeros, then counts, then their scan
  Span<std::uint32_t> widest_eta, widest_phi;  ///< the bits of a float for each layer; zeros at first
};

/// What the search reads of a cluster, in the order of the cells.
struct LinkCandidate {
  double depth;
  float eta, phi, eta_variance, phi_variance, energy;
  std::uint32_t cluster;
};

struct CountInCells {
  ClusterColumns clusters;
  LinkGrid grid;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct FillCells {
  ClusterColumns clusters;
  LinkGrid grid;
  Span<LinkCandidate> candidates;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// Runs in the order of the cells, so that neighbouring threads read the same candidates.
struct ChooseParents {
  LinkGrid grid;
  Span<const LinkCandidate> candidates;
  Span<std::int32_t> parent;
  FEMTO_DEVICE void operator()(compute::Item candidate) const;
};

/// Each tree's root collects its strongest seed: the highest energy, and then the first. `strongest` starts
/// as zeros.
struct ElectLeaders {
  SeededHits input;
  Span<const std::int32_t> parent;
  Span<std::uint32_t> root;
  Span<std::uint64_t> strongest;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct FollowLeaders {
  Span<const std::uint32_t> root;
  Span<const std::uint64_t> strongest;
  Span<std::uint32_t> leader;
  Span<std::uint32_t> is_leader;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct FindFirstParts {
  Span<const std::uint32_t> sorted_leader;
  Span<std::uint32_t> first_part;
  FEMTO_DEVICE void operator()(compute::Item place) const;
};

}  // namespace femto::pflow

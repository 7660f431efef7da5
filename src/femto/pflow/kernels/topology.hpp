#pragma once

// The first steps of CMS's particle-flow clustering (CMS Collaboration, arXiv:1706.04965). A hit is a seed if
// it passes the seed threshold and no neighbour that shares an edge with it has more energy. A topological
// cluster is a connected set of hits above their thresholds, joined by edges or corners; components.hpp finds
// those. Each seed then becomes a cluster, and shares the energy of its topological cluster with the other
// seeds there (mixture.hpp).

#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

/// Enters each hit that passes its threshold, plus one, in a zeroed table of events × (1 + channels). An
/// event's first slot stays empty, and stands for channel -1. Notes the neighbouring channels, and which
/// hits pass the seed threshold.
struct PlaceHits {
  CalorimeterView calorimeter;
  HitColumns hits;
  Span<std::int32_t> hit_in_channel;
  TopologyColumns topology;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

/// Turns the neighbouring channels into hits, and keeps the seeds that no edge neighbour exceeds.
struct FindNeighboursAndSeeds {
  std::size_t slots;  ///< for each event
  std::size_t edges;
  HitColumns hits;
  Span<const std::int32_t> hit_in_channel;
  TopologyColumns topology;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

/// The key is twice `topo`, plus one unless the hit is a seed.
struct KeyByTopo {
  TopologyColumns topology;
  Span<std::uint32_t> key;
  FEMTO_DEVICE void operator()(compute::Item hit) const;
};

struct FindExtents {
  Span<const std::uint32_t> sorted_key;
  TopologyColumns topology;
  FEMTO_DEVICE void operator()(compute::Item place) const;
};

}  // namespace femto::pflow

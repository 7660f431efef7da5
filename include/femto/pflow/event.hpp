#pragma once

// A hit is named by its row within its event, and a cluster by its seed. Units are cm and GeV.

#include <cstdint>
#include <span>
#include <vector>

namespace femto::pflow {

/// Views of one event's hits, in any order.
struct Hits {
  std::span<const std::uint32_t> channel;  ///< indices in the `ChannelMap`
  std::span<const float> energy;
};

/// Those within one depth, in the order of their seeds.
struct Clusters {
  std::vector<std::uint32_t> seed;
  std::vector<std::uint32_t> topo;  ///< the first hit of the topological cluster
  std::vector<std::uint32_t> iterations;
  std::vector<std::uint32_t> hits;  ///< the number of its fractions
  std::vector<float> energy, x, y, z;
  std::vector<std::int32_t> parent;   ///< the shallower cluster that it links to, or -1
  std::vector<std::uint32_t> merged;  ///< the joined cluster that it is part of

  bool operator==(const Clusters&) const = default;
};

/// By cluster, then by hit.
struct Fractions {
  std::vector<std::uint32_t> seed, hit;
  std::vector<float> fraction;

  bool operator==(const Fractions&) const = default;
};

/// After joining depths, in the order of their seeds.
struct MergedClusters {
  std::vector<std::uint32_t> seed, parts;
  std::vector<float> energy, x, y, z, depth;

  bool operator==(const MergedClusters&) const = default;
};

struct Event {
  Clusters clusters;
  Fractions fractions;  ///< only on request
  MergedClusters merged;

  bool operator==(const Event&) const = default;
};

}  // namespace femto::pflow

#pragma once

// The clustering's stages on device memory, for a batch of events. Between them only counts cross to the
// host.

#include "femto/compute/constants.hpp"
#include "femto/compute/table.hpp"
#include "femto/pflow/channel_map.hpp"
#include "femto/pflow/config.hpp"
#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

using compute::Buffer;
using compute::Queue;
using compute::Table;

/// A channel map on a device.
class Calorimeter {
 public:
  /// Waits for the queue, so that any other may then use it.
  Calorimeter(Queue& queue, const ChannelMap& map);
  const CalorimeterView& view() const { return view_; }

 private:
  compute::Constants memory_;
  CalorimeterView view_;
};

/// Labels each node with the smallest of its component. Each of up to 32 columns of `neighbour` has a node
/// or -1 for each node, and links must go both ways.
void label_components(Queue& queue, Columns<const std::int32_t> neighbour, Span<std::uint32_t> label);

struct Topology {
  Table<TopologyColumns> table;
  Buffer<std::uint32_t> seeds;
  SeededHits view;
};

/// Thresholds, seeds and topological clusters. The hits' channels must exist, and differ within an event.
Topology find_topology(Queue& queue, const CalorimeterView& calorimeter, const HitColumns& hits,
                       std::size_t events);

struct SharedEnergy {
  Table<ShowerColumns> showers;
  std::vector<std::uint32_t> entries;  ///< for each cluster, on the host
  Buffer<std::uint32_t> first, hit;
  Buffer<float> fraction;

  FractionView view() const { return {first, hit, fraction}; }
};

/// Throws `RowError` for a topological cluster beyond the limit of docs/limits.md.
SharedEnergy share_energy(Queue& queue, const Config& config, const SeededHits& input);

Table<ClusterColumns> measure_clusters(Queue& queue, const Config& config, const SeededHits& input,
                                       const FractionView& fractions);

struct JoinedDepths {
  Buffer<std::int32_t> parent;   ///< a cluster, or -1
  Buffer<std::uint32_t> leader;  ///< the cluster whose seed names the joined one
  Table<MergedColumns> merged;
};

JoinedDepths join_depths(Queue& queue, const SeededHits& input, const ClusterColumns& clusters,
                         std::size_t events);

}  // namespace femto::pflow

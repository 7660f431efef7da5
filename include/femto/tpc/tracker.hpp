#pragma once

#include <optional>

#include "femto/compute/algorithm_shape.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/timing.hpp"
#include "femto/tpc/conditions.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

struct TrackerConfig {
  std::optional<int> min_clusters;        ///< of a track; by default 10, or 60% of the rows if that is less
  std::optional<int> min_stiff_clusters;  ///< of a track that does not curl up; by default 18, or that share
  bool merge = true;  ///< joins pieces over gaps, across the central electrode and into loopers

  /// Throws `InputError` for a setting outside its range.
  void check() const;
  /// The two limits in a chamber of so many rows.
  int least_clusters(int rows) const;
  int least_stiff_clusters(int rows) const;
};

struct FoundTracks {
  Tracks tracks;  ///< by the time of their first clusters
  TrackClusters clusters;
  std::vector<std::int32_t> labels;  ///< for each input row, its track or -1
  StageTimes stages;
};

struct DeviceTracks {
  compute::Table<TrackTable<OnDevice>> tracks;
  compute::Table<TrackClusterTable<OnDevice>> clusters;
  compute::Buffer<std::int32_t> labels;
};

/// Finds and fits the tracks of a frame or a triggered event, as docs/tpc-tracking.md describes. The
/// conditions must be on the tracker's device. Each call throws `RowError` for a row that is outside the
/// geometry.
class Tracker : public compute::Configured<TrackerConfig> {
 public:
  explicit Tracker(Device device, const TrackerConfig& config = {});

  /// These use the whole device, so calls from several threads take turns.
  FoundTracks operator()(const Conditions& conditions, const ClusterTable<Viewed>& clusters) const;
  /// In continuous readout z is what it would be for a collision at time 0, and `sector` must give the side.
  FoundTracks operator()(const Conditions& conditions, const PointTable<Viewed>& points) const;

  /// The same on a queue of the caller's, as `Device::for_each_event` hands out for many small events.
  FoundTracks operator()(compute::Queue& queue, const Conditions& conditions,
                         const ClusterTable<Viewed>& clusters) const;
  FoundTracks operator()(compute::Queue& queue, const Conditions& conditions,
                         const PointTable<Viewed>& points) const;

  /// From device memory to device memory.
  DeviceTracks operator()(compute::Queue& queue, const Conditions& conditions,
                          const ClusterTable<OnDevice>& clusters, StageTimes& stages) const;

 private:
  compute::SharedQueue queue_;
};
static_assert(compute::Algorithm<Tracker, TrackerConfig, Conditions, ClusterTable<Viewed>>);

}  // namespace femto::tpc

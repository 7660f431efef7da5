#pragma once

#include "femto/compute/algorithm_shape.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/timing.hpp"
#include "femto/tpc/conditions.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

struct ClusterFinderConfig {
  bool find_noisy_pads = true;  ///< besides those that the calibration lists
};

struct FoundClusters {
  Clusters clusters;                      ///< by sector and row, and then by each later column in turn
  std::vector<std::uint32_t> peak_digit;  ///< for each cluster, its peak's row in the input
  StageTimes stages;
};

struct DeviceClusters {
  compute::Table<ClusterTable<OnDevice>> clusters;
  compute::Buffer<std::uint32_t> peak_digit;
};

/// Turns the digits of a frame into clusters, by O2's rules.
class ClusterFinder : public compute::Configured<ClusterFinderConfig> {
 public:
  explicit ClusterFinder(Device device, const ClusterFinderConfig& config = {})
      : Configured(std::move(device), config) {}

  /// The conditions must be on the same device. Throws `RowError` for a digit that is outside the geometry
  /// or is there twice.
  FoundClusters operator()(const Conditions& conditions, const DigitTable<Viewed>& digits) const;

  /// The same on a queue of the caller's, as `Device::for_each_event` hands out for many small frames.
  FoundClusters operator()(compute::Queue& queue, const Conditions& conditions,
                           const DigitTable<Viewed>& digits) const;

  /// The same from device memory to device memory.
  DeviceClusters operator()(compute::Queue& queue, const Conditions& conditions,
                            const DigitTable<OnDevice>& digits, StageTimes& stages) const;
};
static_assert(compute::Algorithm<ClusterFinder, ClusterFinderConfig, Conditions, DigitTable<Viewed>>);

}  // namespace femto::tpc

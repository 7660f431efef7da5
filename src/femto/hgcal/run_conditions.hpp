#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "femto/core/timing.hpp"
#include "femto/hgcal/conditions.hpp"

namespace femto::hgcal {

/// The conditions of each run on a device. Filling them takes longer than an event, so the last few are kept.
/// Threads may share this.
class RunConditions {
 public:
  struct Found {
    std::shared_ptr<const Conditions> conditions;
    std::optional<double> seconds_to_fill;  ///< unless they were kept
  };

  RunConditions(Device device, Intervals intervals)
      : device_(std::move(device)), intervals_(std::move(intervals)) {}

  const Intervals& intervals() const { return intervals_; }
  /// Throws as `Intervals::find` does.
  Found operator()(std::optional<std::int64_t> run);

 private:
  Device device_;
  Intervals intervals_;
  std::mutex mutex_;
  std::deque<std::pair<const Constants*, std::shared_ptr<const Conditions>>> filled_;
};

}  // namespace femto::hgcal

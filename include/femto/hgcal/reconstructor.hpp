#pragma once

#include "femto/compute/algorithm_shape.hpp"
#include "femto/core/timing.hpp"
#include "femto/hgcal/conditions.hpp"
#include "femto/hgcal/config.hpp"
#include "femto/hgcal/event.hpp"

namespace femto::hgcal {

enum class Output { clusters, clusters_and_hits };

struct Reconstruction {
  std::vector<Event> events;
  StageTimes stages;
};

/// Turns raw or calibrated hits into layer clusters, as docs/hgcal.md defines.
class Reconstructor : public compute::Configured<Config> {
 public:
  /// Throws `InputError` for a setting outside its range.
  explicit Reconstructor(Device device, const Config& config = {});

  /// Works on all the events at once. The conditions must be on the same device. Throws `RowError` for an
  /// unknown or repeated DetId, with its row counted through all the events.
  Reconstruction operator()(const Conditions& conditions, std::span<const RawHits> events,
                            Output output = Output::clusters) const;
};
static_assert(compute::Algorithm<Reconstructor, Config, Conditions, std::span<const RawHits>>);

}  // namespace femto::hgcal

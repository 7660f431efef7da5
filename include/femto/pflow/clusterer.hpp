#pragma once

#include "femto/compute/algorithm_shape.hpp"
#include "femto/core/timing.hpp"
#include "femto/pflow/channel_map.hpp"
#include "femto/pflow/config.hpp"
#include "femto/pflow/event.hpp"

namespace femto::pflow {

class Calorimeter;

enum class Output { clusters, clusters_and_fractions };

struct Clustering {
  std::vector<Event> events;
  StageTimes stages;
};

/// Particle-flow clustering, as docs/pflow.md defines. An event's result is the same to the bit on every
/// device, whatever events come with it.
class Clusterer : public compute::Configured<Config> {
 public:
  static constexpr float most_energy = 1e9F;

  /// Copies the map to the device. Throws `InputError` for a setting outside its range.
  Clusterer(Device device, ChannelMap map, const Config& config = {});
  /// For CMS's HCAL in Run 3.
  explicit Clusterer(Device device, const Config& config = {});

  const ChannelMap& map() const { return map_; }

  /// Works on all the events at once. Throws `RowError`, with the row counted through all the events, for a
  /// channel that does not exist or comes twice in an event, and for an energy beyond ±`most_energy` or NaN.
  Clustering operator()(std::span<const Hits> events, Output output = Output::clusters) const;

 private:
  ChannelMap map_;
  std::shared_ptr<const Calorimeter> calorimeter_;
};
static_assert(compute::Algorithm<Clusterer, Config, std::span<const Hits>>);

}  // namespace femto::pflow

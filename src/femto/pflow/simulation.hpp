#pragma once

// Noise, pile-up and jets in HBHE, for examples and benchmarks. It has about the occupancy of the real
// detector, but is no substitute for its full simulation.

#include "femto/pflow/event.hpp"
#include "femto/pflow/hcal.hpp"

namespace femto::pflow {

struct SimulationConfig {
  Era era = Era::run3;
  std::uint64_t seed = 1;
  double pileup = 0;  ///< the mean number of soft collisions
  int jets = 4;
  bool noise = true;
};

/// In the order of the channels.
struct SimulatedHits {
  std::vector<std::uint32_t> channel;
  std::vector<float> energy;

  Hits view() const { return {channel, energy}; }
};

class Simulator {
 public:
  /// Throws `InputError` for a setting outside its range.
  explicit Simulator(const SimulationConfig& config);

  const ChannelMap& map() const { return map_; }

  /// Depends on the seed and the event's number alone. Threads may call it side by side.
  SimulatedHits operator()(std::uint64_t event) const;

 private:
  SimulationConfig config_;
  ChannelMap map_;
};

}  // namespace femto::pflow

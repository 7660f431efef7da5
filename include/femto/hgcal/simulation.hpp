#pragma once

// Parametrised showers and noise, for examples and benchmarks. It has the occupancy of the real detector, but
// is no substitute for its full simulation.

#include "femto/hgcal/event.hpp"
#include "femto/hgcal/geometry.hpp"

namespace femto::hgcal {

struct SimulationConfig {
  std::uint64_t seed = 1;
  double pileup = 0;  ///< the mean number of soft collisions
  int particles = 4;  ///< hard photons and pions, which take the first numbers
  bool noise = true;
};

/// Ordered by DetId.
struct SimulatedHits {
  std::vector<std::uint32_t> detid;
  std::vector<std::uint8_t> tdc;
  std::vector<std::uint16_t> counts;
  std::vector<std::int32_t> toa;
  std::vector<std::int32_t> particle;  ///< the one that gave the most; -1 for noise alone
  std::vector<float> true_energy;      ///< from all particles

  RawHits raw() const { return {detid, tdc, counts, toa}; }
};

class Simulator {
 public:
  /// The constants must outlive it. Throws `InputError` for a setting outside its range.
  Simulator(const Constants& constants, const SimulationConfig& config);

  /// Depends on the seed and the event's number alone. Threads may call it side by side.
  SimulatedHits operator()(std::uint64_t event) const;

 private:
  const Constants& constants_;
  SimulationConfig config_;
  Geometry geometry_;
};

}  // namespace femto::hgcal

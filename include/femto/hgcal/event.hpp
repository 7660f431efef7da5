#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace femto::hgcal {

/// Views of one event's hits, in any order. No DetId comes twice. They are raw, with `tdc` and `counts`, or
/// calibrated, with `energy`.
struct RawHits {
  std::span<const std::uint32_t> detid;
  std::span<const std::uint8_t> tdc;  ///< 1 if the counts are a time over threshold, 0 if the ADC's
  std::span<const std::uint16_t> counts;
  std::span<const std::int32_t> toa;  ///< negative for none; may be empty
  std::span<const float> energy;
  std::span<const float> time;  ///< negative for none; may be empty
  /// For calibrated hits, in place of the geometry's. `z`, or all three, may be empty. With all three, a
  /// DetId need only name a layer and a sensor.
  std::span<const float> x, y, z;
};

/// By plane, and within a plane by the seed's row. GeV, cm and ns. As in CMSSW, a cluster without a time has
/// -99 and the error -1.
struct Clusters {
  std::vector<std::int32_t> plane;
  std::vector<std::uint32_t> seed;
  std::vector<std::uint32_t> hits;
  std::vector<float> energy, x, y, z, time, time_error;
  std::vector<std::uint8_t> tile;  ///< 1 in the scintillator
  std::vector<float> radius;       ///< σx + σy of a tile cluster's hits; 0 in silicon
};

/// A row for each raw hit. Its time is -1 if it has none. One below the noise cut has a density of 0 and is
/// in no cluster.
struct Hits {
  std::vector<std::int32_t> plane;
  std::vector<float> x, y, z, energy, sigma, time, density;
  std::vector<std::int32_t> nearest_higher;  ///< a row, or -1
  std::vector<std::int32_t> cluster;         ///< -1 for none
};

struct Event {
  Clusters clusters;
  Hits hits;  ///< only on request
  std::size_t selected_hits = 0;
};

}  // namespace femto::hgcal

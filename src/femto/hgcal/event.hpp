#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace femto::hgcal {

/// Views of one event's raw hits, in any order. No DetId comes twice.
struct RawHits {
  std::span<const std::uint32_t> detid;
  std::span<const std::uint8_t> tdc;  ///< 1 if the counts are a time over threshold, 0 if the ADC's
  std::span<const std::uint16_t> counts;
  std::span<const std::int32_t> toa;  ///< negative for none; may be empty
};

/// By plane, and within a plane by the seed's row. GeV, cm and ns. As in CMSSW, a cluster without a time has
/// -99 and the error -1.
struct Clusters {
  std::vector<std::int32_t> plane;
  std::vector<std::uint32_t> seed;
  std::vector<std::uint32_t> hits;
  std::vector<float> energy, x, y, z, time, time_error;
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

#pragma once

// The barrel and endcaps of CMS's hadron calorimeter (HBHE).

#include <string_view>

#include "femto/pflow/channel_map.hpp"

namespace femto::pflow {

enum class Era {
  run1,       ///< Run 1's channels, with the thresholds used up to 2017
  run3_2022,  ///< Run 3's channels, with the thresholds used up to 2022
  run3        ///< and with those of 2023
};

/// `run1`, `run3-2022` or `run3`. Throws `InputError` for anything else.
Era parse_era(std::string_view name);

/// In the order of subdetector, side, |ieta|, iphi and depth. Positions are rounded to 0.01 cm.
ChannelMap hcal_channels(Era era = Era::run3);

/// Sets both thresholds as the era has them for the channel's depth, in HB or HE.
void apply_era_thresholds(Era era, bool is_endcap, Channel& channel);

/// Whether the era puts this ring and depth in HE.
bool is_in_endcap(Era era, std::int32_t ieta, std::int32_t depth);

struct Tower {
  std::int32_t ieta, iphi;
};

/// Nothing beyond |η| = 3.
std::optional<Tower> tower_at(double eta, double phi);

}  // namespace femto::pflow

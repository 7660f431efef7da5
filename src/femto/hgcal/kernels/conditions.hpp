#pragma once

// Each channel's position and calibration, in one table that is filled once for each interval of validity. A
// DetId, CMS's 32-bit name of a channel, leads to its row in constant time: a silicon cell through its
// wafer's first row and its rank within the wafer, and a scintillator tile through its ring and its place in
// φ.

#include "femto/hgcal/conditions_view.hpp"

namespace femto::hgcal {

/// A group for each module of each endcap.
struct FillChannels {
  ConditionsView conditions;
  Span<const Module> modules;
  Span<const std::uint16_t> cell_bits;  ///< by sensor and rank
  Span<Channel> channels;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

struct LocateChannels {
  ConditionsView conditions;
  Span<const std::uint32_t> detid;
  Span<std::uint32_t> index;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// The indices are distinct.
struct ScaleChannels {
  Span<const std::uint32_t> index;
  Span<const float> energy_factor;
  Span<const float> noise_factor;
  Span<Channel> channels;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::hgcal

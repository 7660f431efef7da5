#pragma once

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

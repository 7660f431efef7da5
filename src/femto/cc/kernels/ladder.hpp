#pragma once

#include "femto/compute/view.hpp"

namespace femto::cc {

/// A pair's part of a place in a tabulated force, in its own order and exchanged.
struct KetPlaces {
  std::int32_t direct, exchanged;
};

/// A matrix of antisymmetrised elements from a tabulated force.
struct MakeLadder {
  static constexpr std::size_t group_rows = 4;

  compute::Span<const double> values;
  compute::Span<const std::int32_t> bras;
  compute::Span<const KetPlaces> kets;
  compute::Span<double> matrix;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::cc

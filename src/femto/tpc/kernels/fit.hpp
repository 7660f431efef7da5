#pragma once

#include "femto/tpc/kernels/pieces.hpp"

namespace femto::tpc {

/// Filters each leg outwards, from a circle through three of its hits, and then inwards. The second pass
/// compares each hit with both passes' predictions, and rejects outliers. A leg has at most `most_steps`
/// hits.
struct FitLegs {
  static constexpr int values_per_hit = 11;
  static std::size_t scratch_bytes(int rows) { return most_steps(rows) * values_per_hit * sizeof(float); }

  ConditionsView conditions;
  HitGrid grid;
  Span<const std::int32_t> hits;
  Legs legs;
  /// Only for the final fit, which corrects dE/dx for the drift and goes on to the reference plane.
  Span<const float> time_offset;
  Fits fits;
  FEMTO_DEVICE void operator()(compute::Rows<float> lanes) const;
};

}  // namespace femto::tpc

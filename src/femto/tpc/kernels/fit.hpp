#pragma once

// The track fit: a Kalman filter in each direction, with multiple scattering and energy loss in the gas, and
// the truncated mean for dE/dx. The weighted mean of the two filters' predictions uses every hit but the one
// in question, so it is the best test for an outlier (Frühwirth, Nucl. Instrum. Meth. A 262, 444 (1987)). A
// leg is a part of a track that does not turn back, which for a looper is half a turn.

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

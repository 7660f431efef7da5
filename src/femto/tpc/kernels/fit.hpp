#pragma once

#include "femto/tpc/kernels/pieces.hpp"

namespace femto::tpc {

struct Fits {
  static constexpr int flags_per_word = 16;

  StateColumns inner, outer;  ///< both point outwards, with w as on the side of the first hit
  Span<float> chi2, dedx;
  Span<std::uint32_t> accepted;       ///< the number of hits; 0 if the fit failed
  Columns<std::int32_t> is_accepted;  ///< a bit for each hit
  void visit(auto column) {
    column(inner.values), column(outer.values), column(chi2), column(dedx), column(accepted),
        column(is_accepted);
  }

  static Fits shaped_for(int rows) {
    return {.is_accepted = Columns<std::int32_t>::of(compute::divide_up(most_steps(rows), flags_per_word))};
  }
};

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

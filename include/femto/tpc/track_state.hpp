#pragma once

// The tracker works with w, the distance that electrons drift from time 0 until they are read out. A track
// that began at time t0 has |z| = drift_length - (w - offset), with offset = t0 cm_per_bin. So w needs
// neither the time of the collision nor the side of the chamber.

#include "femto/tpc/conditions_view.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// A track's parameters on a plane of constant x. The slope is dw/ds, for the transverse path s. φ is the
/// angle between the track and the x axis, in the transverse plane.
inline constexpr int Y = 0, W = 1, Sin = 2, Slope = 3, QOverPt = 4;

struct StateColumns {
  Columns<float> values = Columns<float>::of(22);

  FEMTO_INLINE Span<float> x() const { return values[0]; }
  FEMTO_INLINE Span<float> sector() const { return values[1]; }
  FEMTO_INLINE Span<float> parameter(int i) const { return values[2 + i]; }
  FEMTO_INLINE Span<float> covariance(int i, int j) const { return values[7 + triangle(i, j)]; }
};

}  // namespace femto::tpc

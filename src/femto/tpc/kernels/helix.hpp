#pragma once

// Helices in the global frame, which unlike the filter's planes can describe any number of turns.

#include <cmath>

#include "femto/tpc/track_state.hpp"

namespace femto::tpc {

/// A point of a helix, with the covariance of its offset to the left (d), direction (φ) and curvature (k),
/// and that of w and the slope (t).
struct Helix {
  float x, y, w, cos, sin, curvature, slope;
  float dd, dp, dk, pp, pk, kk, ww, wt, tt;

  FEMTO_INLINE Helix reversed() const {
    return {x, y, w, -cos, -sin, -curvature, -slope, dd, -dp, dk, pp, -pk, kk, ww, -wt, tt};
  }
  FEMTO_INLINE void widen_transverse(float factor) {
    dd *= factor, dp *= factor, dk *= factor, pp *= factor, pk *= factor, kk *= factor;
  }
};

#ifdef FEMTO_KERNEL_BUILD
/// A filter's state in the global frame. Its errors turn into δd = cos φ δy, δφ = δ(sin φ)/cos φ and
/// δk = -bending δ(q/pT).
FEMTO_INLINE Helix helix_of(const Chamber& chamber, StateColumns states, std::size_t i) {
  const int sector = static_cast<int>(states.sector()[i]) % chamber.sectors;
  const float turn_cos = chamber.alpha_cos[sector], turn_sin = chamber.alpha_sin[sector];
  const float x = states.x()[i], y = states.parameter(Y)[i];
  const float sin = states.parameter(Sin)[i], cos = std::sqrt(1 - sin * sin), b = -chamber.bending;
  const auto c = [&](int first, int second) { return states.covariance(first, second)[i]; };
  return {x * turn_cos - y * turn_sin,
          x * turn_sin + y * turn_cos,
          states.parameter(W)[i],
          cos * turn_cos - sin * turn_sin,
          cos * turn_sin + sin * turn_cos,
          b * states.parameter(QOverPt)[i],
          states.parameter(Slope)[i],
          c(Y, Y) * cos * cos,
          c(Y, Sin),
          c(Y, QOverPt) * cos * b,
          c(Sin, Sin) / (cos * cos),
          c(Sin, QOverPt) * b / cos,
          c(QOverPt, QOverPt) * b * b,
          c(W, W),
          c(W, Slope),
          c(Slope, Slope)};
}

/// Where a helix comes closest to a point, in the transverse plane. With u and v as below, the point lies at
/// (u, -v)/k from the circle's centre, along and to the left of the helix. So its offset is
/// (1 - √(u² + v²))/k, which is written so that it holds for a straight line too.
struct Approach {
  float curvature;           ///< the helix's, but never zero
  float turn_cos, turn_sin;  ///< of the angle that the helix turns on its way there
  float offset;              ///< of the point, to the left

  FEMTO_INLINE Approach(const Helix& helix, float x, float y) {
    const float along = (x - helix.x) * helix.cos + (y - helix.y) * helix.sin;
    const float left = (y - helix.y) * helix.cos - (x - helix.x) * helix.sin;
    constexpr float least_curvature = 1e-7F;  // per cm
    curvature = std::fabs(helix.curvature) > least_curvature ? helix.curvature : least_curvature;
    const float u = curvature * along, v = 1 - curvature * left, radii = std::sqrt(u * u + v * v) + 1e-12F;
    turn_cos = v / radii;
    turn_sin = u / radii;
    offset = (2 * left - curvature * (along * along + left * left)) / (1 + radii);
  }

  /// Within half a turn, either way.
  FEMTO_INLINE float path() const { return std::atan2(turn_sin, turn_cos) / curvature; }
};
#endif

}  // namespace femto::tpc

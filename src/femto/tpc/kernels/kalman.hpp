#pragma once

// The Kalman filter of a helix in a uniform field, with a track in each lane. A lane that an operation is not
// meant for, or on which it fails, keeps its state.
//
// The filter is Frühwirth's (Nucl. Instrum. Meth. A 262, 444 (1987)), with ALICE's track parameters. A step
// takes the covariance C to J C Jᵀ, for its Jacobian J, and then adds the scattering. J is sparse, so it is
// applied as a few shears and scalings, and no matrices are multiplied.

#include <utility>

#include "femto/compute/kernel.hpp"
#include "femto/tpc/track_state.hpp"

namespace femto::tpc {

using Floats = compute::Lanes<float>;
using Ints = compute::Lanes<std::int32_t>;
using Flags = compute::Mask<float>;
using TrackLanes = compute::Rows<float>;

FEMTO_INLINE Floats or_zero(Flags flag, Floats value) { return select(flag, value, Floats(0)); }
FEMTO_INLINE Flags as_flags(compute::Mask<std::int32_t> mask) { return mask.as<float>(); }

/// Without `coupled`, the bending plane (y, sin φ, q/pT) and the drift (w, slope) are two filters with 9
/// covariances in all. That is enough to find hits, and takes half the time.
template <bool coupled>
struct Filter {
  static constexpr float most_sin = 0.985F;  // 80°; the Jacobian diverges for a track that runs along the row

  Floats x{};
  Floats p[5]{};
  Floats c[15]{};

  /// Forgets all correlations.
  FEMTO_INLINE void reset(Floats position, Floats sin, Floats slope, Floats q_over_pt) {
    for_elements([&](auto i, auto j) { c[triangle(i, j)] = 0; });
    variance(Y) = variance(W) = position;
    variance(Sin) = sin;
    variance(Slope) = slope;
    variance(QOverPt) = q_over_pt;
  }

  FEMTO_INLINE Floats& variance(int i) { return c[triangle(i, i)]; }
  FEMTO_INLINE Floats cos2() const { return 1 - square(p[Sin]); }

  /// Moves to the plane `to_x`, and clears the flags of lanes that turn back before it. Returns the signed
  /// transverse path.
  ///
  /// With the curvature k = dφ/ds and dx = cos φ ds, sin φ grows by exactly k dx. The chord has the mean of
  /// the two directions, so dy/dx = tan((φ0 + φ1)/2) = (sin φ0 + sin φ1)/(cos φ0 + cos φ1). A chord c spans
  /// the arc (2/k) asin(k c/2), whose series holds without a field too.
  FEMTO_INLINE Floats propagate(Floats to_x, float bending, Flags& wanted) {
    const Floats curvature = -bending * p[QOverPt];
    wanted &= abs(p[Sin] + curvature * (to_x - x)) < most_sin;
    const Floats dx = or_zero(wanted, to_x - x);
    const Floats sin0 = p[Sin], sin1 = sin0 + curvature * dx;
    const Floats cos0 = sqrt(cos2()), cos1 = sqrt(1 - square(sin1));
    const Floats over_sum = 1 / (cos0 + cos1), over_product = 1 / (cos0 * cos1);
    const Floats tangent = (sin0 + sin1) * over_sum;
    const Floats chord = dx * sqrt(1 + square(tangent));
    const Floats a2 = square(0.5F * chord * curvature);
    const Floats path = chord * (1 + a2 * (1.0F / 6 + a2 * (3.0F / 40)));  // the series of asin

    // The Jacobian is a product of shears, in an order that lets each read parameters from before the step.
    const Floats y_by_sin = dx * (1 + cos0 * cos1 + sin0 * sin1) * over_sum * over_product;
    const Floats sin_by_q = -bending * dx;
    shear<Y, Sin>(y_by_sin);
    shear<Y, QOverPt>(y_by_sin * cos0 * over_sum * sin_by_q);
    shear<W, Slope>(path);
    if constexpr (coupled) {
      const Floats w_by_sin = p[Slope] * dx * tangent * over_product;
      shear<W, Sin>(w_by_sin);
      shear<W, QOverPt>(0.5F * w_by_sin * sin_by_q);
    }
    shear<Sin, QOverPt>(sin_by_q);
    x = select(wanted, to_x, x);
    p[Y] += tangent * dx;
    p[W] += p[Slope] * path;
    p[Sin] = sin1;
    return path;
  }

  /// Goes to a frame that is turned by the given angle, and clears the flags of lanes that would point
  /// backwards there.
  FEMTO_INLINE void rotate(Floats turn_cos, Floats turn_sin, float bending, Flags& wanted) {
    constexpr float least_cos = 0.18F;  // keeps the new sine below `most_sin`
    const Floats cos0 = sqrt(cos2());
    wanted &= cos0 * turn_cos + p[Sin] * turn_sin > least_cos;
    turn_cos = select(wanted, turn_cos, Floats(1));
    turn_sin = or_zero(wanted, turn_sin);
    const Floats cos1 = cos0 * turn_cos + p[Sin] * turn_sin;
    // A track that is displaced in y meets the new plane a little further along its path.
    if constexpr (coupled) shear<W, Y>(-p[Slope] * turn_sin / cos1);
    scale<Sin>(cos1 / cos0);
    shear<Sin, Y>(bending * p[QOverPt] * turn_sin);
    scale<Y>(cos0 / cos1);
    const Floats old_x = x;
    x = old_x * turn_cos + p[Y] * turn_sin;
    p[Y] = p[Y] * turn_cos - old_x * turn_sin;
    p[Sin] = p[Sin] * turn_cos - cos0 * turn_sin;
  }

  /// Adds multiple scattering with the variance `angle2` = θ² in each plane. With the dip angle λ, a sideways
  /// kick changes φ by θ/cos λ. The other kick changes λ by θ, and so the slope tan λ by θ/cos² λ, and
  /// q/pT = q/(p cos λ) by θ tan λ q/pT.
  FEMTO_INLINE void scatter(Floats angle2) {
    const Floats secant2 = 1 + square(p[Slope]), tilt = p[Slope] * p[QOverPt];
    variance(Sin) += angle2 * secant2 * cos2();
    variance(Slope) += angle2 * square(secant2);
    variance(QOverPt) += angle2 * square(tilt);
    if constexpr (coupled) c[triangle(Slope, QOverPt)] += angle2 * secant2 * tilt;
  }

  /// Takes in a measurement of y and w. Its values must be finite in all lanes. Their errors are independent,
  /// so they are two updates of one dimension, and no matrix is inverted.
  FEMTO_INLINE void update(Floats y, Floats w, Floats variance_y, Floats variance_w, Flags wanted) {
    measure<Y>(y, variance_y, wanted);
    measure<W>(w, variance_w, wanted);
    p[Sin] = clamp(p[Sin], -most_sin, most_sin);
  }

  FEMTO_INLINE void inflate(float factor) {
    for_elements([&](auto i, auto j) { c[triangle(i, j)] *= factor; });
  }

  FEMTO_INLINE void take_from(const Filter& other, Flags wanted) {
    x = select(wanted, other.x, x);
    for_parameters([&](auto i) { p[i] = select(wanted, other.p[i], p[i]); });
    for_elements([&](auto i, auto j) {
      c[triangle(i, j)] = select(wanted, other.c[triangle(i, j)], c[triangle(i, j)]);
    });
  }

  FEMTO_INLINE void store(TrackLanes lanes, StateColumns to, Floats sector, Floats w_origin) const {
    lanes.store(to.x(), x);
    lanes.store(to.sector(), sector);
    for_parameters([&](auto i) { lanes.store(to.parameter(i), i == W ? p[i] + w_origin : p[i]); });
    for_elements([&](auto i, auto j) { lanes.store(to.covariance(i, j), c[triangle(i, j)]); });
  }
  FEMTO_INLINE void fetch(StateColumns from, Ints row) {
    x = gather(from.x(), row);
    for_parameters([&](auto i) { p[i] = gather(from.parameter(i), row); });
    for_elements([&](auto i, auto j) { c[triangle(i, j)] = gather(from.covariance(i, j), row); });
  }

 private:
  FEMTO_INLINE static constexpr bool is_kept(int i, int j) {
    return coupled || (i == W || i == Slope) == (j == W || j == Slope);
  }

  // Loops that are unrolled by construction, so that the state stays in registers.
  template <class Each>
  FEMTO_INLINE static void for_parameters(Each each) {
    using compute::Fixed;
    each(Fixed<0>()), each(Fixed<1>()), each(Fixed<2>()), each(Fixed<3>()), each(Fixed<4>());
  }
  template <int i = 0, int j = 0, class Each>
  FEMTO_INLINE static void for_elements(Each each) {
    if constexpr (is_kept(i, j)) each(compute::Fixed<i>(), compute::Fixed<j>());
    if constexpr (j < i) {
      for_elements<i, j + 1>(each);
    } else if constexpr (i < 4) {
      for_elements<i + 1, 0>(each);
    }
  }

  /// The covariance after p[i] += factor p[j].
  template <int i, int j>
  FEMTO_INLINE void shear(Floats factor) {
    const Floats before = c[triangle(i, j)];
    for_parameters([&](auto k) {
      if (k != i && is_kept(i, k)) c[triangle(i, k)] += factor * c[triangle(j, k)];
    });
    variance(i) += factor * (before + c[triangle(i, j)]);
  }

  /// The covariance after p[i] *= factor.
  template <int i>
  FEMTO_INLINE void scale(Floats factor) {
    for_parameters([&](auto k) {
      if (is_kept(i, k)) c[triangle(i, k)] *= k == i ? square(factor) : factor;
    });
  }

  // The Kalman update for a measurement of parameter m alone: the gain is K_i = C_im/(C_mm + noise), and C_ij
  // falls by K_i C_mj.
  template <int m>
  FEMTO_INLINE void measure(Floats value, Floats noise, Flags wanted) {
    const Floats weight = or_zero(wanted, 1 / (variance(m) + noise)), residual = value - p[m];
    Floats column[5] = {0, 0, 0, 0, 0}, gain[5] = {0, 0, 0, 0, 0};
    for_parameters([&](auto i) {
      if (!is_kept(i, m)) return;
      column[i] = c[triangle(i, m)];
      gain[i] = column[i] * weight;
      p[i] += gain[i] * residual;
    });
    for_elements([&](auto i, auto j) {
      if (is_kept(i, m) && is_kept(j, m)) c[triangle(i, j)] -= gain[i] * column[j];
    });
  }
};

/// The sine of the angle between a track and the normal of the row that it is in.
template <bool coupled>
FEMTO_INLINE Floats crossing_sin(const Filter<coupled>& track, const Chamber& chamber) {
  if (!chamber.circular) return track.p[Sin];
  return (track.p[Sin] * track.x - sqrt(track.cos2()) * track.p[Y]) /
         sqrt(square(track.x) + square(track.p[Y]));
}

/// The part of a hit's variances that depends on the track's angles. An inclined track leaves a trace of some
/// length u across the row, along which the ionisation is uneven. The variance grows as u², up to the u²/12
/// of an even spread.
struct AngularVariance {
  Floats y, w;

  template <bool coupled>
  FEMTO_INLINE AngularVariance(const Filter<coupled>& track, Floats pitch, const ConditionsView& conditions) {
    constexpr float least_cos2 = 0.05F;
    const Floats sin2 = square(crossing_sin(track, conditions.chamber)),
                 spread = pitch / max(1 - sin2, least_cos2);
    // A long trace breaks into several clusters, any of which may lie anywhere along it.
    const auto along = [&](Floats slope2, const ErrorModel& model) {
      const Floats trace2 = pitch * spread * slope2;
      return model.angle * spread * slope2 +
             square(trace2) / (12 * (trace2 + model.break_length * model.break_length));
    };
    y = along(sin2, conditions.error_y);
    w = along(square(track.p[Slope]), conditions.error_z);
  }
};

/// (q/pT)² as multiple scattering needs it. Without a field, a typical momentum stands in.
FEMTO_INLINE Floats inverse_pt2(Floats q_over_pt, float bending) {
  constexpr float typical = 4;  // 0.5 GeV
  return bending == 0 ? Floats(typical) : square(q_over_pt);
}

/// The variance of q/pT for a given one of the curvature.
FEMTO_INLINE Floats q_over_pt_variance(Floats curvature_variance, float bending) {
  constexpr float unmeasured = 1e4F;
  return bending == 0 ? Floats(unmeasured) : min(curvature_variance / (bending * bending), unmeasured);
}

/// Highland's constant without the logarithm, in GeV, squared.
inline constexpr float scattering_scale2 = 0.0141F * 0.0141F;

}  // namespace femto::tpc

#pragma once

// From a cluster's charge to the ionisation of its track.
//
// A track leaves a trace across each row, of a length u in pads or in time bins. Its cluster is about
// Gaussian, with the variance u^2/12 of an even spread, plus that of diffusion, which grows with the drift,
// and that of the pad's width or the shaping. docs/tpc-dedx.md lists the corrections, and the samples that
// their constants were fitted to.

#include <numbers>

#include "femto/tpc/kernels/kalman.hpp"

namespace femto::tpc {

/// How a track passes one row.
struct RowCrossing {
  Floats pitch, pad_width;
  Floats sin, slope;  ///< the sine is against the row's normal
  Floats drift;       ///< cm

  FEMTO_INLINE Floats transverse_path() const {
    constexpr float least_cos2 = 1e-3F;
    return pitch / sqrt(max(1 - square(sin), least_cos2));
  }
  FEMTO_INLINE Floats path() const { return transverse_path() * sqrt(1 + square(slope)); }
};

/// A cluster's charge per cm of path, as if nothing were lost on the way. It is negative if the charge is, or
/// if the track is so steep that the cluster holds an unknown part of it.
FEMTO_INLINE Floats corrected_charge(Floats charge, const RowCrossing& crossing,
                                     const ConditionsView& conditions) {
  constexpr float longest_trace_pads = 3.5F, shaping_variance = 0.2F;  // the latter in time bins squared
  constexpr float least_survival = 0.1F;                               // bounds the correction for attachment
  const ChargeModel& model = conditions.charge;
  const float per_bin = 1 / conditions.chamber.cm_per_bin;
  const Floats pads2 = square(crossing.transverse_path() * crossing.sin / crossing.pad_width);
  const Floats bins2 = square(crossing.transverse_path() * crossing.slope * per_bin);
  const Floats pad_variance =
      model.diffusion2_across * crossing.drift / square(crossing.pad_width) + (pads2 + 1) * (1.0F / 12);
  const Floats bin_variance =
      model.diffusion2_along * per_bin * per_bin * crossing.drift + bins2 * (1.0F / 12) + shaping_variance;
  // Where a Gaussian in two dimensions is below T, it holds 2π σ₁ σ₂ T, whatever its height.
  const Floats suppressed =
      2 * std::numbers::pi_v<float> * model.threshold * sqrt(pad_variance * bin_variance);
  const Floats survival = max(1 - model.attachment_per_cm * crossing.drift, least_survival);
  // Of a trace much longer than the cluster finder's window, a cluster holds a window's length.
  const Floats windows = sqrt(sqrt(1 + square(pads2 * (1 / (model.window_pads * model.window_pads))) +
                                   square(bins2 * (1 / (model.window_bins * model.window_bins)))));
  // The most probable loss grows a little faster than the path (Landau).
  const Floats per_cm = model.scale * (abs(charge) + suppressed) * windows /
                        (survival * pow(crossing.path(), 1 + model.path_power));
  const Flags is_doubtful = (charge < 0) | (pads2 > longest_trace_pads * longest_trace_pads);
  return or_zero(charge != 0, select(is_doubtful, -per_cm, per_cm));
}

}  // namespace femto::tpc

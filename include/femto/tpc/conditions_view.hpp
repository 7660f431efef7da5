#pragma once

// The detector and its calibration as kernels see them.
//
// Each sector has its own frame, as in ALICE: x points outwards through its middle, so a pad row is a plane
// of constant x, and y runs along the row. Lengths are in cm and momenta in GeV.

#include "femto/compute/view.hpp"

namespace femto::tpc {

using compute::Columns;
using compute::Span;

struct Chamber {
  // For each row.
  Span<const float> row_x, row_pitch, pad_width;
  Span<const float> half_width;  ///< to the outer edge of the last pad
  Span<const std::int32_t> pads, first_pad;
  /// For each sector of one side: its azimuth, and the turn from sector 0 to it.
  Span<const float> alpha, alpha_cos, alpha_sin, turn_cos, turn_sin;

  std::int32_t rows, sectors, all_sectors, sector_pads, time_bins;
  float tan_half_sector;
  float drift_length, reference_x, cm_per_bin, delay_bins;
  float bending;  ///< dφ/ds = -bending q/pT
  bool circular;  ///< then `row_x` is a radius
};

struct GasModel {
  float radiation_length, mip_energy_loss, mip_charge;
  float ionisation_curve[5];
};

/// What turns a cluster's charge into ionisation: `Detector::Dedx`, and the drift's losses.
struct ChargeModel {
  float scale, path_power, window_pads, window_bins, occupancy;
  float diffusion2_across, diffusion2_along, attachment_per_cm, threshold;
};

/// One coordinate's part of `Detector::Errors`.
struct ErrorModel {
  float floor, angle, break_length, charge, width, split, single, edge, point;
};

struct DistortionGrid {
  Span<const float> shift;  ///< empty if there is no map
  float first[3], step[3];
  std::int32_t nodes[3];
  bool by_sector;
};

struct ConditionsView {
  Chamber chamber;
  GasModel gas;
  ChargeModel charge;
  ErrorModel error_y, error_z;
  Span<const float> pad_correction;  ///< these two may be empty
  Span<const std::uint8_t> pad_noisy;
  bool has_dead_pads;  ///< whose correction is 0
  DistortionGrid distortion;
};

/// A kernel notes the first bad row of its input by `atomic_min` on a word that starts as this.
inline constexpr std::uint32_t no_bad_row = 0xFFFFFFFF;

}  // namespace femto::tpc

#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <vector>

namespace femto::tpc {

/// A field of Bz kG turns a track by -curvature_per_kg Bz q/pT radians for each cm of transverse path.
inline constexpr double curvature_per_kg = 2.99792458e-4;

/// A straight row of pads at one local x.
struct PadRow {
  double x;
  double pitch;
  double pad_width;
  int pads;
};

/// A cylinder of gas with sectors of pad rows on its end plates. data/tpc/alice-run3.toml explains each
/// member. Units are cm, µs, GeV and kG.
struct Detector {
  using Pair = std::array<double, 2>;

  static constexpr int most_rows = 255;
  static constexpr int most_pads = 1023;
  static constexpr int most_time_bins = 1 << 18;

  int sectors, sides;
  double first_sector_deg, drift_length, reference_x, bz_kg;

  struct Readout {
    bool continuous;
    double time_bin_us;
    int time_bins;
    double delay_bins, mip_charge;
  } readout;

  struct Gas {
    double drift_velocity, radiation_length, mip_energy_loss;
    std::array<double, 5> ionisation_curve;
  } gas;

  struct Errors {
    Pair floor, angle, break_length, charge, width, split, single, edge, point;
  } errors;

  struct Simulation {
    double wall_radius, wall_radiation_lengths, wall_mip_energy_loss;
    double ionisations_per_cm, ionisation_energy_ev, energy_per_electron_ev;
    Pair diffusion;
    double attachment_per_us, collection_efficiency, gain, gain_shape, counts_per_electron;
    double peaking_time_us, noise_counts, threshold_counts;
  } simulation;

  std::vector<PadRow> rows;

  /// ALICE in Run 3.
  static Detector built_in();
  /// What the TOML file does not set is as built in. Throws `InputError` with the line of a mistake.
  static Detector read(const std::filesystem::path& file);
  /// Throws `InputError` for a value outside its range.
  void check() const;

  int all_sectors() const { return sectors * sides; }
  /// +1 for the sectors at z > 0, and -1 for the others.
  int side_sign(int sector) const { return sector < sectors ? 1 : -1; }
  /// The angle that a sector spans.
  double sector_angle() const;
  /// The azimuth of a sector's centre, in (-π, π].
  double alpha(int sector) const;
  double cm_per_bin() const { return gas.drift_velocity * readout.time_bin_us; }
  /// For each row, the number of pads before it in a sector; then the sector's total.
  std::vector<int> first_pads() const;
  /// The row whose centre is nearest to a local x.
  int nearest_row(double x) const;
};

}  // namespace femto::tpc

#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace femto::tpc {

/// A field of Bz kG turns a track by -curvature_per_kg Bz q/pT radians for each cm of transverse path.
inline constexpr double curvature_per_kg = 2.99792458e-4;

/// A row of pads: straight at one local x, or an arc of that radius.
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
  bool circular_rows;

  struct Dedx {
    double scale, path_power;
    Pair window;
    double occupancy;
  } dedx;

  /// Tables that `Calibration` reads; empty for none.
  std::filesystem::path pads_file, distortions_file;

  /// ALICE in Run 3.
  static Detector built_in();
  /// What the TOML file does not set is as built in. Throws `InputError` with the line of a mistake.
  static Detector read(const std::filesystem::path& file);
  /// Throws `InputError` for a value outside its range.
  void check() const;
  /// All the settings, as a file in `folder` must have them for `read`.
  std::string to_toml(const std::filesystem::path& folder) const;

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
  /// The row whose centre is nearest to a local x or, if the rows are circular, to a radius.
  int nearest_row(double x) const;
  /// The local x and y of a place along a row, where pad n has its centre at n.
  Pair position_of(int sector, int row, double pad) const;
};

}  // namespace femto::tpc

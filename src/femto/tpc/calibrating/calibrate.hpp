#pragma once

#include "femto/io/output_file.hpp"
#include "femto/tpc/files.hpp"

namespace femto::tpc {

struct CalibrationJob {
  io::TableInput clusters;  ///< packed, and found with the gains of `calibration`
  std::optional<io::TableInput>
      reference;  ///< without tracks from other detectors, only the gains are measured
  Detector detector;
  Calibration calibration;             ///< what is known so far
  std::array<int, 3> nodes{13, 5, 6};  ///< of the map, in x, y and z
};

struct Calibrated {
  Detector detector;  ///< with the measured drift velocity and `mip_charge`
  Calibration calibration;
  std::size_t tracks = 0, matched_tracks = 0;
  double gain_spread = 0;  ///< of the pads, as the clusters were
  double clusters_per_pad = 0;
  double residual = 0;  ///< the r.m.s. distance of the clusters from their reference tracks before, in cm
  StageTimes stages;
};

/// Finds the tracks, and from them the gains, the drift velocity and the distortions, as
/// docs/tpc-calibration.md describes. Throws `InputError` if there are too few.
Calibrated calibrate_file(const Tracker& tracker, const CalibrationJob& job,
                          Progress& progress = Progress::silent());

/// A geometry file NAME.toml, and beside it the tables that it names: NAME-pads.csv.gz and
/// NAME-distortions.csv.gz.
class CalibrationFiles {
 public:
  /// Throws `InputError` if a file cannot be made, so open them before the work.
  explicit CalibrationFiles(const std::filesystem::path& geometry);

  /// All appear, or none.
  void commit(const Calibrated& result);

 private:
  std::filesystem::path name_, pads_name_, distortions_name_;
  io::OutputFile geometry_;
  io::TableWriter pads_, distortions_;
};

}  // namespace femto::tpc

#pragma once

#include "cli/command.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/tpc/compression/frame_file.hpp"
#include "femto/tpc/compression/frame_table.hpp"
#include "femto/tpc/detector.hpp"

namespace femto::cli {

/// What every `femto tpc` command takes.
struct DetectorFlags {
  std::string file, readout;
  std::optional<double> bz, drift_velocity;

  void add_to(Command command) {
    command.option("--geometry", file, "A TOML file that describes the detector (default: ALICE in Run 3)");
    command.option("--bz", bz, "The field in kG, in place of the detector's");
    command.option("--drift-velocity", drift_velocity, "In cm/us, in place of the detector's");
    command.option("--readout", readout,
                   "continuous or triggered (default: the detector's; points are triggered)");
  }

  std::optional<bool> continuous() const {
    if (readout.empty()) return std::nullopt;
    if (readout != "continuous" && readout != "triggered")
      throw InputError("--readout must be continuous or triggered, not " + quote(readout));
    return readout == "continuous";
  }

  tpc::Detector read() const {
    tpc::Detector detector = file.empty() ? tpc::Detector::built_in() : tpc::Detector::read(file);
    detector.bz_kg = bz.value_or(detector.bz_kg);
    detector.gas.drift_velocity = drift_velocity.value_or(detector.gas.drift_velocity);
    detector.readout.continuous = continuous().value_or(detector.readout.continuous);
    detector.check();
    return detector;
  }

  /// A .ftf file brings its field.
  tpc::Detector read_for(const TableFlags& input) const {
    tpc::Detector detector = read();
    if (!bz && tpc::is_frame_file(input.file))
      detector.bz_kg = tpc::FrameReader(input.file).header().format.bz_kg;
    return detector;
  }
};

void add_tpc_calibrate(Command command);
void add_tpc_evaluate(Command command);
void add_tpc_compression(Command tpc);

}  // namespace femto::cli

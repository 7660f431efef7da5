#include <fmt/format.h>

#include "cli/session.hpp"
#include "cli/tpc_flags.hpp"
#include "femto/tpc/calibrating/calibrate.hpp"
#include "femto/tpc/file_columns.hpp"

namespace femto::cli {
namespace {

struct CalibrateFlags {
  TableFlags input;
  std::string output, reference, pads, distortions;
  DetectorFlags detector;
  tpc::CalibrationJob job;
};

void run_calibrate(CalibrateFlags flags, Session& session) {
  tpc::CalibrationJob& job = flags.job;
  job.clusters = {flags.input.file, flags.input.columns};
  if (!flags.reference.empty()) job.reference = flags.reference;
  job.detector = flags.detector.read_for(flags.input);
  if (!flags.pads.empty()) job.detector.pads_file = flags.pads;
  if (!flags.distortions.empty()) job.detector.distortions_file = flags.distortions;
  job.calibration = job.calibration.completed(job.detector);
  const tpc::Tracker tracker(session.device());
  session.require_rereadable(flags.input.file);
  tpc::CalibrationFiles files(flags.output);

  tpc::Calibrated result;
  session.measure_stages([&](bool /*is_last*/) {
    result = tpc::calibrate_file(tracker, job, session.progress());
    return result.stages;
  });
  files.commit(result);

  auto& summary = session.summary();
  summary["tracks"] = result.tracks;
  summary["matched_tracks"] = result.matched_tracks;
  summary["gain_spread"] = result.gain_spread;
  summary["clusters_per_pad"] = result.clusters_per_pad;
  summary["mip_charge"] = result.detector.readout.mip_charge;
  summary["drift_velocity"] = result.detector.gas.drift_velocity;
  session.print_line(fmt::format(
      "{} tracks, with {:.0f} clusters on a pad: the gains spread by {:.1f}%, and mip_charge is {:.1f}",
      result.tracks, result.clusters_per_pad, 100 * result.gain_spread, result.detector.readout.mip_charge));
  if (!job.reference) return;
  summary["residual_cm"] = result.residual;
  session.print_line(
      fmt::format("{} match a reference track, {:.2f} cm away: the drift velocity is {:.4f} cm/us",
                  result.matched_tracks, result.residual, result.detector.gas.drift_velocity));
}

}  // namespace

void add_tpc_calibrate(Command command) {
  const auto flags = std::make_shared<CalibrateFlags>();
  command.table("clusters", flags->input, "A table of packed clusters",
                tpc::describe_columns(tpc::Contents::clusters));
  command.output("-o,--output", flags->output,
                 "A .toml file for --geometry; its two tables are written beside it",
                 Command::Need::required);
  command.option("--reference", flags->reference,
                 "Tracks from other detectors, for the drift velocity and the distortions: "
                 "[event,]alpha,x,y,z,sin_phi,tgl,q_over_pt[,t0_bins], or a simulation's particles");
  command.option("--pads", flags->pads,
                 "The gains that the clusters were found with, unless the geometry names them");
  command.option("--distortions", flags->distortions, "A map to find the tracks with, likewise");
  command.option("--nodes-x", flags->job.nodes[0], "The map's nodes across the rows (default 13)");
  command.option("--nodes-y", flags->job.nodes[1], "The same along a row (default 5)");
  command.option("--nodes-z", flags->job.nodes[2], "The same along the drift (default 6)");
  flags->detector.add_to(command);
  command.action([flags](Session& session) { run_calibrate(*flags, session); });
}

}  // namespace femto::cli

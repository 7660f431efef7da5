#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "cli/tpc_flags.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/files.hpp"

namespace femto::cli {
namespace {

using TpcWriter = std::unique_ptr<io::TableWriter>;

TpcWriter open_table(const std::string& file, Session& session) {
  return io::TableWriter::if_named(file, &session.device().threads());
}

/// Runs `step(first, second)`, which writes to the two files only when they are not null.
tpc::FileReport measure_step(Session& session, const TpcWriter& first, const TpcWriter& second,
                             const std::function<tpc::FileReport(io::TableWriter*, io::TableWriter*)>& step) {
  tpc::FileReport report;
  session.measure_stages([&](bool is_last) {
    report = is_last ? step(first.get(), second.get()) : step(nullptr, nullptr);
    return report.stages;
  });
  session.summary()["events"] = report.events;
  return report;
}

struct TpcSimulateFlags {
  std::string output, particles, pads, pads_output, distortions, distortions_output, system = "pbpb";
  DetectorFlags detector;
  tpc::SimulationJob job;
  std::int64_t seed = 1;
  std::optional<double> gain_spread, distortion_size;
};

void run_tpc_simulate(TpcSimulateFlags flags, Session& session) {
  tpc::SimulationJob& job = flags.job;
  const std::string system = to_lower(flags.system);
  if (system != "pbpb" && system != "pb-pb" && system != "pp")
    throw InputError("--system must be pbpb or pp, not " + quote(flags.system));
  if (flags.gain_spread && !flags.pads.empty()) throw InputError("give either --pads or --gain-spread");
  if (flags.distortion_size && !flags.distortions.empty())
    throw InputError("give either --distortions or --distortion-size");
  job.config.system = system == "pp" ? tpc::CollisionSystem::pp : tpc::CollisionSystem::pb_pb;
  job.config.seed = static_cast<std::uint64_t>(flags.seed);
  job.detector = flags.detector.read();
  if (!flags.pads.empty()) job.detector.pads_file = flags.pads;
  if (!flags.distortions.empty()) job.detector.distortions_file = flags.distortions;
  tpc::Calibration& flaws = job.calibration;
  if (flags.gain_spread)
    flaws.pads = tpc::random_pad_gains(job.detector, *flags.gain_spread, job.config.seed);
  if (flags.distortion_size)
    flaws.distortion = tpc::random_distortions(job.detector, *flags.distortion_size, job.config.seed);
  flaws = flaws.completed(job.detector);
  const TpcWriter digits = open_table(flags.output, session),
                  particles = open_table(flags.particles, session);
  const TpcWriter pads = open_table(flags.pads_output, session),
                  distortions = open_table(flags.distortions_output, session);

  const auto report = measure_step(session, digits, particles, [&](auto* first, auto* second) {
    return tpc::simulate_file(job, session.device().threads(), first, second, session.progress());
  });
  if (pads) tpc::write_pad_corrections(job.detector, flaws.pads, *pads);
  if (distortions) tpc::write_distortions(flaws.distortion, *distortions);
  io::TableWriter::commit_all({digits.get(), particles.get(), pads.get(), distortions.get()});
  session.summary()["collisions"] = job.collisions;
  session.summary()["particles"] = report.particles;
  session.summary()["digits"] = report.digits;
  session.print_line(
      fmt::format("{} collisions, {} particles: {} digits", job.collisions, report.particles, report.digits));
}

void add_tpc_simulate(Command command) {
  const auto flags = std::make_shared<TpcSimulateFlags>();
  tpc::SimulationConfig& config = flags->job.config;
  command.output("-o,--output", flags->output, "A table of digits with their truth", Command::Need::required);
  command.output("--particles", flags->particles, "A table of the particles");
  command.option("--collisions", flags->job.collisions, "How many collisions (default 1)");
  command.option("--seed", flags->seed, "Picks the random numbers (default 1)");
  command.option("--system", flags->system, "pbpb (default) or pp");
  command.option("--rate", config.rate_khz, "The collision rate in kHz (default 50)");
  command.option("--dndeta", config.dn_deta, "The mean dN/deta of every collision (default: minimum bias)");
  command.option("--secondaries", config.secondaries, "Secondaries for each primary (default 0.6)");
  command.option("--gas-electrons", config.gas_electrons, "Loopers born in the gas, likewise (default 0.25)");
  command.option("--deposits", config.deposits, "Isolated deposits, likewise (default 25)");
  command.option("--sectors", flags->job.sectors, "Read out only the first so many sectors");
  command.option("--pads", flags->pads, "The pads' gain corrections: sector,row,pad,correction");
  command.option("--gain-spread", flags->gain_spread, "Random pad gains with this spread (ALICE has 0.12)");
  command.output("--pads-out", flags->pads_output, "The table that corrects those gains");
  command.option("--distortions", flags->distortions,
                 "The map that corrects the drift: [sector,]x,y,z,dx,dy,dz");
  command.option("--distortion-size", flags->distortion_size,
                 "Distortions like those of space charge, up to about so many cm");
  command.output("--distortions-out", flags->distortions_output, "The map that corrects those");
  flags->detector.add_to(command);
  command.action([flags](Session& session) { run_tpc_simulate(*flags, session); });
}

struct ClusterizeFlags {
  TableFlags input;
  std::string output, pads;
  DetectorFlags detector;
  bool keep_noisy_pads = false;
};

void run_clusterize(const ClusterizeFlags& flags, Session& session) {
  const tpc::Detector detector = flags.detector.read();
  tpc::Calibration calibration;
  if (!flags.pads.empty()) calibration.pads = tpc::PadCalibration::read(flags.pads, detector);
  const tpc::Conditions conditions(session.device(), detector, calibration);
  const tpc::ClusterFinder finder(session.device(), {.find_noisy_pads = !flags.keep_noisy_pads});
  session.require_rereadable(flags.input.file);
  const TpcWriter clusters = open_table(flags.output, session);

  const auto report = measure_step(session, clusters, nullptr, [&](auto* writer, auto*) {
    return tpc::clusterize_file(finder, conditions, {flags.input.file, flags.input.columns}, writer,
                                session.progress());
  });
  io::TableWriter::commit_all({clusters.get()});
  session.summary()["digits"] = report.digits;
  session.summary()["clusters"] = report.clusters;
  session.print_line(fmt::format("{} digits: {} clusters", report.digits, report.clusters));
}

void add_clusterize(Command command) {
  const auto flags = std::make_shared<ClusterizeFlags>();
  command.table("digits", flags->input, "A table of digits", tpc::describe_columns(tpc::Contents::digits));
  command.output("-o,--output", flags->output, "A table of packed clusters");
  command.option("--pads", flags->pads, "Gains and noisy pads: sector,row,pad[,correction][,noisy]");
  command.flag("--keep-noisy-pads", flags->keep_noisy_pads, "Do not look for noisy pads in the digits");
  flags->detector.add_to(command);
  command.action([flags](Session& session) { run_clusterize(*flags, session); });
}

struct TrackFlags {
  TableFlags input;
  std::string output, labels, pads, distortions;
  DetectorFlags detector;
  tpc::TrackerConfig config;
  bool no_merging = false;
};

void run_track(TrackFlags flags, Session& session) {
  tpc::TrackingJob job{{flags.input.file, flags.input.columns},
                       flags.detector.read_for(flags.input),
                       {},
                       flags.detector.continuous()};
  if (!flags.pads.empty()) job.detector.pads_file = flags.pads;
  if (!flags.distortions.empty()) job.detector.distortions_file = flags.distortions;
  job.calibration = job.calibration.completed(job.detector);
  flags.config.merge = !flags.no_merging;
  const tpc::Tracker tracker(session.device(), flags.config);
  session.require_rereadable(flags.input.file);
  const TpcWriter tracks = open_table(flags.output, session), labels = open_table(flags.labels, session);

  const auto report = measure_step(session, tracks, labels, [&](auto* first, auto* second) {
    return tpc::track_file(tracker, job, first, second, session.progress());
  });
  io::TableWriter::commit_all({tracks.get(), labels.get()});
  session.summary()["clusters"] = report.clusters;
  session.summary()["tracks"] = report.tracks;
  session.summary()["attached_clusters"] = report.attached_clusters;
  session.summary()["peak_memory_bytes"] = peak_memory();
  session.print_line(fmt::format("{} clusters: {} tracks with {} of them", report.clusters, report.tracks,
                                 report.attached_clusters));
}

void add_track(Command command) {
  const auto flags = std::make_shared<TrackFlags>();
  command.table("clusters", flags->input, "A table of packed clusters or of points, or FILE.ftf",
                tpc::describe_columns(tpc::Contents::clusters) + "or, of points:\n" +
                    tpc::describe_columns(tpc::Contents::points));
  command.output("-o,--output", flags->output, "A row for each track");
  command.output("--labels", flags->labels, "A row for each cluster, with its track or -1");
  command.option("--pads", flags->pads, "The table of clusterize, for its dead pads");
  command.option("--distortions", flags->distortions, "A map of corrections: [sector,]x,y,z,dx,dy,dz");
  command.option("--min-clusters", flags->config.min_clusters,
                 "The fewest clusters of a track (default 10, or 60% of the rows)");
  command.option("--min-stiff-clusters", flags->config.min_stiff_clusters,
                 "The same for a track that does not curl up (default 18, or 60% of the rows)");
  command.flag("--no-merging", flags->no_merging, "Leave pieces and the half turns of loopers apart");
  flags->detector.add_to(command);
  command.action([flags](Session& session) { run_track(*flags, session); });
}

}  // namespace

void add_tpc(Command femto) {
  Command tpc = femto.subcommand("tpc", "Time projection chambers, with ALICE's built in");
  add_tpc_simulate(tpc.subcommand("simulate", "Make digits and their truth from overlapping collisions"));
  add_clusterize(tpc.subcommand("clusterize", "Turn digits into packed clusters"));
  add_track(tpc.subcommand("track", "Find and fit tracks"));
  add_tpc_calibrate(
      tpc.subcommand("calibrate", "Measure gains, the drift velocity and distortions with tracks"));
  add_tpc_evaluate(tpc.subcommand("evaluate", "Compare tracks with a simulation's truth"));
  add_tpc_compression(tpc);
}

}  // namespace femto::cli

#include <fmt/format.h>

#include "cli/session.hpp"
#include "cli/tpc_flags.hpp"
#include "femto/tpc/evaluation.hpp"
#include "femto/tpc/evaluation_input.hpp"

namespace femto::cli {
namespace {

struct EvaluateFlags {
  TableFlags clusters;
  std::string particles, tracks, labels, label_column = "track";
  DetectorFlags detector;
  tpc::EvaluationConfig config;
};

void report_fraction(Session& session, const char* key, const char* label, tpc::Fraction fraction) {
  const auto value = fraction.value();
  session.summary()[key] = value ? nlohmann::ordered_json(*value) : nullptr;
  session.print(fmt::format("{:<27}{:>8}  {} of {}\n", label,
                            value ? fmt::format("{:.2f}%", 100 * *value) : "n/a", fraction.part,
                            fraction.whole));
}

void report_resolution(Session& session, const char* key, const char* label,
                       const std::optional<tpc::Spread>& spread) {
  session.summary()[key] = spread ? nlohmann::ordered_json(spread->width) : nullptr;
  session.print(spread ? fmt::format("{:<27}{:7.2f}%  median {:+.2f}%\n", label, 100 * spread->width,
                                     100 * spread->median)
                       : fmt::format("{:<27}{:>8}\n", label, "n/a"));
}

void run_evaluate(const EvaluateFlags& flags, Session& session) {
  const tpc::Detector detector = flags.detector.read();
  const auto input =
      tpc::EvaluationInput::read({flags.clusters.file, flags.particles, flags.tracks, flags.labels,
                                  to_lower(flags.label_column), flags.clusters.columns},
                                 session.progress());
  tpc::Evaluation result;
  session.measure([&](bool) {
    const Stopwatch watch;
    result = evaluate(detector, {input.row, input.particle, input.track}, input.particles, input.tracks,
                      flags.config);
    Timing timing;
    timing.stages.add("evaluate", watch.seconds());
    return timing;
  });

  auto& summary = session.summary();
  summary["findable_primaries"] = result.primaries.whole;
  summary["findable_secondaries"] = result.secondaries.whole;
  summary["counted_tracks"] = result.fakes.whole;
  report_fraction(session, "efficiency", "efficiency, primaries", result.primaries);
  report_fraction(session, "secondary_efficiency", "efficiency, secondaries", result.secondaries);
  report_fraction(session, "clone_rate", "clones", result.clones);
  report_fraction(session, "fake_rate", "fakes", result.fakes);
  report_fraction(session, "long_fake_rate", "fakes among long tracks", result.long_fakes);
  report_fraction(session, "attached_fraction", "clusters on tracks", result.attached);
  report_resolution(session, "pt_resolution", "pT resolution", result.pt_resolution);
  report_resolution(session, "pt_resolution_1gev", "pT resolution at 1 GeV", result.pt_resolution_1gev);
  summary["pulls"] = nlohmann::ordered_json::object();
  for (std::size_t i = 0; const std::string name : {"y", "z", "sin_phi", "tgl", "q_over_pt"}) {
    if (const auto& pull = result.pulls[i++]) {
      summary["pulls"][name] = {{"width", pull->width}, {"median", pull->median}, {"rms", pull->rms}};
      session.print(fmt::format("{:<27}{:7.2f}   median {:+.2f}, r.m.s. {:.2f}\n", "pull width, " + name,
                                pull->width, pull->median, pull->rms));
    }
  }
}

}  // namespace

void add_tpc_evaluate(Command command) {
  constexpr auto needed = Command::Need::required;
  const auto flags = std::make_shared<EvaluateFlags>();
  command.table("clusters", flags->clusters, "A table of clusters with their truth",
                "  row, particle   as 'femto tpc clusterize' writes them\n--column applies to each table "
                "that has its SOURCE.\n");
  command.option("--particles", flags->particles, "The simulation's table of particles", needed);
  command.option("--tracks", flags->tracks, "The table of tracks", needed);
  command.option("--labels", flags->labels, "Each cluster's track (default: in the table of clusters)");
  command.option("--label-column", flags->label_column, "The labels' name (default: track)");
  command.option("--min-rows", flags->config.min_rows, "The rows that make a particle findable (default 70)");
  command.option("--min-pt", flags->config.min_pt, "Its least pT in GeV (default 0.15)");
  command.option("--max-eta", flags->config.max_eta, "Its greatest |eta| (default 0.9)");
  flags->detector.add_to(command);
  command.action([flags](Session& session) { run_evaluate(*flags, session); });
}

}  // namespace femto::cli

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/hgcal/hit_file.hpp"

namespace femto::cli {
namespace {

constexpr auto required = Command::Need::required;

struct ConditionsFlags {
  std::string file;
  std::optional<std::int64_t> run;

  void add_to(Command command) {
    command.option("--conditions", file, "A TOML file of geometry and constants, by run range");
    command.option("--run", run, "The run whose conditions apply");
  }
  hgcal::Intervals read() const { return file.empty() ? hgcal::Intervals() : hgcal::Intervals::read(file); }
};

struct ReconstructFlags {
  TableFlags input;
  std::string output;
  std::string hits_output;
  ConditionsFlags conditions;
  hgcal::Config config;
  std::string scintillator_rule = "2x2";
  bool ignore_truth = false;
};

struct SimulateFlags {
  std::string output;
  ConditionsFlags conditions;
  hgcal::SimulationConfig config;
  std::int64_t events = 1;
  std::int64_t seed = 1;
  bool no_noise = false;
};

std::string share_text(std::optional<double> share) { return share ? fmt::format("{:.3f}", *share) : "n/a"; }

nlohmann::ordered_json share_json(std::optional<double> share) {
  if (!share) return nullptr;
  return *share;
}

void run_reconstruct(ReconstructFlags flags, Session& session) {
  if (flags.scintillator_rule != "2x2" && flags.scintillator_rule != "all")
    throw InputError("--scintillator-rule must be 2x2 or all, not " + quote(flags.scintillator_rule));
  flags.config.two_by_two = flags.scintillator_rule == "2x2";
  const hgcal::Reconstructor reconstructor(session.device(), flags.config);
  const hgcal::HitFile file{.input = {flags.input.file, flags.input.columns},
                            .run = flags.conditions.run,
                            .use_truth = !flags.ignore_truth,
                            .insists_on_run = true};
  const hgcal::Intervals intervals = flags.conditions.read();
  session.require_rereadable(flags.input.file);
  const auto clusters = io::TableWriter::if_named(flags.output, &session.device().threads());
  const auto hits = io::TableWriter::if_named(flags.hits_output, &session.device().threads());

  hgcal::FileReport report;
  session.measure_stages([&](bool is_last) {
    hgcal::RunConditions conditions(session.device(), intervals);
    report = is_last ? reconstruct_file(reconstructor, conditions, file, clusters.get(), hits.get(),
                                        session.progress())
                     : reconstruct_file(reconstructor, conditions, file, nullptr, nullptr);
    return report.stages;
  });
  io::TableWriter::commit_all({clusters.get(), hits.get()});

  std::string text =
      fmt::format("{} events, {} hits, {} above the noise cut: {} clusters with {:.1f} GeV", report.events,
                  report.hits, report.selected_hits, report.clusters, report.energy);
  auto& summary = session.summary();
  summary["events"] = report.events;
  summary["hits"] = report.hits;
  summary["selected_hits"] = report.selected_hits;
  summary["clusters"] = report.clusters;
  summary["energy_gev"] = report.energy;
  summary["conditions_filled"] = report.conditions_filled;
  if (const auto& truth = report.truth) {
    text +=
        fmt::format("\nefficiency {}, purity {}, {} clusters of noise alone", share_text(truth->efficiency()),
                    share_text(truth->purity()), truth->noise_clusters());
    summary["efficiency"] = share_json(truth->efficiency());
    summary["purity"] = share_json(truth->purity());
    summary["noise_clusters"] = truth->noise_clusters();
  }
  session.print_line(text);
}

void run_simulate(SimulateFlags flags, Session& session) {
  if (flags.events < 0) throw InputError("--events cannot be negative");
  flags.config.seed = static_cast<std::uint64_t>(flags.seed);
  flags.config.noise = !flags.no_noise;
  const hgcal::Intervals intervals = flags.conditions.read();
  const hgcal::Simulator simulator(intervals.find(flags.conditions.run), flags.config);
  const ThreadPool& threads = session.device().threads();
  io::TableWriter hits(flags.output, &threads);

  hgcal::FileReport report;
  session.measure_stages([&](bool is_last) {
    report = simulate_file(simulator, threads, flags.events, flags.conditions.run, is_last ? &hits : nullptr,
                           session.progress());
    return report.stages;
  });
  hits.commit();
  session.print_line(
      fmt::format("{} events, {} hits with {:.1f} GeV", report.events, report.hits, report.energy));
  session.summary()["events"] = report.events;
  session.summary()["hits"] = report.hits;
  session.summary()["energy_gev"] = report.energy;
}

void add_reconstruct(Command command) {
  const auto flags = std::make_shared<ReconstructFlags>();
  hgcal::Config& config = flags->config;
  command.table("hits", flags->input, "A table of raw hits", io::describe(hgcal::HitColumns().schema()));
  command.output("-o,--output", flags->output, "A row for each cluster");
  command.output("--hits-out", flags->hits_output, "A row for each hit, calibrated and with its cluster");
  flags->conditions.add_to(command);
  command.option("--noise-cut", config.noise_cut, "Hits below so many sigma are not clustered (default 3)");
  command.option("--seed-threshold", config.seed_threshold,
                 "The density that a seed needs, in sigma (default 9)");
  command.option("--silicon-radius", config.silicon_radius, "The density radius in cm (default 1.3)");
  command.option("--scintillator-radius", config.scintillator_radius,
                 "The same in eta and phi (default 0.0315)");
  command.option("--outlier-factor", config.outlier_factor, "The outlier distance in radii (default 2)");
  command.option("--scintillator-rule", flags->scintillator_rule,
                 "The neighbours in a tile's density: 2x2 (default) or all");
  command.flag("--ignore-truth", flags->ignore_truth, "Do not compare with a column 'particle'");
  command.action([flags](Session& session) { run_reconstruct(*flags, session); });
}

void add_simulate(Command command) {
  const auto flags = std::make_shared<SimulateFlags>();
  command.output("-o,--output", flags->output, "A table of raw hits with their truth", required);
  command.option("--pileup", flags->config.pileup, "The mean number of soft collisions (default 0)");
  command.option("--events", flags->events, "How many events (default 1)");
  command.option("--seed", flags->seed, "Picks the random numbers (default 1)");
  command.option("--particles", flags->config.particles, "Hard photons and pions in an event (default 4)");
  command.flag("--no-noise", flags->no_noise, "Leave out the electronics' noise");
  flags->conditions.add_to(command);
  command.action([flags](Session& session) { run_simulate(*flags, session); });
}

}  // namespace

void add_hgcal(Command femto) {
  Command hgcal = femto.subcommand("hgcal", "CMS's high-granularity calorimeter");
  add_reconstruct(hgcal.subcommand("reconstruct", "Calibrate raw hits and cluster each layer"));
  add_simulate(hgcal.subcommand("simulate", "Make raw hits from parametrised showers, noise and pile-up"));
}

}  // namespace femto::cli

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/hgcal/cluster_file.hpp"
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

struct RegionFlag {
  const char* name;
  hgcal::ShowerConfig::ByRegion hgcal::ShowerConfig::* member;
  const char* help;
};
constexpr RegionFlag region_flags[] = {
    {"--density-radius", &hgcal::ShowerConfig::density_radius,
     "In cm, or 0 for a cluster's own radius. This and the next eight take one value, or one each for CE-E, "
     "CE-H's silicon and the tiles"},
    {"--seeding-distance", &hgcal::ShowerConfig::seeding_distance,
     "A seed's least distance from a denser cluster, likewise"},
    {"--outlier-distance", &hgcal::ShowerConfig::outlier_distance,
     "How far a cluster of low density follows a denser one, in cm"},
    {"--neighbour-weight", &hgcal::ShowerConfig::neighbour_weight,
     "The factor on the neighbours' energies in a density"},
    {"--min-density", &hgcal::ShowerConfig::min_density, "Of a seed, in GeV"},
    {"--min-own-share", &hgcal::ShowerConfig::min_own_share, "A seed's least share of its own density"},
    {"--layer-reach", &hgcal::ShowerConfig::layer_reach, "How many layers are searched on either side"},
    {"--min-hits", &hgcal::ShowerConfig::min_hits, "The fewest hits of a cluster that takes part"},
    {"--min-clusters", &hgcal::ShowerConfig::min_clusters, "The fewest clusters of a shower"}};

struct ShowerFlags {
  TableFlags input;
  std::string output, labels;
  ConditionsFlags conditions;
  std::optional<int> first_layer;
  hgcal::ShowerConfig config;
  std::array<std::string, std::size(region_flags)> by_region;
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

hgcal::ShowerConfig::ByRegion parse_regions(std::string_view name, std::string_view text) {
  std::vector<double> values;
  for (const std::string_view word : split(text, ",")) {
    const std::optional<double> value = parse_number(trim(word));
    if (!value) throw InputError(fmt::format("{} needs numbers, not {}", name, quote(word)));
    values.push_back(*value);
  }
  if (values.size() == 1) values.resize(3, values[0]);
  if (values.size() != 3)
    throw InputError(
        fmt::format("{} needs one number, or three: for CE-E, CE-H's silicon and the tiles", name));
  return {values[0], values[1], values[2]};
}

void run_showers(ShowerFlags flags, Session& session) {
  for (std::size_t i = 0; const RegionFlag& flag : region_flags) {
    if (const std::string& text = flags.by_region[i++]; !text.empty())
      flags.config.*flag.member = parse_regions(flag.name, text);
  }
  const hgcal::ShowerFinder finder(session.device(), flags.config);
  const hgcal::ClusterFile file{{flags.input.file, flags.input.columns},
                                flags.conditions.run,
                                flags.first_layer,
                                /*insists_on_run=*/true};
  const hgcal::Intervals intervals = flags.conditions.read();
  session.require_rereadable(flags.input.file);
  const auto showers = io::TableWriter::if_named(flags.output, &session.device().threads());
  const auto labels = io::TableWriter::if_named(flags.labels, &session.device().threads());

  hgcal::ShowerReport report;
  session.measure_stages([&](bool is_last) {
    report = is_last ? find_showers(finder, intervals, file, showers.get(), labels.get(), session.progress())
                     : find_showers(finder, intervals, file, nullptr, nullptr);
    return report.stages;
  });
  io::TableWriter::commit_all({showers.get(), labels.get()});
  auto& summary = session.summary();
  summary["events"] = report.events;
  summary["clusters"] = report.clusters;
  summary["showers"] = report.showers;
  summary["attached_clusters"] = report.attached_clusters;
  summary["energy_gev"] = report.energy;
  session.print_line(fmt::format("{} events, {} clusters: {} showers with {} of them and {:.1f} GeV",
                                 report.events, report.clusters, report.showers, report.attached_clusters,
                                 report.energy));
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
  command.table("hits", flags->input, "A table of raw or calibrated hits",
                io::describe(hgcal::HitColumns().schema(false)) + "or, of calibrated hits:\n" +
                    io::describe(hgcal::HitColumns().schema(true, false)));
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

void add_showers(Command command) {
  const auto flags = std::make_shared<ShowerFlags>();
  command.table("clusters", flags->input, "A table of layer clusters",
                io::describe(hgcal::LayerClusterVectors().schema()));
  command.output("-o,--output", flags->output, "A row for each shower");
  command.output("--labels", flags->labels, "A row for each cluster, with its shower as 'trackster' or -1");
  flags->conditions.add_to(command);
  command.option("--first-layer", flags->first_layer, "The column 'layer' counts from this in each endcap");
  for (std::size_t i = 0; const RegionFlag& flag : region_flags)
    command.list_option(
        flag.name, flags->by_region[i++],
        fmt::format("{} (default {})", flag.help, fmt::join(flags->config.*flag.member, ",")));
  command.flag("--own-layer-in-density", flags->config.own_layer_in_density,
               "Count the neighbours in a cluster's own layer too");
  command.flag("--own-layer-in-links", flags->config.own_layer_in_links,
               "Let a cluster follow one of its own layer");
  command.action([flags](Session& session) { run_showers(*flags, session); });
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
  add_showers(hgcal.subcommand("showers", "Join layer clusters into three-dimensional showers with CLUE3D"));
  add_simulate(hgcal.subcommand("simulate", "Make raw hits from parametrised showers, noise and pile-up"));
}

}  // namespace femto::cli

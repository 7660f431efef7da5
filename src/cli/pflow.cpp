#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/core/error.hpp"
#include "femto/pflow/channel_file.hpp"
#include "femto/pflow/hit_file.hpp"

namespace femto::cli {
namespace {

constexpr const char* era_help = "The channels and thresholds: run3 (default), run3-2022 or run1";

struct CalorimeterFlags {
  std::string era = "run3";
  std::string channels, thresholds, bad_channels;

  void add_to(Command command) {
    command.option("--era", era, era_help);
    command.option("--channels", channels,
                   "Another calorimeter: a table of its cells, with or without their neighbours");
    command.option("--thresholds", thresholds, "A table of channels with their threshold and seed_threshold");
    command.option("--bad-channels", bad_channels, "A table of channels whose hits are dropped");
  }

  pflow::ChannelMap read() const {
    const pflow::Era chosen = pflow::parse_era(era);
    pflow::ChannelMap map =
        channels.empty() ? pflow::hcal_channels(chosen) : pflow::read_channels(channels, chosen);
    if (!thresholds.empty()) pflow::read_thresholds(thresholds, map);
    if (!bad_channels.empty()) pflow::read_bad_channels(bad_channels, map);
    return map;
  }
};

struct PflowFlags {
  TableFlags input;
  std::string output, fractions, merged;
  CalorimeterFlags calorimeter;
  pflow::Config config;
};

struct PflowSimulateFlags {
  std::string output;
  std::string era = "run3";
  pflow::SimulationConfig config;
  std::int64_t events = 1;
  std::int64_t seed = 1;
  bool no_noise = false;
};

void summarise_pflow(const pflow::FileReport& report, Session& session) {
  session.summary()["events"] = report.events;
  session.summary()["hits"] = report.hits;
  session.summary()["energy_gev"] = report.energy;
}

void run_pflow(const PflowFlags& flags, Session& session) {
  const pflow::Clusterer clusterer(session.device(), flags.calorimeter.read(), flags.config);
  session.require_rereadable(flags.input.file);
  const io::TableInput hits(flags.input.file, flags.input.columns);
  const ThreadPool* const threads = &session.device().threads();
  const auto clusters = io::TableWriter::if_named(flags.output, threads);
  const auto fractions = io::TableWriter::if_named(flags.fractions, threads);
  const auto merged = io::TableWriter::if_named(flags.merged, threads);

  pflow::FileReport report;
  session.measure_stages([&](bool is_last) {
    report = is_last ? cluster_file(clusterer, hits, {clusters.get(), fractions.get(), merged.get()},
                                    session.progress())
                     : cluster_file(clusterer, hits, {});
    return report.stages;
  });
  io::TableWriter::commit_all({clusters.get(), fractions.get(), merged.get()});

  summarise_pflow(report, session);
  session.summary()["clusters"] = report.clusters;
  session.summary()["shower_sigma"] = clusterer.config().sigma();
  session.summary()["fractions"] = report.fractions;
  session.summary()["merged_clusters"] = report.merged_clusters;
  session.print_line(fmt::format("{} events, {} hits: {} clusters with {:.1f} GeV, {} after joining depths",
                                 report.events, report.hits, report.clusters, report.energy,
                                 report.merged_clusters));
}

void run_pflow_simulate(PflowSimulateFlags flags, Session& session) {
  if (flags.events < 0) throw InputError("--events cannot be negative");
  flags.config.era = pflow::parse_era(flags.era);
  flags.config.seed = static_cast<std::uint64_t>(flags.seed);
  flags.config.noise = !flags.no_noise;
  const pflow::Simulator simulator(flags.config);
  const ThreadPool& threads = session.device().threads();
  io::TableWriter hits(flags.output, &threads);

  pflow::FileReport report;
  session.measure_stages([&](bool is_last) {
    report = simulate_file(simulator, threads, flags.events, is_last ? &hits : nullptr, session.progress());
    return report.stages;
  });
  hits.commit();
  summarise_pflow(report, session);
  session.print_line(
      fmt::format("{} events, {} hits with {:.1f} GeV", report.events, report.hits, report.energy));
}

void add_pflow_simulate(Command command) {
  const auto flags = std::make_shared<PflowSimulateFlags>();
  command.output("-o,--output", flags->output, "A table of hits", Command::Need::required);
  command.option("--era", flags->era, era_help);
  command.option("--jets", flags->config.jets, "Jets in an event (default 4)");
  command.option("--pileup", flags->config.pileup, "The mean number of soft collisions (default 0)");
  command.option("--events", flags->events, "How many events (default 1)");
  command.option("--seed", flags->seed, "Picks the random numbers (default 1)");
  command.flag("--no-noise", flags->no_noise, "Leave out the electronics' noise");
  command.action([flags](Session& session) { run_pflow_simulate(*flags, session); });
}

void add_pflow_channels(Command command) {
  const auto flags = std::make_shared<PflowFlags>();
  command.output("-o,--output", flags->output, "A row for each channel", Command::Need::required);
  flags->calorimeter.add_to(command);
  command.action([flags](Session& session) {
    const pflow::ChannelMap map = flags->calorimeter.read();
    io::TableWriter writer(flags->output);
    pflow::write_channels(map, writer);
    writer.commit();
    session.summary()["channels"] = map.size();
    session.print_line(fmt::format("{} channels", map.size()));
  });
}

}  // namespace

void add_pflow(Command femto) {
  Command command = femto.subcommand("pflow", "Particle-flow clustering of hadron-calorimeter hits");
  add_pflow_simulate(command.subcommand("simulate", "Make hits from noise, pile-up and jets"));
  add_pflow_channels(command.subcommand("channels", "Write the channel map, as --channels reads it"));

  const auto flags = std::make_shared<PflowFlags>();
  command.table("hits", flags->input, "A table of hits", pflow::describe_hit_columns());
  command.output("-o,--output", flags->output, "A row for each cluster within one depth");
  command.output("--fractions", flags->fractions, "A row for each share of a hit in a cluster");
  command.output("--merged", flags->merged, "A row for each cluster after joining depths");
  flags->calorimeter.add_to(command);
  command.option("--shower-sigma", flags->config.shower_sigma,
                 "The width of a shower in cm (default 10, or by the size of the cells)");
  command.option("--max-rounds", flags->config.max_rounds, "The most rounds of energy sharing (default 50)");
  command.option("--stopping-tolerance", flags->config.stopping_tolerance,
                 "The move in eta and phi that ends the rounds (default 1e-8)");
  command.action([flags](Session& session) { run_pflow(*flags, session); });
}

}  // namespace femto::cli

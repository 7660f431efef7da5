#include <memory>
#include <random>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/model_flags.hpp"
#include "cli/session.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/generate/generator.hpp"
#include "femto/generate/output/event_writer.hpp"

namespace femto::cli {
namespace {

using namespace femto::generate;

struct GenerateFlags {
  std::vector<std::string> processes;
  std::optional<std::int64_t> events;
  std::optional<std::int64_t> seed;
  std::optional<double> overweight;
  std::optional<double> accuracy;
  bool weighted = false;
  std::string output;
  std::string gridpack;
  std::string from;
  std::string run_card;
  std::string process_card;
  ModelFlags model;
};

void check(const GenerateFlags& flags) {
  if (flags.events.value_or(0) < 0 || flags.seed.value_or(0) < 0)
    throw InputError("--events and --seed cannot be negative");
  if (!flags.output.empty() && flags.output == flags.gridpack)
    throw InputError("-o and --gridpack name the same file");
  const bool has_settings = !flags.processes.empty() || !flags.run_card.empty() ||
                            !flags.process_card.empty() || !flags.model.param_card.empty() ||
                            !flags.model.settings.empty() || flags.overweight || flags.accuracy ||
                            !flags.model.precision_name.empty();
  if (!flags.from.empty() && has_settings)
    throw InputError(
        "a gridpack's settings are frozen: --from takes no process, card, --set, --precision, --overweight "
        "or --accuracy");
}

// Later sources win: the parameter and run cards, the process card's `set` commands, then the command line.
GeneratorConfig read_config(const GenerateFlags& flags, Progress& progress) {
  GeneratorConfig config{.precision = flags.model.precision()};
  if (!flags.model.param_card.empty()) config.parameters.read_card(flags.model.param_card);
  if (!flags.run_card.empty()) config.run.read(flags.run_card, progress);
  if (!flags.process_card.empty()) config.read_process_card(flags.process_card, progress);
  config.processes.insert(config.processes.end(), flags.processes.begin(), flags.processes.end());
  for (const auto& [name, value] : flags.model.assignments()) config.set(name, value, progress);
  config.overweight = flags.overweight.value_or(config.overweight);
  config.accuracy = flags.accuracy.value_or(config.accuracy);
  if (config.run.flag("gridpack") && flags.gridpack.empty())
    progress.note("gridpack = True has no effect without --gridpack FILE");
  return config;
}

std::uint64_t choose_seed(const GenerateFlags& flags, const RunCard& card, Session& session) {
  if (flags.seed) return *flags.seed;
  if (const std::int64_t given = *parse_integer(card.word("iseed")); given > 0) return given;
  const std::string own = std::to_string(1 + std::random_device{}() % 2'000'000'000);
  const std::uint64_t seed = *parse_integer(session.device().ranks().all_gather(own)[0]);
  session.progress().note(fmt::format("the seed is {0}; --seed {0} gives these events again", seed));
  return seed;
}

void report(const RunInfo& info, const EventRequest& request, const EventSummary& summary, Session& session) {
  const double efficiency = summary.points_tried > 0 ? static_cast<double>(summary.events) /
                                                           static_cast<double>(summary.points_tried)
                                                     : 0;
  session.summary().update({{"cross_section_pb", info.cross_section.value},
                            {"error_pb", info.cross_section.error},
                            {"events", summary.events},
                            {"points_tried", summary.points_tried},
                            {"efficiency", efficiency},
                            {"overweight_fraction", summary.overweight_fraction},
                            {"warm_up_points", info.warm_up_points},
                            {"subprocesses", info.subprocesses},
                            {"seed", request.seed}});
  session.print(fmt::format("cross section: {:.6g} +- {:.2g} pb\n", info.cross_section.value,
                            info.cross_section.error));
  for (const auto& [tag, part] : info.processes) {
    session.summary()["processes"].push_back(
        {{"id", tag}, {"cross_section_pb", part.value}, {"error_pb", part.error}});
    if (info.processes.size() > 1)
      session.print(fmt::format("  process {}: {:.6g} +- {:.2g} pb\n", tag, part.value, part.error));
  }
  if (summary.events == 0) return;
  session.print(
      fmt::format("{} events from {} points: efficiency {:.3g}%, with {:.2g}% of the cross section above the "
                  "maximum weight\n",
                  summary.events, summary.points_tried, 100 * efficiency, 100 * summary.overweight_fraction));
  if (summary.overweight_fraction > info.config.overweight) {
    session.progress().warn(
        fmt::format("more of this sample lay above the maximum weight than the {:.2g}% aimed at",
                    100 * info.config.overweight));
  }
}

void run(const GenerateFlags& flags, Session& session) {
  check(flags);
  GeneratorConfig config = read_config(flags, session.progress());
  EventRequest request{.seed = config.seed = choose_seed(flags, config.run, session),
                       .weighted = flags.weighted};
  std::optional<EventWriter> writer;
  std::optional<io::OutputFile> pack;
  if (!flags.output.empty()) writer.emplace(flags.output, session.device());
  if (!flags.gridpack.empty() && session.is_first_rank()) pack.emplace(flags.gridpack);

  const InterruptCheck interrupts(Terminal::stop_if_interrupted);  // progress may come only every few seconds
  std::optional<Generator> generator;
  EventSummary summary;
  session.measure([&](bool is_last) {
    generator = flags.from.empty()
                    ? Generator(session.device(), config, session.progress())
                    : Generator::from_gridpack(session.device(), flags.from, session.progress());
    // With no file to write and no count given, only the cross section is wanted.
    request.events =
        flags.events.value_or(writer ? *parse_integer(generator->info().config.run.word("nevents")) : 0);
    if (writer && is_last) writer->write_header(generator->info(), request);
    Timing timing{generator->warm_up_times()};
    const auto write = [&](std::span<Event> events) {
      const Stopwatch watch;
      if (writer && is_last) writer->write(events);
      timing.io_seconds += watch.seconds();
    };
    summary = generator->generate(request, write, session.progress());
    timing.stages.add(summary.times);
    return timing;
  });

  if (pack) {
    pack->write(generator->gridpack());
    pack->sync();
  }
  if (writer) writer->commit();
  if (pack) pack->commit();
  report(generator->info(), request, summary, session);
}

}  // namespace

void add_generate(Command femto) {
  const auto flags = std::make_shared<GenerateFlags>();
  Command command = femto.subcommand("generate", "Generate unweighted leading-order events");
  command.option("process", flags->processes,
                 "One or more, such as \"p p > t t~ j\"; \"define l = e+ e-\" makes a label");
  command.option("-n,--events", flags->events, "How many (default: the run card's nevents, 10000)");
  command.option("--seed", flags->seed,
                 "The same seed gives the same events (default: the run card's iseed, or a new one)");
  command.option("-o,--output", flags->output,
                 "FILE.lhe[.gz] or FILE.hepmc[.gz]; without it, only the cross section is found");
  command.option("--run-card", flags->run_card, "Beams, scales and cuts, in MadGraph's form");
  command.option("--proc-card", flags->process_card, "A MadGraph command file");
  flags->model.add_to(command);
  command.option("--overweight", flags->overweight,
                 "The most of the cross section that may lie above the maximum weight (default 0.001)");
  command.option("--accuracy", flags->accuracy,
                 "The relative error to aim at for the cross section (default 0.002)");
  command.flag("--weighted", flags->weighted, "Keep every point inside the cuts, with its weight");
  command.option("--gridpack", flags->gridpack, "Store the settings and the tuned grids in this file");
  command.option("--from", flags->from, "Start from such a file");
  command.shared_action([flags](Session& session) { run(*flags, session); });
}

}  // namespace femto::cli

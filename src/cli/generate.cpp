#include <memory>
#include <random>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/model_flags.hpp"
#include "cli/session.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/generate/generator.hpp"
#include "femto/generate/output/event_writer.hpp"
#include "femto/generate/scan.hpp"
#include "femto/io/table_writer.hpp"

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
  bool dry_run = false;
  bool list_settings = false;
  std::string output;
  std::string gridpack;
  std::string from;
  std::string cards;
  std::string run_card;
  std::string process_card;
  std::string madspin_card;
  std::string reweight_card;
  std::string scan_table;
  ModelFlags model;
};

void check(const GenerateFlags& flags) {
  if (flags.events.value_or(0) < 0 || flags.seed.value_or(0) < 0)
    throw InputError("--events and --seed cannot be negative");
  if (flags.events > 0 && flags.output.empty() && !flags.dry_run)
    throw InputError("--events needs -o FILE, or the events would be thrown away");
  if (flags.dry_run && !flags.from.empty())
    throw InputError("--dry-run checks cards and settings, and takes no --from");
  if (!flags.output.empty() && flags.output == flags.gridpack)
    throw InputError("-o and --gridpack name the same file");
  const bool has_settings =
      !flags.processes.empty() || !flags.run_card.empty() || !flags.process_card.empty() ||
      !flags.model.param_card.empty() || !flags.model.settings.empty() || flags.overweight ||
      flags.accuracy || !flags.model.precision_name.empty() || !flags.cards.empty() ||
      !flags.madspin_card.empty() || !flags.reweight_card.empty() || !flags.model.model.empty();
  if (!flags.from.empty() && has_settings)
    throw InputError(
        "a gridpack's settings are frozen: --from takes no process, card, --set, --precision, --overweight "
        "or --accuracy");
}

// Later sources win, and the command line is the last.
GeneratorConfig read_config(const GenerateFlags& flags, Progress& progress) {
  GeneratorConfig config{.precision = flags.model.precision()};
  flags.model.choose_scheme(config.parameters);
  config.read_cards({flags.cards, flags.process_card, flags.run_card, flags.model.param_card,
                     flags.madspin_card, flags.model.model, flags.reweight_card},
                    progress);
  config.processes.insert(config.processes.end(), flags.processes.begin(), flags.processes.end());
  for (const auto& assignment : flags.model.assignments())
    config.obstacles.attempt([&] { config.set(assignment.first, assignment.second, progress); });
  config.overweight = flags.overweight.value_or(config.overweight);
  config.accuracy = flags.accuracy.value_or(config.accuracy);
  if (config.run.gridpack && flags.gridpack.empty())
    progress.note("gridpack = True has no effect without --gridpack FILE");
  return config;
}

std::uint64_t choose_seed(const GenerateFlags& flags, const RunCard& card, Session& session) {
  if (flags.seed) return *flags.seed;
  if (card.seed > 0) return card.seed;
  const std::string own = std::to_string(1 + std::random_device{}() % 2'000'000'000);
  const std::uint64_t seed = *parse_integer(session.device().ranks().all_gather(own)[0]);
  session.progress().note(fmt::format("the seed is {0}; --seed {0} gives these events again", seed));
  return seed;
}

void report_reweighting(const RunInfo& info, const EventSummary& summary, Session& session) {
  for (std::size_t i = 0; i < summary.reweighted.size(); ++i) {
    const std::string& name = info.config.reweighting[i].name;
    const auto [value, error] = summary.reweighted[i];
    session.summary()["reweighted"].push_back(
        {{"name", name}, {"cross_section_pb", value}, {"error_pb", error}});
    session.print_line(fmt::format("  reweighted to {}: {:.6g} +- {:.2g} pb", name, value, error));
  }
}

void check_overweight(const RunInfo& info, const EventSummary& summary, Session& session) {
  if (summary.overweight_fraction <= info.config.overweight) return;
  session.progress().warn(
      fmt::format("more of this sample lay above the maximum weight than the {:.2g}% aimed at",
                  100 * info.config.overweight));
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
                            {"invalid_points", info.invalid_points + summary.invalid_points},
                            {"subprocesses", info.subprocesses},
                            {"seed", request.seed}});
  session.print_line(
      fmt::format("cross section: {:.6g} +- {:.2g} pb", info.cross_section.value, info.cross_section.error));
  for (const auto& [tag, part] : info.processes) {
    session.summary()["processes"].push_back(
        {{"id", tag}, {"cross_section_pb", part.value}, {"error_pb", part.error}});
    if (info.processes.size() > 1)
      session.print_line(fmt::format("  process {}: {:.6g} +- {:.2g} pb", tag, part.value, part.error));
  }
  if (summary.events == 0) return;
  session.print_line(
      fmt::format("{} events from {} points: efficiency {:.3g}%, with {:.2g}% of the cross section above the "
                  "maximum weight",
                  summary.events, summary.points_tried, 100 * efficiency, 100 * summary.overweight_fraction));
  report_reweighting(info, summary, session);
  check_overweight(info, summary, session);
}

void dry_run(const GeneratorConfig& config, Session& session) {
  RunInfo info;
  session.measure([&](bool /*is_last*/) {
    info = Generator::dry_run(session.device(), Scan(config).config(0), session.progress());
    return Timing{};
  });
  session.summary().update(
      {{"subprocesses", info.subprocesses}, {"settings", nlohmann::ordered_json::object()}});
  for (const auto& [name, value] : info.config.run.values()) session.summary()["settings"][name] = value;
  session.print(
      fmt::format("nothing stands in the way of this run, which has {} subprocesses\n", info.subprocesses));
}

/// One run: its files, which are opened before any long work, and what it gave.
class Sample {
 public:
  Sample(const GenerateFlags& flags, const std::string& output, const std::string& gridpack,
         std::uint64_t seed, Session& session)
      : request{.seed = seed, .weighted = flags.weighted},
        flags_(flags),
        session_(session),
        wants_pack_(!gridpack.empty()) {
    if (!output.empty()) writer_.emplace(output, session.device());
    if (wants_pack_ && session.is_first_rank()) pack_.emplace(gridpack);
  }

  /// The files are written only if `is_last`.
  Timing make(const Generator& generator, bool is_last) {
    // The warm-up is safe on the disk before the events begin, in case the job is stopped.
    if (wants_pack_ && is_last) {
      const std::string bytes = generator.gridpack();
      if (pack_) pack_->write(bytes), pack_->commit();
    }
    // With no file to write, only the cross sections are wanted, and those of other points need events.
    const GeneratorConfig& config = generator.info().config;
    request.events = flags_.events.value_or(
        writer_ || (!config.reweighting.empty() && !wants_pack_) ? config.run.events : 0);
    if (writer_ && is_last) writer_->write_header(generator.info(), request);
    Timing timing{generator.warm_up_times()};
    const auto write = [&](std::span<Event> events) {
      const Stopwatch watch;
      if (writer_ && is_last) writer_->write(events);
      timing.io_seconds += watch.seconds();
    };
    summary = generator.generate(request, write, session_.progress());
    timing.stages.add(summary.times);
    return timing;
  }

  void commit() {
    if (writer_) writer_->commit();
  }

  EventRequest request;
  EventSummary summary;

 private:
  const GenerateFlags& flags_;
  Session& session_;
  bool wants_pack_;
  std::optional<EventWriter> writer_;
  std::optional<io::OutputFile> pack_;
};

// `events.lhe.gz` becomes `events_03.lhe.gz`.
std::string numbered(const std::filesystem::path& file, std::size_t point, std::size_t points) {
  if (file.empty()) return "";
  std::error_code ignored;
  if (file == "-" || (exists(file, ignored) && !is_regular_file(file, ignored)))
    throw InputError("a scan writes a file for each point, so it needs a name, and not " +
                     quote(file.string()));
  std::string name = file.filename().string();
  const std::size_t ending =
      std::min({name.rfind(".lhe"), name.rfind(".hepmc"), name.rfind('.'), name.size()});
  name.insert(ending,
              fmt::format("_{:0{}}", point + 1, std::max<std::size_t>(2, std::to_string(points).size())));
  return (file.parent_path() / name).string();
}

void write_scan_table(const nlohmann::ordered_json& rows, io::TableWriter& table) {
  std::vector<std::pair<std::string, std::vector<double>>> values;
  for (const auto& [name, first] : rows[0].items()) {
    if (!first.is_number()) continue;
    std::vector<double>& column = values.emplace_back(name, std::vector<double>()).second;
    for (const auto& row : rows) column.push_back(row[name]);
  }
  std::vector<io::Column> columns;
  columns.reserve(values.size());
  for (const auto& [name, column] : values) columns.emplace_back(name, column);
  table.write(columns);
  table.commit();
}

// Each point's files are kept as soon as it ends, and its line is printed then.
void run_scan(const GenerateFlags& flags, const GeneratorConfig& config, Session& session) {
  const Scan scan(config);
  const auto table = io::TableWriter::if_named(session.is_first_rank() ? flags.scan_table : "");
  nlohmann::ordered_json rows;
  std::optional<Generator> generator;
  const auto run_point = [&](std::size_t point, bool is_last) {
    const GeneratorConfig own = scan.config(point);
    const std::string output = numbered(flags.output, point, scan.size());
    Sample sample(flags, output, numbered(flags.gridpack, point, scan.size()), own.seed, session);
    generator = generator ? Generator(session.device(), own, *generator, session.progress())
                          : Generator(session.device(), own, session.progress());
    Timing timing = sample.make(*generator, is_last);
    if (!is_last) return timing;
    sample.commit();
    check_overweight(generator->info(), sample.summary, session);
    nlohmann::ordered_json& row = rows.emplace_back();
    for (const auto& [name, value] : scan.values(point)) row[name] = value;
    for (const int pdg : config.parameters.automatic_widths)
      row[own.parameters.name_of(CardEntry::width(pdg))] =
          generator->info().config.parameters.value(CardEntry::width(pdg));
    row.update({{"cross_section_pb", generator->info().cross_section.value},
                {"error_pb", generator->info().cross_section.error}});
    std::string heading, line;
    for (const auto& [name, value] : row.items())
      heading += fmt::format("{:>17}", name), line += fmt::format("{:17.7g}", value.get<double>());
    session.print_line(point == 0 ? heading + "\n" + line : line);
    if (!output.empty()) row["file"] = output;
    return timing;
  };
  const auto run_points = [&](bool is_last) {
    Timing timing;
    generator.reset();
    for (std::size_t point = 0; point < scan.size(); ++point) {
      const Timing part = run_point(point, is_last);
      timing.stages.add(part.stages), timing.io_seconds += part.io_seconds;
    }
    return timing;
  };
  try {
    session.measure(run_points);
  } catch (...) {
    if (table && !rows.empty()) write_scan_table(rows, *table);  // the points that were finished
    throw;
  }
  session.summary().update({{"scan", rows}, {"seed", config.seed}});
  if (table) write_scan_table(rows, *table);
}

void run(const GenerateFlags& flags, Session& session) {
  if (flags.list_settings) return session.print(RunCard::help());
  check(flags);
  GeneratorConfig config = read_config(flags, session.progress());
  if (flags.dry_run) return dry_run(config, session);
  constexpr double seconds_for_each_event = 1e-4;  // of a process with a jet or two
  session.expect_work(seconds_for_each_event * static_cast<double>(flags.events.value_or(config.run.events)));
  config.seed = choose_seed(flags, config.run, session);
  const InterruptCheck interrupts(stop_if_interrupted);  // progress may come only every few seconds
  if (!config.parameters.scans.empty()) return run_scan(flags, config, session);
  if (!flags.scan_table.empty()) {
    config.obstacles.raise();
    throw InputError("--scan-table needs a parameter with a scan, as in --set \"mt=scan:[170, 175]\"");
  }

  Sample sample(flags, flags.output, flags.gridpack, config.seed, session);
  std::optional<Generator> generator;
  session.measure([&](bool is_last) {
    generator = flags.from.empty()
                    ? Generator(session.device(), config, session.progress())
                    : Generator::from_gridpack(session.device(), flags.from, session.progress());
    return sample.make(*generator, is_last);
  });
  sample.commit();
  report(generator->info(), sample.request, sample.summary, session);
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
  command.output("-o,--output", flags->output,
                 "FILE.lhe[.gz] or FILE.hepmc[.gz]; without it, only the cross section is found");
  command.option("--cards", flags->cards, "A set of MadGraph's cards, by the PREFIX of PREFIX_proc_card.dat");
  command.flag("--dry-run", flags->dry_run,
               "Find the subprocesses and list every obstacle, without integrating");
  command.flag("--list-settings", flags->list_settings, "Print the run card's settings, with their defaults");
  command.option("--run-card", flags->run_card, "Beams, scales and cuts, in MadGraph's form");
  command.option("--proc-card", flags->process_card, "A MadGraph command file");
  command.option("--madspin-card", flags->madspin_card, "Decays for the finished events, in MadSpin's form");
  command.option("--reweight-card", flags->reweight_card,
                 "Other parameters to give each event a weight for, in MadGraph's form");
  command.output("--scan-table", flags->scan_table,
                 "For parameters with values scan:[...], a table of the cross sections");
  flags->model.add_to(command);
  command.option("--overweight", flags->overweight,
                 "The most of the cross section that may lie above the maximum weight (default 0.001)");
  command.option("--accuracy", flags->accuracy,
                 "The relative error to aim at for the cross section (default 0.002)");
  command.flag("--weighted", flags->weighted, "Keep every point inside the cuts, with its weight");
  command.output("--gridpack", flags->gridpack, "Store the settings and the tuned grids in this file");
  command.option("--from", flags->from, "Start from such a file");
  command.footer([] {
    return "Settings of the run card and of --set, with their defaults. --list-settings adds the cuts:\n" +
           RunCard::help(/*with_cuts=*/false);
  });
  command.shared_action([flags](Session& session) { run(*flags, session); });
}

}  // namespace femto::cli

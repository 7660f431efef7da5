#include "cli/command.hpp"

#include <cstdio>
#include <filesystem>
#include <limits>
#include <map>
#include <new>
#include <set>
#include <thread>

#include <CLI/CLI.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/config_file.hpp"
#include "cli/mpi_job.hpp"
#include "cli/session.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/core/version.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/io/output_file.hpp"

namespace femto::cli {
namespace {

template <class T>
void assign(T& target, const std::string& flag, const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    target = text;
  } else if constexpr (std::is_floating_point_v<T>) {
    const auto value = parse_number(text);
    if (!value) throw InputError(fmt::format("{} needs a number, not {}", flag, quote(text)));
    target = *value;
  } else if constexpr (std::is_integral_v<T>) {
    const auto value = parse_integer(text);
    if (!value || !std::in_range<T>(*value))
      throw InputError(fmt::format("{} needs a whole number, not {}", flag, quote(text)));
    target = static_cast<T>(*value);
  } else {
    assign(target.emplace(), flag, text);
  }
}

std::vector<std::string> known_words(const CLI::App& app) {
  std::vector<std::string> words;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
  }
  for (const CLI::App* command : app.get_subcommands({})) words.push_back(command->get_name());
  return words;
}

CLI::App& chosen_command(CLI::App& app) {
  const std::vector<std::string> extra = app.remaining();
  if (!extra.empty()) {
    const std::string word = extra.front().substr(0, extra.front().find('='));
    throw InputError("unknown argument " + quote(word) + suggest(word, known_words(app)));
  }
  if (app.get_subcommands().empty()) return app;
  CLI::App& inner = *app.get_subcommands().front();
  if (!app.parse_order().empty())
    throw InputError(
        fmt::format("{} must come after '{}'", app.parse_order().front()->get_name(), inner.get_name()));
  return chosen_command(inner);
}

// What an option does with a list in a settings file. Those that are not in the map refuse one.
enum class ListUse { each, joined };
using ListUses = std::map<const CLI::Option*, ListUse>;

std::vector<std::string> values_for(const CLI::Option* option, const ConfigEntry& entry,
                                    const ListUses& uses) {
  if (entry.values.size() == 1) return entry.values;
  const auto use = uses.find(option);
  if (use == uses.end()) throw InputError(quote(entry.name) + " takes one value, not a list");
  if (use->second == ListUse::each) return entry.values;
  return {fmt::format("{}", fmt::join(entry.values, ","))};
}

void apply_config(CLI::App& command, const std::string& file, const ListUses& uses) {
  std::vector<std::string> path;
  for (const CLI::App* app = &command; app->get_parent() != nullptr; app = app->get_parent()) {
    path.insert(path.begin(), app->get_name());
  }
  for (const ConfigEntry& entry : read_config(file, path)) {
    const std::string flag = "--" + entry.name;
    CLI::Option* option = command.get_option_no_throw(flag);
    if (option == nullptr) option = command.get_option_no_throw(entry.name);
    try {
      if (option == nullptr)
        throw InputError("unknown flag " + quote(entry.name) + suggest(flag, known_words(command)));
      // The file's values go first, so that the command line wins, also among repeated `--set` flags.
      const std::vector<std::string> given = option->results();
      if (!given.empty() && option->get_positional()) continue;
      option->clear();
      option->add_result(values_for(option, entry, uses));
      option->add_result(given);
      option->run_callback();
    } catch (const std::runtime_error& error) {
      throw InputError(file, entry.line, error.what());
    }
  }
}

// A command's positional arguments are its inputs, and a core takes some 30 MB of those in a second.
double core_seconds_for_inputs(const CLI::App& command) {
  constexpr double bytes_in_a_second = 3e7;
  double bytes = 0;
  for (const CLI::Option* option : command.get_options(&CLI::Option::get_positional)) {
    for (const std::string& name : option->results()) {
      std::error_code is_no_file;
      const std::uintmax_t size = std::filesystem::file_size(name, is_no_file);
      if (!is_no_file) bytes += static_cast<double>(size);
    }
  }
  return bytes / bytes_in_a_second;
}

int report(const char* cause, int status, int rank) {
  // Most failures strike every rank, and the first rank's ends the job before the others repeat it.
  if (rank > 0) std::this_thread::sleep_for(std::chrono::seconds(3));
  write_to_standard_error(fmt::format("femto: error: {}\n", cause));
  return status;
}

}  // namespace

struct Command::Registry {
  CommonFlags common;
  std::string config_file;
  std::string arguments;
  int rank = 0;
  ListUses list_uses;
  std::set<const CLI::App*> shared_by_ranks;
  std::map<const CLI::App*, std::function<void(Session&)>> actions;
  std::multimap<const CLI::App*, const CLI::Option*> required;  // checked late: a settings file may give them
  struct Output {
    const std::string* file;
    io::FileLedger::Use use;
  };
  std::map<const CLI::Option*, Output> outputs;

  /// Whether one of the command's outputs is standard output, which then can carry nothing else.
  bool fills_standard_output(const CLI::App& command) const {
    std::vector<std::string> flags;
    for (const CLI::Option* option : command.get_options()) {
      if (outputs.contains(option) && io::is_standard_output(*outputs.at(option).file))
        flags.push_back(option->get_name());
    }
    if (!flags.empty() && common.json) flags.emplace_back("--json");
    if (flags.size() > 1)
      throw InputError(fmt::format("{} and {} cannot both write to standard output", flags[0], flags[1]));
    return !flags.empty();
  }

  void declare_outputs(const CLI::App& command, io::FileLedger& ledger) const {
    if (!fills_standard_output(command)) ledger.declare_output("-", "standard output");
    for (const CLI::Option* option : command.get_options()) {
      if (!outputs.contains(option)) continue;
      const auto& [file, use] = outputs.at(option);
      if (!file->empty()) ledger.declare_output(*file, option->get_name() + " " + *file, use);
    }
  }

  void run(CLI::App& command) {
    io::FileLedger ledger;
    const io::FileLedger::Open open(ledger);
    const auto action = actions.find(&command);
    if (action == actions.end()) throw InputError("a command is needed\n\n" + command.help());
    if (!config_file.empty()) apply_config(command, config_file, list_uses);
    for (const auto& [owner, option] : required) {
      if (owner == &command && option->empty()) throw InputError(option->get_name() + " is required");
    }
    const bool joins = shared_by_ranks.contains(&command) && !common.no_mpi && Ranks::launched();
    const Ranks ranks = joins ? join_mpi_job() : Ranks();
    rank = ranks.rank();
    if (std::ranges::count(ranks.all_gather(arguments), arguments) != ranks.size())
      throw InputError(
          "the ranks of this MPI job have different arguments; --no-mpi makes them independent runs");
    declare_outputs(command, ledger);
    Session session(common, ranks, fills_standard_output(command));
    session.expect_work(core_seconds_for_inputs(command));
    action->second(session);
    session.finish();
  }
};

int Command::main(int argc, char** argv, const std::function<void(Command)>& add_commands) {
  guard_standard_streams();
  CLI::App app("Fast kernels for particle and nuclear physics", "femto");
  Registry registry;
  for (const char* argument : std::span(argv, argc).subspan(1)) (registry.arguments += argument) += '\0';
  try {
    app.set_version_flag("--version", fmt::format("femto {}", version()));
    app.allow_extras()->require_subcommand(0, 1);
    add_commands(Command(&app, &registry));
    app.parse(argc, argv);
    registry.run(chosen_command(app));
    return 0;
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    return report(error.what(), 2, registry.rank);
  } catch (const InputError& error) {
    return report(error.what(), 2, registry.rank);
  } catch (const std::bad_alloc&) {
    return report("out of memory", 1, registry.rank);
  } catch (const std::exception& error) {
    return report(error.what(), 1, registry.rank);
  }
}

Command Command::subcommand(const std::string& name, const std::string& help) {
  return {app_->add_subcommand(name, help), registry_};
}

template <class T>
void Command::option(const std::string& name, T& value, const std::string& help, Need need) {
  CLI::Option* option = nullptr;
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    option = app_->add_option(name, value, help)->allow_extra_args(!name.starts_with('-'));
    registry_->list_uses[option] = ListUse::each;
  } else {
    option = app_->add_option_function<std::string>(
        name, [&value, name](const std::string& text) { assign(value, name, text); }, help);
    if (name.starts_with('-')) option->take_last();
    if (!std::is_same_v<T, std::string>) option->type_name("NUMBER");
  }
  if (need == Need::required) registry_->required.emplace(app_, option);
}

template void Command::option(const std::string&, std::string&, const std::string&, Need);
template void Command::option(const std::string&, std::vector<std::string>&, const std::string&, Need);
template void Command::option(const std::string&, double&, const std::string&, Need);
template void Command::option(const std::string&, int&, const std::string&, Need);
template void Command::option(const std::string&, std::int64_t&, const std::string&, Need);
template void Command::option(const std::string&, std::optional<int>&, const std::string&, Need);
template void Command::option(const std::string&, std::optional<double>&, const std::string&, Need);
template void Command::option(const std::string&, std::optional<std::int64_t>&, const std::string&, Need);

void Command::list_option(const std::string& name, std::string& value, const std::string& help, Need need) {
  option(name, value, help, need);
  registry_->list_uses[app_->get_option(name)] = ListUse::joined;
}

void Command::output(const std::string& name, std::string& file, const std::string& help, Need need) {
  option(name, file, help, need);
  registry_->outputs[app_->get_option(name.substr(0, name.find(',')))] = {&file,
                                                                          io::FileLedger::Use::written};
}

void Command::checkpoint(const std::string& name, std::string& file, const std::string& help) {
  option(name, file, help);
  registry_->outputs[app_->get_option(name)] = {&file, io::FileLedger::Use::resumed};
}

void Command::table(const std::string& name, TableFlags& table, const std::string& help,
                    const std::string& described) {
  option(name, table.file, help, Need::required);
  option("--column", table.columns, "NAME=SOURCE: the input's column SOURCE serves as NAME; may be repeated");
  app_->footer(
      "Columns of the input, with optional ones in brackets:\n"
      "  [run], [event]  divide the rows into events (also event_id, evt and the like)\n" +
      described);
}

void Command::footer(std::function<std::string()> text) { app_->footer(std::move(text)); }

void Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help)->take_last();
}

void Command::action(std::function<void(Session&)> run) {
  CommonFlags& common = registry_->common;
  option("--device", common.device,
         "auto (default), cpu, baseline, avx2, avx512, cuda[:N], hip[:N] or sycl[:N]");
  option("--threads", common.threads, "Host threads (default: the cores that this process may use)");
  option("--config", registry_->config_file, "A TOML file with any of the flags; the command line wins");
  flag("--json", common.json, "Print one summary object, and nothing else, on standard output");
  option("--repeat", common.repeat, "Do the computation this many times and report the median time");
  flag("-q,--quiet", common.quiet, "Show no progress or notes; warnings remain");
  registry_->actions[app_] = std::move(run);
}

void Command::shared_action(std::function<void(Session&)> run) {
  action(std::move(run));
  flag("--no-mpi", registry_->common.no_mpi, "Run alone, even if started by mpirun or srun");
  registry_->shared_by_ranks.insert(app_);
}

}  // namespace femto::cli

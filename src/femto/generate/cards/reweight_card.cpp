// MadGraph's reweight card: each `launch` starts a point, and the lines after it change its parameters.

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/commands.hpp"
#include "femto/generate/model/slha.hpp"
#include "femto/generate/model/ties.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

// Where MadGraph keeps its files and how it goes about its work, which change no weight.
constexpr std::string_view reweighting_options =
    "rwgt_dir helicity keep_ordering output multicore use_eventid allow_missing_finalstate";

class ReweightCard {
 public:
  ReweightCard(const std::filesystem::path& file, GeneratorConfig& config, Progress& progress)
      : folder_(file.parent_path()), config_(config), progress_(progress), checked_(config.parameters) {}

  void run(std::string_view line) {
    const std::vector<std::string_view> words = split(line);
    const std::string command = to_lower(words[0]);
    const Words rest = Words(words).subspan(1);
    if (command == "launch") return launch(rest);
    if (command == "change") return change(rest);
    if (is_one_of(command, "done 0 exit quit")) return;
    if (command != "set" && command != "compute_widths" && !command.ends_with(".dat"))
      throw InputError("unknown command " + quote(words[0]) + suggest(command, {"launch", "set", "change"}));
    if (config_.reweighting.empty())
      throw InputError("a point starts with launch, which must come before this");
    if (command.ends_with(".dat")) return add_card(folder_ / words[0]);
    const std::vector<std::string_view> assignment = split(line, " \t=");
    const auto settings = command == "set" ? parameter_settings(Words(assignment).subspan(1), checked_)
                                           : automatic_widths(rest, checked_);
    if (settings.empty()) {
      if (rest.size() < 2 || to_lower(rest[0]) != "param_card")
        throw InputError(quote(joined(rest)) + " sets no input of the model" +
                         suggest(rest.empty() ? "" : rest[0], checked_.names()));
      if (unknown_.emplace(rest[1]).second) pass_over_parameter(rest[1], checked_, progress_);
    }
    for (const auto& [entry, value] : settings) add(entry, value);
  }

 private:
  void launch(Words options) {
    if (config_.reweighting.size() == ReweightPoint::most)
      throw InputError(fmt::format("the card is too large: the limit is {} points", ReweightPoint::most));
    ReweightPoint point{next_name_.empty() ? fmt::format("rwgt_{}", config_.reweighting.size() + 1)
                                           : std::exchange(next_name_, "")};
    constexpr std::string_view flag = "--rwgt_name=";
    for (const std::string_view option : options) {
      if (option.starts_with(flag)) point.name = option.substr(flag.size());
    }
    config_.reweighting.push_back(std::move(point));
  }

  void change(Words words) {
    const std::string option = words.empty() ? "" : to_lower(words[0]),
                      value = words.empty() ? "" : joined(words.subspan(1));
    if (option == "rwgt_name") return void(next_name_ = value);
    if ((is_one_of(option, reweighting_options) && value != "2.0") ||
        (option == "mode" && to_lower(value) == "lo"))
      return;
    throw InputError(
        fmt::format("femto cannot honour 'change {}': it reweights to other parameters of the run's own "
                    "model and process",
                    joined(words)));
  }

  void add(const CardEntry& entry, const std::string& value) {
    checked_.set_entry(entry, value, progress_);
    record(entry, value);
  }

  void record(const CardEntry& entry, std::string_view value) {
    config_.reweighting.back().settings.emplace_back(
        fmt::format("{} {}", entry.block, fmt::join(entry.code, " ")), value);
  }

  void add_card(const std::filesystem::path& file) {
    Parameters with_card = config_.parameters;
    with_card.read_card(file, progress_);
    const SlhaCard card(io::TextFile::read(file), *with_card.theory);
    for (const SlhaCard::Line& line : card.lines) {
      const Theory::Input* input = checked_.theory->input(line.entry);
      if (input != nullptr && is_tied_by_restriction(*input) && !with_card.stated.contains(line.entry))
        record(line.entry, follows_its_leader);
      else if (input != nullptr ? !input->frozen
                                : checked_.complex_mass_scheme && line.entry == CardEntry::mass(24))
        add(line.entry, line.value);
    }
    for (const auto& [pdg, modes] : card.decay_tables) config_.reweighting.back().decay_tables[pdg] = modes;
    // A Yukawa coupling that the card lacks follows its mass, which it would not after a `set`.
    for (const Theory::Input& input : with_card.theory->inputs()) {
      const double value = with_card.value(input.entry);
      if (input.tied_to && !is_tied_by_restriction(input) && !with_card.stated.contains(input.entry) &&
          value != config_.parameters.value(input.entry))
        add(input.entry, fmt::format("{}", value));
    }
  }

  std::filesystem::path folder_;
  GeneratorConfig& config_;
  Progress& progress_;
  Parameters checked_;  // takes every line, so that a mistake is reported at its place
  std::string next_name_;
  std::set<std::string> unknown_;
};

}  // namespace

void GeneratorConfig::read_reweight_card(const std::filesystem::path& file, Progress& progress) {
  reweighting.clear();
  ReweightCard card(file, *this, progress);
  for_each_command(file, [&](std::string_view line) { card.run(line); });
  if (reweighting.empty()) throw InputError(file.string() + " holds no launch");
}

}  // namespace femto::generate

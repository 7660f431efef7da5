#include "femto/generate/cards/commands.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/generate/model/ties.hpp"
#include "femto/generate/process/process.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words), word) > 0;
}

std::string joined(Words words) { return fmt::format("{}", fmt::join(words, " ")); }

void for_each_command(const std::filesystem::path& file, const std::function<void(std::string_view)>& run) {
  io::TextFile text = io::TextFile::read(file);
  Obstacles obstacles;
  std::string line;
  while (text.next() && obstacles.has_room()) {
    line += strip_comment(text.line());
    if (trim(line).ends_with('\\')) {  // MadGraph breaks long lines so, even inside a word
      line.erase(line.rfind('\\'));
      continue;
    }
    for (const std::string_view command : split(line, ";")) {
      if (!split(command).empty())
        obstacles.attempt([&] { run(command); }, fmt::format("{}:{}: ", text.name(), text.line_number()));
    }
    line.clear();
  }
  if (!line.empty()) obstacles.attempt([&] { text.fail("the file ends inside a continued line"); });
  obstacles.raise();
}

// A collider's energy is that of both beams together: in TeV for protons, and otherwise in GeV.
void set_run_setting(RunCard& run, std::string_view name, std::string_view value, Progress& progress) {
  if (run.set(name, value, progress)) return;
  const auto both_beams = [&](const std::string& setting, std::string_view to) {
    for (const char* beam : {"1", "2"}) run.set(setting + beam, to, progress);
  };
  const std::string lower = to_lower(name);
  if (is_one_of(lower, "ebeam lpp dsqrt_q2fact")) {
    both_beams(lower, value);
  } else if (is_one_of(lower, "lhc lcc lep ilc")) {
    const bool protons = is_one_of(lower, "lhc lcc");
    const auto energy = parse_number(value);
    if (!energy) throw InputError(lower + " needs the collision energy, not " + quote(value));
    both_beams("lpp", protons ? "1" : "0");
    both_beams("ebeam", fmt::format("{}", *energy * (protons ? 500 : 0.5)));
  } else if (lower == "fixed_scale") {
    for (const char* flag : {"fixed_ren_scale", "fixed_fac_scale"}) run.set(flag, "True");
    run.set("scale", value);
    both_beams("dsqrt_q2fact", value);
  } else {
    throw UnknownSetting(name, {});
  }
}

UnknownSetting::UnknownSetting(std::string_view name, std::vector<std::string> of_model)
    : InputError([&] {
        std::ranges::copy(RunCard::names(), std::back_inserter(of_model));
        return "unknown setting " + quote(name) + suggest(name, of_model);
      }()) {}

ParameterSettings parameter_settings(Words words, const Parameters& parameters) {
  if (!words.empty() && to_lower(words[0]) == "param_card") words = words.subspan(1);
  if (words.size() < 2) throw InputError("expected 'set name value'");
  const auto starts_value = std::find_if(words.begin() + 1, words.end() - 1, [](std::string_view word) {
    return to_lower(word).starts_with("scan");
  });
  const Words name(words.begin(), starts_value);
  const std::string value = joined({starts_value, words.end()});
  const std::optional<CardEntry> in_block = parameters.entry_named(std::string(name[0]) + " 0");
  if (!in_block || name.size() == 1) {
    const std::optional<CardEntry> entry = parameters.entry_named(name[0]);
    if (entry && name.size() > 1)
      throw InputError(fmt::format("{} takes one value, not {}", name[0], quote(joined(words.subspan(1)))));
    return entry ? ParameterSettings{{*entry, value}} : ParameterSettings();
  }
  ParameterSettings settings;
  for (const Theory::Input& input : parameters.theory->inputs()) {
    const bool is_stable = parameters.theory->is_built_in() && input.entry.is_width() && input.value == 0;
    const bool follows = is_tied_by_restriction(input) && !parameters.stated.contains(input.entry);
    if (to_lower(name[1]) == "all" && input.entry.block == in_block->block && !input.frozen && !is_stable &&
        !follows)
      settings.emplace_back(input.entry, value);
  }
  if (!settings.empty()) return settings;
  const std::optional<CardEntry> entry = parameters.entry_named(
      name.size() == 2 && !parse_integer(name[1]) ? std::string(name[1]) : joined(name));
  if (!entry) throw InputError(quote(name[1]) + " is neither a whole number nor a parameter's name");
  if ((entry->block == "mass" || entry->block == "decay") && entry->code.size() != 1)
    throw InputError(fmt::format("expected 'set {} CODE VALUE', with one value", name[0]));
  return {{*entry, value}};
}

void pass_over_parameter(std::string_view name, const Parameters& parameters, Progress& progress) {
  const std::string lack =
      fmt::format("the model {} has no block or parameter {}", parameters.model_name, quote(name));
  if (parameters.theory->is_built_in()) throw InputError(lack + suggest(name, parameters.names()));
  progress.warn(lack + ", so setting it has no effect, as in MadGraph" + suggest(name, parameters.names()));
}

ParameterSettings automatic_widths(Words particles, const Parameters& parameters) {
  const Model names = parameters.spectrum();
  ParameterSettings settings;
  for (const std::string_view word : particles) {
    for (const ParticleId id : word.starts_with("--") ? Choices() : look_up(std::string(word), names))
      settings.emplace_back(CardEntry::width(names[id].pdg), "auto");
  }
  return settings;
}

}  // namespace femto::generate

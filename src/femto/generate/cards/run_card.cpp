#include "femto/generate/cards/run_card.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/run_settings.hpp"
#include "femto/generate/obstacles.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

// Older cards give these once for both beams, and so do newer ones where the beams are alike.
constexpr std::array<std::string_view, 2> shared_by_beams = {"pdlabel", "fixed_fac_scale"};

bool is_shared(std::string_view name) { return std::ranges::count(shared_by_beams, name) > 0; }
bool is_for_one_beam(std::string_view name) { return is_shared(name.substr(0, name.size() - 1)); }

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() > 1 && (value.front() == '\'' || value.front() == '"') && value.back() == value.front();
  return quoted ? value.substr(1, value.size() - 2) : value;
}

// For what only reads the members.
std::vector<RunSetting> settings_of(const RunCard& card) { return run_settings(const_cast<RunCard&>(card)); }

}  // namespace

class RunCard::Editor {
 public:
  explicit Editor(RunCard& card) : card_(card), settings_(run_settings(card)) {}

  bool knows(const std::string& name) const { return is_shared(name) || find(name) != nullptr; }

  /// Returns whether the value has no effect although it is not the default.
  bool set(const std::string& name, std::string_view value) {
    if (is_shared(name)) {
      card_.unusable_.erase(name);
      set(name + "1", value);
      return set(name + "2", value);
    }
    const RunSetting& setting = *find(name);
    value = unquoted(trim(value));
    const bool is_default = to_lower(value) == "default";
    try {
      setting.assign(is_default ? setting.initial : value);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} = {}: {}", name, quote(value), error.what()));
    }
    card_.unusable_.erase(name);
    is_default ? void(card_.given_.erase(name)) : void(card_.given_.insert(name));

    card_.pdf_is_named_ |= name.starts_with("pdlabel");
    if (name == "lhaid" && !is_default && !card_.pdf_is_named_)
      card_.beams[0].pdf_label = card_.beams[1].pdf_label = "lhapdf";
    return setting.role == RunSetting::Role::hint && !setting.initial.empty() && !setting.is_initial(value);
  }

 private:
  const RunSetting* find(const std::string& name) const {
    const auto found = std::ranges::find(settings_, name, &RunSetting::name);
    return found != settings_.end() ? &*found : nullptr;
  }

  RunCard& card_;
  std::vector<RunSetting> settings_;
};

RunCard::RunCard() {
  for (const RunSetting& setting : run_settings(*this)) setting.assign(setting.initial);
}

bool RunCard::set(std::string_view name, std::string_view value, Progress& progress) {
  Editor editor(*this);
  if (!editor.knows(to_lower(name))) return false;
  if (editor.set(to_lower(name), value)) progress.note(to_lower(name) + " has no effect in femto");
  return true;
}

void RunCard::remove_cuts() {
  for (const RunSetting& setting : run_settings(*this)) {
    const bool is_lower = setting.role == RunSetting::Role::lower_cut;
    if (!is_lower && setting.role != RunSetting::Role::upper_cut) continue;
    setting.assign(std::holds_alternative<ByPdg*>(setting.member) ? "{}" : is_lower ? "0" : "-1");
    given_.insert(setting.name);
    unusable_.erase(setting.name);
  }
}

std::vector<std::string> RunCard::names() {
  std::vector<std::string> all(shared_by_beams.begin(), shared_by_beams.end());
  for (const RunSetting& setting : settings_of(RunCard())) all.push_back(setting.name);
  return all;
}

void RunCard::read(const std::filesystem::path& file, Progress& progress) {
  struct Line {
    std::string value, place;
  };
  io::TextFile text = io::TextFile::read(file);
  Editor editor(*this);
  Obstacles obstacles;
  std::map<std::string, Line> lines;  // in this order, a beam's own setting follows the one for both
  while (text.next()) {
    const std::string_view line = trim(strip_comment(text.line(), "#!"));
    if (line.empty()) continue;
    if (line.starts_with('<'))
      text.fail("this is an event file or a banner; save the run card inside it as a file of its own");
    const std::string place = fmt::format("{}:{}: ", text.name(), text.line_number());
    const std::size_t equals = line.rfind('=');
    if (equals == std::string_view::npos) {
      obstacles.add(place + "expected 'value = name', not " + quote(line));
      continue;
    }
    std::string_view value = trim(line.substr(0, equals)), name = trim(line.substr(equals + 1));
    if (!editor.knows(to_lower(name)) && editor.knows(to_lower(value))) std::swap(name, value);
    if (to_lower(name) == "req_acc")
      text.fail("this is a run card for NLO, and femto works at leading order");
    if (editor.knows(to_lower(name))) {
      lines[to_lower(name)] = {std::string(value), place};
    } else if (obstacles.has_room()) {
      obstacles.add(place + "unknown setting " + quote(name) + suggest(name, names()));
    }
  }

  end_source();
  pdf_is_named_ =
      std::ranges::any_of(lines, [](const auto& line) { return line.first.starts_with("pdlabel"); });
  std::vector<std::string> idle;
  for (const auto& [name, line] : lines) {
    try {
      if (editor.set(name, line.value)) idle.push_back(name);
    } catch (const InputError& error) {
      const bool is_placeholder =
          line.value.find_first_of("0123456789") == std::string::npos && line.value.size() > 3;
      unusable_[name] =
          line.place + error.what() +
          (is_placeholder ? fmt::format("; if that is a placeholder, fill it with --set {}=VALUE", name)
                          : "");
    }
  }
  end_source();
  was_read_ = true;
  obstacles.raise();
  if (lines.empty()) throw InputError(text.name() + " holds no settings");
  // Every version of MadGraph writes this heading, and one of these settings near the end, after the cuts.
  const bool has_heading = text.text().substr(0, 2000).find(
                               "This file is used to set the parameters of the run") != std::string::npos;
  if (has_heading && !lines.contains("maxjetflavor") && !lines.contains("use_syst")) {
    throw InputError(text.name() +
                     " lacks maxjetflavor and use_syst, with which MadGraph's run cards end; it seems to be "
                     "cut off. If it is whole, add one of them");
  }
  if (!idle.empty()) progress.note(fmt::format("these have no effect in femto: {}", fmt::join(idle, ", ")));
}

void RunCard::require_usable() const {
  Obstacles obstacles;
  for (const auto& [name, cause] : unusable_) obstacles.add(cause);
  obstacles.raise();
}

std::string RunCard::name_of(const void* member) const {
  const auto holds_it = [member](auto held) {
    if constexpr (std::is_pointer_v<decltype(held)>) {
      return held == member;
    } else {
      return false;
    }
  };
  for (const RunSetting& setting : settings_of(*this)) {
    if (std::visit(holds_it, setting.member)) return setting.name;
  }
  return "";
}

std::vector<std::pair<std::string, std::string>> RunCard::values(Dialect dialect) const {
  std::vector<std::pair<std::string, std::string>> all;
  for (const RunSetting& setting : settings_of(*this)) {
    if (!setting.has_effect() || (dialect == Dialect::madgraph && setting.role == RunSetting::Role::own))
      continue;
    const std::string& name = setting.name;
    const std::string stem = name.substr(0, name.size() - 1);
    const auto twin = std::ranges::find(all, std::pair(stem + "1", setting.value()));
    if (is_for_one_beam(name) && twin != all.end()) {
      twin->first = stem;
    } else {
      all.emplace_back(name, setting.value());
    }
  }
  return all;
}

std::string RunCard::text(Dialect dialect) const {
  std::string lines;
  for (const auto& [name, value] : values(dialect)) lines += fmt::format("{} = {}\n", value, name);
  return lines;
}

std::string RunCard::help(bool with_cuts) {
  std::string lines;
  const RunCard card;
  for (const RunSetting& setting : settings_of(card)) {
    const bool is_cut =
        setting.role == RunSetting::Role::lower_cut || setting.role == RunSetting::Role::upper_cut;
    if (setting.has_effect() && (with_cuts || !is_cut))
      lines += fmt::format("{:<24}{:<9} {}\n", setting.name, setting.initial, setting.help);
  }
  return lines;
}

bool RunCard::has_dynamical_scale() const {
  return !(has_fixed_scale && beams[0].has_fixed_scale && beams[1].has_fixed_scale);
}

bool RunCard::needs_clustering() const {
  return ickkw > 0 || xqcut > 0 || least_central_scale > 0 ||
         (dynamical_scale == -1 && has_dynamical_scale());
}

}  // namespace femto::generate

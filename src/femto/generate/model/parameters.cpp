#include "femto/generate/model/parameters.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/standard_model.hpp"
#include "femto/generate/model/ties.hpp"
#include "femto/generate/model/ufo/numbers.hpp"
#include "femto/generate/model/ufo/ufo_theory.hpp"

namespace femto::generate {
namespace {

// Reads `scan:[1, 2]`, or `scan2:[1, 2]` for one of a group.
Parameters::Scan parse_scan(std::string_view text) {
  const std::size_t start = std::string_view("scan").size(), colon = text.find(':');
  const auto group = colon == start ? 0 : parse_integer(text.substr(start, colon - start));
  if (colon == std::string_view::npos || !group || *group < 0 || *group > 1000)
    throw InputError("a scan has the form scan:[1, 2, 3], and not " + quote(text));
  return {static_cast<int>(*group) + (colon == start ? 0 : 1),
          ufo::numbers_in(text.substr(colon + 1), Parameters::max_scan_points)};
}

double parameter_value(std::string_view text) {
  std::optional<double> value = parse_number(text);
  if (!value && text.find_first_of("*/") != std::string_view::npos) value = ufo::number_in(text);
  if (!value) throw InputError(quote(text) + " is not a finite number");
  // MadGraph writes 1e-105 for a zero that a restriction is to leave free.
  return std::abs(*value) < 1e-90 ? 0 : *value;
}

std::optional<CardEntry> usual_entry(const std::string& name) {
  if (name == "as") return CardEntry{"sminputs", {3}};
  for (const auto& [letter, pdg] : {std::pair{'b', 5}, {'t', 6}, {'z', 23}, {'w', 24}, {'h', 25}}) {
    if (name == std::string{'m', letter}) return CardEntry::mass(pdg);
    if (name == std::string{'w', letter} && letter != 'b') return CardEntry::width(pdg);
  }
  return std::nullopt;
}

}  // namespace

Parameters::Parameters() : theory(standard_theory()) {}

void Parameters::use_model(const ModelRequest& request) {
  const std::string family = request.name.substr(0, request.name.find('-'));
  // At tree level, MadGraph's model for loops differs only in the values of two restrictions.
  const bool is_standard = family == "sm" || family == "loop_sm";
  const std::string restriction = request.name.substr(std::min(family.size() + 1, request.name.size()));
  const std::shared_ptr<const Theory> chosen =
      is_standard ? standard_theory(restriction, request.restriction_card, family == "loop_sm")
                  : ufo::find_theory(request);
  if (!is_standard || !theory->is_built_in())
    stated = {}, automatic_widths = {}, decay_tables = {}, scans = {}, held_ = {};
  theory = chosen;
  model_name = !is_standard ? request.name : restriction.empty() ? "sm" : "sm-" + restriction;
  for (const Theory::Input& input : theory->inputs()) {
    if (input.automatic && !stated.contains(input.entry)) automatic_widths.insert(input.entry.code[0]);
  }
}

double Parameters::value(const CardEntry& entry) const {
  const Theory::Input* input = theory->input(entry);
  if (input != nullptr && input->frozen) return input->value;
  if (const auto given = stated.find(entry); given != stated.end()) return given->second;
  if (input == nullptr) return 0;
  return input->tied_to ? input->tie_sign * value(*input->tied_to) : input->value;
}

Model Parameters::spectrum() const { return theory->spectrum(*this); }

Model Parameters::model(const std::optional<OrderScope>& scope) const { return theory->model(*this, scope); }

double Parameters::alpha_s() const {
  constexpr double usual = 0.118;  // for a model that has no strong coupling among its inputs
  const double own = value(*entry_named("aS"));
  return own > 0 ? own : usual;
}

double Parameters::mass(int pdg) const {
  const Model known = spectrum();
  return known.find(pdg) ? known[*known.find(pdg)].mass : 0;
}

double Parameters::width(int pdg) const {
  const Model known = spectrum();
  return known.find(pdg) ? known[*known.find(pdg)].width : 0;
}

bool Parameters::is_massless(int pdg) const {
  const Theory::Input* input = theory->input(CardEntry::mass(pdg));
  return (input == nullptr || input->frozen) && mass(pdg) == 0;
}

std::optional<CardEntry> Parameters::entry_named(std::string_view name) const {
  const std::vector<Theory::Input>& inputs = theory->inputs();
  const std::string lower = to_lower(name);
  auto found = std::ranges::find(inputs, name, &Theory::Input::name);
  if (found == inputs.end())
    found = std::ranges::find(inputs, lower, [](const Theory::Input& input) { return to_lower(input.name); });
  if (found != inputs.end() && !name.empty()) return found->entry;

  const std::vector<std::string_view> words = split(lower);
  if (words.size() < 2) return usual_entry(lower);
  CardEntry entry{words[0] == "width" ? "decay" : std::string(words[0])};
  for (const std::string_view word : std::span(words).subspan(1)) {
    const auto code = parse_integer(word);
    if (!code || std::abs(*code) > 1'000'000'000) return std::nullopt;
    entry.code.push_back(static_cast<int>(std::abs(*code)));
  }
  const auto is_in_block = [&](const Theory::Input& input) { return input.entry.block == entry.block; };
  const bool is_known = entry.is_mass() || entry.is_width() || std::ranges::any_of(inputs, is_in_block);
  return is_known ? std::optional(entry) : std::nullopt;
}

std::string Parameters::name_of(const CardEntry& entry) const {
  const Theory::Input* input = theory->input(entry);
  return input != nullptr && !input->name.empty()
             ? input->name
             : fmt::format("{} {}", entry.block, fmt::join(entry.code, " "));
}

std::vector<std::string> Parameters::names() const {
  std::vector<std::string> all = {"complex_mass_scheme"};
  for (const Theory::Input& input : theory->inputs()) {
    if (!input.name.empty()) all.push_back(input.name);
  }
  return all;
}

bool Parameters::assign(const CardEntry& entry, std::string_view text) {
  const std::string lower = to_lower(text);
  const bool is_automatic = entry.is_width() && (lower == "auto" || lower == "auto@nlo");
  if (lower == "auto@nlo") throw InputError("femto works out widths at leading order only; write auto");
  const Scan scan = lower.starts_with("scan") ? parse_scan(text) : Scan{};
  const std::vector<double> values =
      !scan.values.empty() ? scan.values : std::vector{is_automatic ? 0 : parameter_value(text)};
  for (const double each : values) theory->check(entry, each);

  const Theory::Input* input = theory->input(entry);
  if (input != nullptr && input->frozen)
    return values.size() == 1 && agree_as_printed(values[0], input->value);
  if (input == nullptr && entry.is_width() && theory->derives(name_of(entry))) return false;
  stated[entry] = values[0];
  held_.erase(entry);
  scan.values.empty() ? void(scans.erase(entry)) : void(scans[entry] = scan);
  if (entry.is_width())
    is_automatic ? void(automatic_widths.insert(entry.code[0])) : void(automatic_widths.erase(entry.code[0]));
  return input != nullptr || entry.is_width() || (complex_mass_scheme && entry == CardEntry::mass(24));
}

bool Parameters::set(std::string_view name, std::string_view value) {
  if (to_lower(name) == "complex_mass_scheme") {
    if (!parse_boolean(value))
      throw InputError("complex_mass_scheme needs True or False, not " + quote(value));
    complex_mass_scheme = *parse_boolean(value);
    return true;
  }
  const std::optional<CardEntry> entry = entry_named(name);
  if (!entry && !theory->derives(name)) return false;
  const Theory::Input* input = entry ? theory->input(*entry) : nullptr;
  try {
    Parameters changed = *this;
    for (const Theory::Input& other : theory->inputs()) {
      if (entry && other.tied_to == *entry && changed.held_.erase(other.entry) > 0)
        changed.stated.erase(other.entry);
    }
    if (entry && changed.assign(*entry, trim(value))) return *this = std::move(changed), true;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
  if (input != nullptr) {
    throw InputError(fmt::format("{} is fixed at {} in the model {}; import it with another restriction",
                                 name, input->value, model_name));
  }
  if (entry && (entry->is_mass() || entry->is_width()) && !spectrum().find(entry->code[0]))
    throw InputError(fmt::format("{}: the model {} has no particle {}", name, model_name, entry->code[0]));
  throw InputError(entry == CardEntry::mass(24) && theory->is_built_in()
                       ? "mw is derived from mz, gf and aewm1; set those, or use the complex-mass scheme"
                       : fmt::format("{} is derived from the inputs of the model; set those", name));
}

void Parameters::set_entry(const CardEntry& entry, std::string_view value, Progress& progress) {
  const Theory::Input* input = theory->input(entry);
  if (input != nullptr && !entry.is_mass() && entry.block != "yukawa")
    return void(set(name_of(entry), value));
  // In MadGraph a fermion's mass and its Yukawa coupling are two parameters.
  for (const Theory::Input& other : theory->inputs()) {
    if (other.tied_to != entry || other.entry.block == entry.block || this->value(other.entry) == 0) continue;
    if (stated.try_emplace(other.entry, this->value(other.entry)).second) held_.insert(other.entry);
  }
  try {
    if (assign(entry, value)) return;
  } catch (const InputError& error) {
    throw InputError(name_of(entry) + ": " + error.what());
  }
  if (input == nullptr && !entry.is_mass() && !entry.is_width() && !theory->is_built_in())
    throw InputError(fmt::format("the model {} has no entry '{}'", model_name, name_of(entry)));
  progress.warn(fmt::format("'{}' is {} in the model {}, so setting it has no effect, as in MadGraph",
                            name_of(entry), input != nullptr ? "fixed" : "derived", model_name));
}

std::vector<std::map<CardEntry, double>> Parameters::scan_points() const {
  std::vector<std::vector<CardEntry>> axes;
  for (const auto& [entry, scan] : scans) {
    const auto same =
        std::ranges::find(axes, scan.group, [&](const auto& axis) { return scans.at(axis[0]).group; });
    if (scan.group == 0 || same == axes.end()) {
      axes.push_back({entry});
    } else if (scans.at(same->front()).values.size() == scan.values.size()) {
      same->push_back(entry);
    } else {
      throw InputError(fmt::format("{} and {} are scanned together, but differ in their number of values",
                                   name_of(same->front()), name_of(entry)));
    }
  }
  std::vector<std::map<CardEntry, double>> points(1);
  for (const std::vector<CardEntry>& axis : axes) {
    const std::size_t steps = scans.at(axis[0]).values.size();
    if (points.size() * steps > max_scan_points)
      throw InputError(fmt::format("the scan is too large: the limit is {} points", max_scan_points));
    std::vector<std::map<CardEntry, double>> longer;
    for (const auto& start : points) {
      for (std::size_t step = 0; step < steps; ++step) {
        longer.push_back(start);
        for (const CardEntry& entry : axis) longer.back()[entry] = scans.at(entry).values[step];
      }
    }
    points = std::move(longer);
  }
  return points;
}

}  // namespace femto::generate

#include "femto/generate/model/parameters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

using Block = Parameters::Block;
using Entry = Parameters::Entry;

constexpr int w_boson = 24;
constexpr Entry w_mass = {Block::mass, w_boson};

struct Name {
  std::string_view name;
  Entry entry;
};

constexpr std::array<Name, 26> parameter_names = {{
    {"aewm1", {Block::inputs, 1}},      {"gf", {Block::inputs, 2}},         {"as", {Block::inputs, 3}},
    {"mc", {Block::mass, 4}},           {"mb", {Block::mass, 5}},           {"mt", {Block::mass, 6}},
    {"me", {Block::mass, 11}},          {"mm", {Block::mass, 13}},          {"mta", {Block::mass, 15}},
    {"mz", {Block::mass, 23}},          {"mh", {Block::mass, 25}},          {"ymc", {Block::yukawa, 4}},
    {"ymb", {Block::yukawa, 5}},        {"ymt", {Block::yukawa, 6}},        {"yme", {Block::yukawa, 11}},
    {"ymm", {Block::yukawa, 13}},       {"ymtau", {Block::yukawa, 15}},     {"wt", {Block::width, 6}},
    {"wtau", {Block::width, 15}},       {"wz", {Block::width, 23}},         {"ww", {Block::width, w_boson}},
    {"wh", {Block::width, 25}},         {"lamws", {Block::wolfenstein, 1}}, {"aws", {Block::wolfenstein, 2}},
    {"rhows", {Block::wolfenstein, 3}}, {"etaws", {Block::wolfenstein, 4}},
}};

double value_or(const std::map<int, double>& values, int pdg, double fallback) {
  const auto found = values.find(std::abs(pdg));
  return found != values.end() ? found->second : fallback;
}

double parameter_value(Block block, std::string_view text) {
  if (to_lower(text).starts_with("scan")) throw InputError("femto has no scans; make a run for each value");
  const auto value = parse_number(text);
  if (!value) throw InputError(quote(text) + " is not a finite number");
  if (block == Block::wolfenstein && std::abs(*value) > 10)
    throw InputError(quote(text) + " is outside the range from -10 to 10");
  if (block != Block::wolfenstein && (*value < 0 || *value > 1e6))
    throw InputError(quote(text) + " is outside the range from 0 to 1e6");
  // MadGraph writes 1e-105 for a zero that a restriction is to leave free.
  return std::abs(*value) < 1e-90 ? 0 : *value;
}

void assign(Parameters& parameters, Entry entry, std::string_view text) {
  const auto [block, code] = entry;
  const bool is_automatic = block == Block::width && to_lower(text) == "auto";
  const double value = is_automatic ? 0 : parameter_value(block, text);
  const bool must_be_zero = code == 12 || code == 14 || code == 16 || code == 21 || code == 22;
  if (block == Block::inputs) {
    if (value == 0 || code < 1 || code > 3)
      throw InputError("SMINPUTS has the entries 1 to 3, each positive");
    (code == 1   ? parameters.inverse_alpha
     : code == 2 ? parameters.fermi_constant
                 : parameters.alpha_s) = value;
  } else if (block == Block::wolfenstein) {
    if (code < 1 || code > 4) throw InputError("WOLFENSTEIN has the entries 1 to 4");
    parameters.wolfenstein[code - 1] = value;
  } else if (std::ranges::count(Parameters::species, code) == 0) {
    throw InputError(fmt::format("the Standard Model has no particle {}", code));
  } else if (must_be_zero && value != 0) {
    throw InputError(fmt::format("particle {} is massless and stable in the Standard Model", code));
  } else if (is_automatic) {
    parameters.automatic_widths.insert(code);
  } else if (block == Block::width) {
    parameters.widths[code] = value;
    parameters.automatic_widths.erase(code);
  } else {
    (block == Block::mass ? parameters.masses : parameters.yukawa_masses)[code] = value;
  }
  parameters.stated.insert(entry);
}

}  // namespace

// The tree-level relation M_W^2 (1 - M_W^2/M_Z^2) = pi alpha/(sqrt(2) G_F), solved for M_W.
double Parameters::mass(int pdg) const {
  if (std::abs(pdg) != w_boson) return value_or(masses, pdg, 0);
  const double mz2 = mass(23) * mass(23);
  const double discriminant =
      mz2 * mz2 / 4 - std::numbers::pi * mz2 / (inverse_alpha * std::numbers::sqrt2 * fermi_constant);
  if (!(discriminant > 0)) throw InputError("mz, gf and aewm1 give no real W mass; mz is too small");
  return std::sqrt(mz2 / 2 + std::sqrt(discriminant));
}

double Parameters::width(int pdg) const { return value_or(widths, pdg, 0); }

double Parameters::yukawa_mass(int pdg) const { return value_or(yukawa_masses, pdg, mass(pdg)); }

std::optional<Entry> Parameters::entry_named(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "mw") return w_mass;
  const auto* const found = std::ranges::find(parameter_names, lower, &Name::name);
  return found != parameter_names.end() ? std::optional(found->entry) : std::nullopt;
}

Block Parameters::block_named(std::string_view name) {
  const std::string lower = to_lower(name);
  if (lower == "decay" || lower == "width") return Block::width;
  return lower == "sminputs"      ? Block::inputs
         : lower == "mass"        ? Block::mass
         : lower == "yukawa"      ? Block::yukawa
         : lower == "wolfenstein" ? Block::wolfenstein
                                  : Block::other;
}

bool Parameters::set(std::string_view name, std::string_view value) {
  const std::optional<Entry> entry = entry_named(name);
  if (!entry) return false;
  if (*entry == w_mass) throw InputError("mw is derived from mz, gf and aewm1; set those");
  try {
    assign(*this, *entry, trim(value));
  } catch (const InputError& error) {
    throw InputError(to_lower(name) + ": " + error.what());
  }
  return true;
}

void Parameters::set_entry(Entry entry, std::string_view value, Progress& progress) {
  const auto [block, code] = entry;
  // SLHA has further inputs, such as the Z mass, that the model takes from other blocks.
  // Cards made for Feynman gauge also have the Goldstone bosons, 250 and 251, with the Z's and the W's
  // values.
  const bool is_derived =
      entry == w_mass || (block == Block::inputs && code > 3) || code == 250 || code == 251;
  const bool is_frozen = (block == Block::mass || block == Block::yukawa) && massless.contains(code);
  if (!is_derived && !is_frozen) return assign(*this, entry, value);
  if (parameter_value(block, value) != 0 && is_frozen)
    progress.note(fmt::format("particle {} is massless in the model {}, whatever a card says", code, model));
}

std::vector<std::string> Parameters::names() {
  std::vector<std::string> all;
  all.reserve(parameter_names.size());
  for (const Name& known : parameter_names) all.emplace_back(known.name);
  return all;
}

}  // namespace femto::generate

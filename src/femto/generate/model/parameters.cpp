#include "femto/generate/model/parameters.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

constexpr std::array species_codes = {1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16, 21, 22, 23, 24, 25};
constexpr int w_boson = 24;

enum class Block { inputs, mass, yukawa, width, other };

struct Name {
  std::string_view name;
  Block block;
  int code;
};

constexpr std::array<Name, 21> parameter_names = {{
    {"aewm1", Block::inputs, 1}, {"gf", Block::inputs, 2},      {"as", Block::inputs, 3},
    {"mc", Block::mass, 4},      {"mb", Block::mass, 5},        {"mt", Block::mass, 6},
    {"me", Block::mass, 11},     {"mm", Block::mass, 13},       {"mta", Block::mass, 15},
    {"mz", Block::mass, 23},     {"mh", Block::mass, 25},       {"ymc", Block::yukawa, 4},
    {"ymb", Block::yukawa, 5},   {"ymt", Block::yukawa, 6},     {"yme", Block::yukawa, 11},
    {"ymm", Block::yukawa, 13},  {"ymtau", Block::yukawa, 15},  {"wt", Block::width, 6},
    {"wz", Block::width, 23},    {"ww", Block::width, w_boson}, {"wh", Block::width, 25},
}};

double value_or(const std::map<int, double>& values, int pdg, double fallback) {
  const auto found = values.find(std::abs(pdg));
  return found != values.end() ? found->second : fallback;
}

void assign(Parameters& parameters, Block block, int code, std::string_view text) {
  if (block == Block::width && to_lower(text) == "auto") {
    parameters.automatic_widths.insert(code);
    return;
  }
  if (to_lower(text).starts_with("scan")) throw InputError("femto has no scans; make a run for each value");
  const auto value = parse_number(text);
  if (!value) throw InputError(quote(text) + " is not a finite number");
  if (*value < 0 || *value > 1e6) throw InputError(quote(text) + " is outside the range from 0 to 1e6");
  const bool must_be_zero = code == 12 || code == 14 || code == 16 || code == 21 || code == 22;
  if (block == Block::inputs) {
    if (*value == 0 || code < 1 || code > 3)
      throw InputError("SMINPUTS has the entries 1 to 3, each positive");
    (code == 1   ? parameters.inverse_alpha
     : code == 2 ? parameters.fermi_constant
                 : parameters.alpha_s) = *value;
  } else if (std::ranges::find(species_codes, code) == species_codes.end()) {
    throw InputError(fmt::format("the Standard Model has no particle {}", code));
  } else if (must_be_zero && *value != 0) {
    throw InputError(fmt::format("particle {} is massless and stable in the Standard Model", code));
  } else if (block == Block::width) {
    parameters.widths[code] = *value;
    parameters.automatic_widths.erase(code);
  } else if (code != w_boson) {
    (block == Block::mass ? parameters.masses : parameters.yukawa_masses)[code] = *value;
  }
}

int particle_code(std::string_view word) {
  const auto code = parse_integer(word);
  if (!code || std::abs(*code) > 1'000'000'000) throw InputError(quote(word) + " is not a whole number");
  return static_cast<int>(std::abs(*code));
}

Block block_named(std::string_view name) {
  if (name == "decay" || name == "width") return Block::width;
  return name == "sminputs" ? Block::inputs
         : name == "mass"   ? Block::mass
         : name == "yukawa" ? Block::yukawa
                            : Block::other;
}

// Tracks the block that an SLHA card is in.
class CardReader {
 public:
  explicit CardReader(Parameters& parameters) : parameters_(parameters) {}

  void read(const std::vector<std::string_view>& words) {
    const std::string first = to_lower(words[0]);
    if (first == "block") return open_block(words);
    if (first == "decay") {
      if (words.size() != 3) throw InputError("expected 'DECAY code width'");
      block_ = Block::other;  // branching ratios may follow
      return assign_once(Block::width, words[1], words[2]);
    }
    if (!block_ || (block_ == Block::other && !parse_number(first))) {
      throw InputError("expected BLOCK or DECAY, not " + quote(words[0]));
    }
    if (block_ == Block::other) return;
    if (words.size() != 2) throw InputError("expected a code and a value");
    assign_once(*block_, words[0], words[1]);
  }

  bool found_nothing() const { return seen_.empty(); }

 private:
  void open_block(const std::vector<std::string_view>& words) {
    const std::string name = words.size() > 1 ? to_lower(words[1]) : "";
    block_ = block_named(name);
    if (block_ == Block::other && name != "qnumbers" && name != "loop" && !name.ends_with("info")) {
      throw InputError(fmt::format(
          "block {} is not of the Standard Model with a unit CKM matrix, which is femto's model{}",
          quote(name), suggest(name, {"MASS", "SMINPUTS", "YUKAWA"})));
    }
  }

  void assign_once(Block block, std::string_view code_word, std::string_view value) {
    const int code = particle_code(code_word);
    const auto [entry, is_new] = seen_.try_emplace({block, code}, parse_number(value));
    if (!is_new && entry->second != parse_number(value))
      throw InputError(fmt::format("entry {} already has another value", code));
    assign(parameters_, block, code, value);
  }

  Parameters& parameters_;
  std::optional<Block> block_;
  std::map<std::pair<Block, int>, std::optional<double>> seen_;
};

}  // namespace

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

bool Parameters::set(std::string_view name, std::string_view value) {
  const std::string lower = to_lower(name);
  if (lower == "mw") throw InputError("mw is derived from mz, gf and aewm1; set those");
  const auto* const found = std::ranges::find(parameter_names, lower, &Name::name);
  if (found == parameter_names.end()) return false;
  try {
    assign(*this, found->block, found->code, trim(value));
  } catch (const InputError& error) {
    throw InputError(lower + ": " + error.what());
  }
  return true;
}

void Parameters::set_entry(std::string_view block, std::string_view code, std::string_view value) {
  const Block known = block_named(to_lower(block));
  if (known == Block::other) throw InputError("unknown block " + quote(block));
  if (known == Block::width && to_lower(code) == "all") {
    for (const Name& entry : parameter_names) {
      if (entry.block == known) assign(*this, known, entry.code, value);
    }
  } else if (!set(code, value)) {
    if (known == Block::mass && particle_code(code) == w_boson) set("mw", value);
    assign(*this, known, particle_code(code), value);
  }
}

std::vector<std::string> Parameters::names() {
  std::vector<std::string> all;
  all.reserve(parameter_names.size());
  for (const Name& entry : parameter_names) all.emplace_back(entry.name);
  return all;
}

void Parameters::read_card(const std::filesystem::path& file) {
  io::TextFile text = io::TextFile::read(file);
  CardReader reader(*this);
  while (text.next()) {
    const auto words = split(strip_comment(text.line(), "#!"));
    try {
      if (!words.empty()) reader.read(words);
    } catch (const InputError& error) {
      text.fail(error.what());
    }
  }
  if (reader.found_nothing()) throw InputError(text.name() + " holds no parameters");
}

std::string Parameters::card() const {
  std::string text = fmt::format("BLOCK SMINPUTS\n    1 {:.9e}\n    2 {:.9e}\n    3 {:.9e}\nBLOCK MASS\n",
                                 inverse_alpha, fermi_constant, alpha_s);
  for (const int pdg : species_codes) text += fmt::format("{:5} {:.9e}\n", pdg, mass(pdg));
  text += "BLOCK YUKAWA\n";
  for (const int pdg : species_codes) {
    if (pdg < 20 && yukawa_mass(pdg) + mass(pdg) != 0)
      text += fmt::format("{:5} {:.9e}\n", pdg, yukawa_mass(pdg));
  }
  for (const int pdg : species_codes) text += fmt::format("DECAY {:3} {:.9e}\n", pdg, width(pdg));
  return text;
}

}  // namespace femto::generate

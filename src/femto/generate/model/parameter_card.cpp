// The parameters as a card in the form of the SUSY Les Houches Accord (SLHA, hep-ph/0311123).

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/obstacles.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

int signed_code(std::string_view word) {
  const auto code = parse_integer(word);
  if (!code || std::abs(*code) > 1'000'000'000) throw InputError(quote(word) + " is not a whole number");
  return static_cast<int>(*code);
}

class ParameterCard {
 public:
  using Block = Parameters::Block;

  ParameterCard(Parameters& parameters, Progress& progress) : parameters_(parameters), progress_(progress) {}

  void read(const std::vector<std::string_view>& words) {
    const std::string first = to_lower(words[0]);
    if (first == "block") return open_block(words);
    if (first == "decay") return open_decay(words);
    if (!block_ || ((block_ == Block::other || block_ == Block::width) && !parse_number(first)))
      throw InputError("expected BLOCK or DECAY, not " + quote(words[0]));
    if (block_ == Block::other) return;
    if (block_ == Block::width) return add_decay_mode(words);
    if (words.size() != 2) throw InputError("expected a code and a value");
    assign_once(*block_, words[0], words[1]);
  }

  /// A card may change a few entries, but one that sets out to give them all must not stop halfway.
  void check_whole(const std::string& name) const {
    if (seen_.empty()) throw InputError(name + " holds no parameters");
    const auto has = [&](const char* parameter) {
      return seen_.contains(*Parameters::entry_named(parameter));
    };
    std::vector<std::string> lacking;
    for (const char* parameter : {"aewm1", "gf", "mt", "mz", "mh", "wt", "wz", "ww", "wh"}) {
      if (!has(parameter)) lacking.emplace_back(parameter);
    }
    if (lacking.empty()) return;
    const std::string lacks = fmt::format("{} lacks {}", name, fmt::join(lacking, ", "));
    const bool has_masses = has("mt") && has("mz") && has("mh");
    if (has_masses || (has("aewm1") && has("gf") && (has("mt") || has("mz") || has("mb"))))
      throw InputError(lacks +
                       "; it seems to be cut off. Add those entries, or give single values with --set");
    progress_.warn(lacks + ", which keep their values");
  }

 private:
  void open_block(const std::vector<std::string_view>& words) {
    const std::string name = words.size() > 1 ? to_lower(words[1]) : "";
    block_ = Parameters::block_named(name);
    if (block_ == Block::width) block_ = Block::other;
    if (block_ == Block::other && name != "qnumbers" && name != "loop" && !name.ends_with("info")) {
      throw InputError(fmt::format("block {} is not of the Standard Model, which is femto's model{}",
                                   quote(name),
                                   suggest(name, {"MASS", "SMINPUTS", "WOLFENSTEIN", "YUKAWA"})));
    }
  }

  void open_decay(const std::vector<std::string_view>& words) {
    block_ = Block::other;
    if (words.size() != 3) throw InputError("expected 'DECAY code width'");
    assign_once(Block::width, words[1], words[2]);
    block_ = Block::width;
    decaying_ = signed_code(words[1]);
    parameters_.decay_tables.erase(decaying_);
  }

  void add_decay_mode(const std::vector<std::string_view>& words) {
    if (words.size() < 4 || parse_integer(words[1]) != std::ssize(words) - 2)
      throw InputError("expected a branching ratio, the number of products and their codes");
    DecayMode mode{*parse_number(words[0])};
    for (const std::string_view word : std::span(words).subspan(2))
      mode.products.push_back(signed_code(word));
    parameters_.decay_tables[decaying_].push_back(std::move(mode));
  }

  void assign_once(Block block, std::string_view code, std::string_view value) {
    const Parameters::Entry entry{block, std::abs(signed_code(code))};
    const auto [earlier, is_new] = seen_.try_emplace(entry, parse_number(value));
    if (!is_new && earlier->second != parse_number(value))
      throw InputError(fmt::format("entry {} already has another value", entry.code));
    parameters_.set_entry(entry, value, progress_);
  }

  Parameters& parameters_;
  Progress& progress_;
  std::optional<Block> block_;
  int decaying_ = 0;
  std::map<Parameters::Entry, std::optional<double>> seen_;
};

std::string decay_table(const Parameters& parameters, int pdg) {
  std::string text = fmt::format("DECAY {:3} {:.9e}\n", pdg, parameters.width(pdg));
  const auto table = parameters.decay_tables.find(pdg);
  if (table == parameters.decay_tables.end()) return pdg > 0 ? text : "";
  for (const auto& [ratio, products] : table->second)
    text += fmt::format("   {:.9e} {} {}\n", ratio, products.size(), fmt::join(products, " "));
  return text;
}

}  // namespace

void Parameters::read_card(const std::filesystem::path& file, Progress& progress) {
  io::TextFile text = io::TextFile::read(file);
  ParameterCard reader(*this, progress);
  Obstacles obstacles;
  while (text.next()) {
    const auto words = split(strip_comment(text.line(), "#!"));
    if (!words.empty())
      obstacles.attempt([&] { reader.read(words); }, fmt::format("{}:{}: ", text.name(), text.line_number()));
  }
  obstacles.raise();
  reader.check_whole(text.name());
}

std::string Parameters::card() const {
  std::string text = fmt::format("BLOCK SMINPUTS\n    1 {:.9e}\n    2 {:.9e}\n    3 {:.9e}\nBLOCK MASS\n",
                                 inverse_alpha, fermi_constant, alpha_s);
  for (const int pdg : species) text += fmt::format("{:5} {:.9e}\n", pdg, mass(pdg));
  if (wolfenstein[0] != 0) {
    text += "BLOCK WOLFENSTEIN\n";
    for (int code = 1; const double value : wolfenstein) text += fmt::format("{:5} {:.9e}\n", code++, value);
  }
  text += "BLOCK YUKAWA\n";
  for (const int pdg : species) {
    if (pdg < 20 && yukawa_mass(pdg) + mass(pdg) != 0)
      text += fmt::format("{:5} {:.9e}\n", pdg, yukawa_mass(pdg));
  }
  for (const int pdg : species) text += decay_table(*this, pdg) + decay_table(*this, -pdg);
  return text;
}

}  // namespace femto::generate

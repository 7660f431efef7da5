#include "femto/generate/model/slha.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/obstacles.hpp"

namespace femto::generate {
namespace {

int signed_code(std::string_view word) {
  const auto code = parse_integer(word);
  if (!code || std::abs(*code) > 1'000'000'000) throw InputError(quote(word) + " is not a whole number");
  return static_cast<int>(*code);
}

class SlhaReader {
 public:
  SlhaReader(SlhaCard& card, const Theory& theory) : card_(card), is_built_in_(theory.is_built_in()) {
    for (const Theory::Input& input : theory.inputs()) own_blocks_.insert(input.entry.block);
  }

  void read(std::span<const std::string_view> words, const std::string& place) {
    const std::string first = to_lower(words[0]);
    if (first == "block") return open_block(words);
    if (first == "decay") return open_decay(words, place);
    if (first == "xsection" || first == "decay1l") return void(block_ = skipped);
    // Another word here may be a misspelt BLOCK, whose entries must not be lost.
    const bool is_word = first[0] >= 'a' && first[0] <= 'z' && first != "nan" && !first.starts_with("inf");
    if (block_ == skipped && !is_word) return;
    if (!block_ || (!parse_number(first) && !first.starts_with("scan")))
      throw InputError("expected BLOCK or DECAY, not " + quote(words[0]));
    if (block_ == skipped) return;
    if (block_ == "decay") return add_decay_mode(words);
    add_line(*block_, words, place);
  }

 private:
  static constexpr const char* skipped = "";

  void open_block(std::span<const std::string_view> words) {
    block_ = skipped;
    if (words.size() < 2) throw InputError("expected 'BLOCK name'");
    const std::string name = to_lower(words[1]);
    if (name == "decay") return;
    if (own_blocks_.contains(name)) return void(block_ = name);
    // These describe the program that wrote the card, or what the model itself says.
    if (name == "qnumbers" || name.ends_with("info")) return;
    // The built-in model is taken when none is named, so it must see other blocks in order to refuse them.
    is_built_in_ ? void(block_ = name) : void(card_.unused_blocks.insert(name));
  }

  void open_decay(std::span<const std::string_view> words, const std::string& place) {
    block_ = skipped;
    if (words.size() < 3) throw InputError("expected 'DECAY code width'");
    add_line("decay", words.subspan(1), place);
    block_ = "decay";
    decaying_ = signed_code(words[1]);
    card_.decay_tables[decaying_].clear();
  }

  void add_decay_mode(std::span<const std::string_view> words) {
    if (words.size() < 4 || parse_integer(words[1]) != std::ssize(words) - 2 || !parse_number(words[0]))
      throw InputError("expected a branching ratio, the number of products and their codes");
    DecayMode mode{*parse_number(words[0])};
    for (const std::string_view word : words.subspan(2)) mode.products.push_back(signed_code(word));
    card_.decay_tables[decaying_].push_back(std::move(mode));
  }

  void add_line(const std::string& block, std::span<const std::string_view> words, const std::string& place) {
    // A scan may have spaces in it.
    const auto starts_value = std::find_if(words.begin(), words.end() - 1, [](std::string_view word) {
      return to_lower(word).starts_with("scan");
    });
    SlhaCard::Line line;
    line.entry.block = block, line.place = place;
    line.value = fmt::format("{}", fmt::join(starts_value, words.end(), " "));
    const bool is_by_particle = block == "mass" || block == "decay" || block == "yukawa";
    if (is_by_particle && starts_value - words.begin() != 1) throw InputError("expected a code and a value");
    for (const std::string_view word : std::span(words.begin(), starts_value))
      line.entry.code.push_back(is_by_particle ? std::abs(signed_code(word)) : signed_code(word));

    const auto [earlier, is_new] = seen_.try_emplace(line.entry, parse_number(line.value));
    if (!is_new && earlier->second != parse_number(line.value))
      throw InputError(fmt::format("entry {} already has another value", fmt::join(line.entry.code, " ")));
    card_.lines.push_back(std::move(line));
  }

  SlhaCard& card_;
  bool is_built_in_;
  std::set<std::string> own_blocks_ = {"mass"};
  std::optional<std::string> block_;
  int decaying_ = 0;
  std::map<CardEntry, std::optional<double>> seen_;
};

}  // namespace

SlhaCard::SlhaCard(io::TextFile text, const Theory& theory) : name(text.name()) {
  SlhaReader reader(*this, theory);
  Obstacles obstacles;
  while (text.next() && obstacles.has_room()) {
    const auto words = split(strip_comment(text.line(), "#!"));
    const std::string place = fmt::format("{}:{}: ", name, text.line_number());
    if (!words.empty()) obstacles.attempt([&] { reader.read(words, place); }, place);
  }
  obstacles.raise();
  if (lines.empty()) throw InputError(name + " holds no parameters of the model");
}

}  // namespace femto::generate

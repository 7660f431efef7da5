#include "femto/generate/cards/systematics.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

constexpr std::size_t max_variations = 2000;

void require_few_variations(std::size_t count) {
  if (count > max_variations)
    throw InputError(fmt::format("systematics_arguments asks for over {} weights", max_variations));
}

std::vector<double> scale_factors(const std::vector<std::string_view>& words) {
  std::vector<double> all;
  for (const std::string_view word : words) {
    const double factor = parse_number(word).value_or(0);
    if (!(factor > 0))
      throw InputError("systematics_arguments: " + quote(word) + " is not a positive factor");
    if (std::ranges::count(all, factor) == 0) all.push_back(factor);
    require_few_variations(all.size());
  }
  return all;
}

void add_members(std::vector<Variation>& variations, const std::string& wanted, bool every_member) {
  const PdfSet set(wanted);
  for (int member = 0; member < set.members(); ++member) {
    const std::string name = set.member_name(member);
    if ((!every_member && member != set.chosen_member()) ||
        std::ranges::count(variations, name, &Variation::pdf) > 0)
      continue;
    variations.push_back({.pdf = name,
                          .pdf_id = set.member_id(member),
                          .pdf_set = set.name(),
                          .pdf_error_type = set.error_type(),
                          .pdf_member = member});
    require_few_variations(variations.size());
  }
}

}  // namespace

std::vector<Variation> variations_wanted(const RunCard& card, const PdfSet* pdf, Progress& progress) {
  std::map<std::string_view, std::vector<std::string_view>> arguments = {
      {"--mur", {"0.5", "1", "2"}}, {"--muf", {"0.5", "1", "2"}}, {"--alps", {}}, {"--pdf", {"errorset"}}};
  std::set<std::string_view> given;
  for (const std::string_view argument : split(card.systematics_arguments, " \t[]'\"")) {
    const std::vector<std::string_view> words = split(argument, "=,");
    if (words.empty()) continue;
    if (!arguments.contains(words[0]))
      progress.note(fmt::format("systematics_arguments: {} has no effect in femto", quote(words[0])));
    // An option's first use replaces the default, and as in MadGraph later ones add to it.
    std::vector<std::string_view>& values = arguments[words[0]];
    if (given.insert(words[0]).second) values.clear();
    values.insert(values.end(), words.begin() + 1, words.end());
  }

  std::vector<Variation> variations;
  const int id = pdf != nullptr ? pdf->member_id(pdf->chosen_member()) : 0;
  for (const double renormalisation : scale_factors(arguments["--mur"])) {
    for (const double factorisation : pdf != nullptr ? scale_factors(arguments["--muf"]) : std::vector{1.0})
      variations.push_back({renormalisation, factorisation, "", id});
    require_few_variations(variations.size());
  }
  for (const double emission : scale_factors(arguments["--alps"])) {
    if (card.ickkw == 1 && emission != 1) variations.push_back({.pdf_id = id, .emission_factor = emission});
  }
  for (const std::string_view name : pdf != nullptr ? arguments["--pdf"] : std::vector<std::string_view>{}) {
    std::string wanted(name == "errorset" ? pdf->member_name(0) : name);
    std::ranges::replace(wanted, '@', '/');
    if (name == "errorset" && pdf->members() == 1) {
      progress.warn(fmt::format(
          "the events get no PDF weights from errorset, since the set {} has one member", pdf->name()));
    } else if (name != "central") {
      add_members(variations, wanted, name.find('@') == std::string_view::npos);
    }
  }
  require_few_variations(variations.size());
  return variations;
}

}  // namespace femto::generate

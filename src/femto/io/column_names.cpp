#include "femto/io/column_names.hpp"

#include <algorithm>

#include "femto/core/text.hpp"

namespace femto::io {
namespace {

constexpr std::string_view counting_endings = "id ids uid no nr nb num number idx ind index count counter";

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words), word) > 0;
}

/// Whether a bare name is one of the stems, perhaps dressed as a counter. ROOT's members start with `f`.
bool counts(std::string_view name, std::string_view stems) {
  return std::ranges::any_of(split(stems), [&](std::string_view stem) {
    const std::size_t at = name.find(stem);
    if (at == std::string_view::npos) return false;
    const std::string_view before = name.substr(0, at), after = name.substr(at + stem.size());
    return (before.empty() || is_among(before, "i f n m id num")) &&
           (after.empty() || after == "n" || is_among(after, counting_endings));
  });
}

}  // namespace

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const std::string_view word : split(name, " \t\n-"))
    plain += (plain.empty() ? "" : "_") + to_lower(word);
  return plain;
}

std::string bare_name(std::string_view name) {
  std::string bare;
  for (const std::string_view word : split(name, "_.:#/$")) bare += word;
  return bare;
}

Numbering numbering_of(std::string_view name) {
  const std::string bare = bare_name(name);
  if (counts(bare, "run")) return Numbering::run;
  if (counts(bare, "event evt evnt frame timeframe") ||
      is_among(bare, "ev iev nev evn evid evno evnr evnum tf tfid"))
    return Numbering::event;
  if (counts(bare, "lumi lumiblock lumisection luminosityblock subrun spill burst"))
    return Numbering::part_of_run;
  if (bare.find("event") != std::string::npos || bare.find("evt") != std::string::npos ||
      counts(bare, "entry trigger trig bx bunchcrossing orbit collision interaction shot") ||
      is_among(bare, "eid bc bcid l1a l1id"))
    return Numbering::perhaps_event;
  if (counts(bare, "layer")) return Numbering::layer;
  if (is_among(bare, "cell channel chan ch hit i n key")) return Numbering::perhaps_place;
  // The first are pandas' names for its row numbers.
  if (bare.empty() || bare.starts_with("unnamed") || is_among(bare, "level0 subentry uuid pid pdg barcode") ||
      is_among(split(name, "_.:#/").back(), counting_endings.substr(0, counting_endings.find(" count"))))
    return Numbering::identifier;
  // Not every name that ends so, since `centroid` and `rapid` do.
  const bool is_run_together = std::ranges::any_of(
      split(
          "cell channel chan hit row line point det detector raw geo module volume track particle parent pdg "
          "cluster digi crystal tower sensor"),
      [&](std::string_view stem) {
        const std::size_t at = bare.find(stem);
        if (at == std::string::npos) return false;
        const std::string_view after = std::string_view(bare).substr(at + stem.size());
        return is_among(after.substr(0, after.find_first_of("0123456789")), counting_endings);
      });
  return is_run_together ? Numbering::identifier : Numbering::nothing;
}

}  // namespace femto::io

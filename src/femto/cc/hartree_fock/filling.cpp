#include "femto/cc/hartree_fock/filling.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

// The shell model's usual order. 34 nucleons close 1p1, and 38 close 0f5 without it.
std::ptrdiff_t usual_rank(const Orbit& orbit, int count) {
  const std::string order =
      fmt::format("0s1 0p3 0p1 0d5 1s1 0d3 0f7 1p3 {} 0g9 1d5 0g7 2s1 1d3 0h11 1f7 0h9 0i13 2p3 1f5 2p1",
                  count == 34 ? "1p1 0f5" : "0f5 1p1");
  const std::vector<std::string_view> names = split(order);
  return std::ranges::find(names, orbit.name()) - names.begin();
}

std::vector<int> orbits_in_order(const Interaction& interaction, bool of_protons, int count, bool by_energy) {
  const std::vector<Orbit>& orbits = interaction.elements.orbits();
  std::vector<std::tuple<double, std::ptrdiff_t, int, int, int>> keyed;
  for (int a = 0; a < std::ssize(orbits); ++a) {
    if (orbits[a].is_proton != of_protons) continue;
    keyed.emplace_back(by_energy ? interaction.elements.h(a, a) : 0, usual_rank(orbits[a], count),
                       orbits[a].quanta(), -orbits[a].twice_j, a);
  }
  std::ranges::sort(keyed);
  std::vector<int> order;
  order.reserve(keyed.size());
  for (const auto& key : keyed) order.push_back(std::get<4>(key));
  return order;
}

std::vector<int> named_orbits(const std::vector<Orbit>& orbits, const std::vector<int>& candidates,
                              std::string_view named, std::string_view species) {
  std::vector<int> filled;
  for (const std::string_view word : split(named, " \t,")) {
    std::string name = to_lower(word);
    if (name.ends_with("/2")) name.resize(name.size() - 2);
    std::erase(name, '_');
    const auto found = std::ranges::find(candidates, name, [&](int a) { return orbits[a].name(); });
    if (found == candidates.end()) {
      std::string known;
      for (const int a : candidates) known += " " + orbits[a].name();
      throw InputError(fmt::format("the {} have no orbit {}; the file has{}", species, quote(word),
                                   known.empty() ? " none" : known));
    }
    if (std::ranges::count(filled, *found) > 0) throw InputError(quote(word) + " is filled twice");
    filled.push_back(*found);
  }
  return filled;
}

std::vector<int> filled_orbits(const Interaction& interaction, bool of_protons, int count,
                               std::string_view named, bool by_energy) {
  const std::string_view species = of_protons ? "protons" : "neutrons";
  const std::vector<Orbit>& orbits = interaction.elements.orbits();
  const std::vector<int> order = orbits_in_order(interaction, of_protons, count, by_energy);
  int held = of_protons ? interaction.core_protons : interaction.core_neutrons;
  if (count < held) throw InputError(fmt::format("{} {} are fewer than the core's {}", count, species, held));

  std::vector<int> filled = named_orbits(orbits, order, named, species);
  for (const int a : filled) held += orbits[a].states();
  if (!filled.empty() && held != count)
    throw InputError(fmt::format("the core and {} hold {} {}, not {}", quote(named), held, species, count));
  for (auto next = order.begin(); held < count; ++next) {
    if (next == order.end())
      throw InputError(fmt::format("the basis holds only {} {}, not {}", held, species, count));
    const Orbit& orbit = orbits[*next];
    if (held + orbit.states() > count) {
      throw InputError(fmt::format("{} {} leave an open shell in {}; the nearest closed ones hold {} and {}",
                                   count, species, orbit.name(), held, held + orbit.states()));
    }
    held += orbit.states();
    filled.push_back(*next);
  }
  for (const int a : filled) {
    for (const int b : order) {
      if (orbits[b].mixes_with(orbits[a]) && orbits[b].n < orbits[a].n && std::ranges::count(filled, b) == 0)
        throw InputError(fmt::format("the {} cannot fill {} and leave {} empty", species, orbits[a].name(),
                                     orbits[b].name()));
    }
  }
  return filled;
}

}  // namespace

std::vector<std::vector<int>> closed_fillings(const Interaction& interaction, bool of_protons, int count,
                                              std::string_view named) {
  // Without a core the one-body energies are only kinetic. With one they are those of a single nucleon
  // outside it, and further nucleons may well reorder the levels.
  const bool has_levels = interaction.has_core() && !interaction.kinetic_hw;
  std::vector<std::vector<int>> fillings;
  std::string cause;
  for (const bool by_energy : {false, has_levels}) {
    try {
      std::vector<int> filled = filled_orbits(interaction, of_protons, count, named, by_energy);
      if (fillings.empty() || !std::ranges::is_permutation(filled, fillings[0]))
        fillings.push_back(std::move(filled));
    } catch (const InputError& error) {
      if (cause.empty()) cause = error.what();
    }
  }
  if (fillings.empty()) throw InputError(cause);
  return fillings;
}

}  // namespace femto::cc

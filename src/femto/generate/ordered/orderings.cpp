#include "femto/generate/ordered/orderings.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace femto::generate {
namespace {

constexpr int next_string = -1;

// `gluons` has the first of its like for each gluon, and `next_string` between the strings.
std::vector<std::vector<int>> strings_of(const std::vector<int>& starts, const std::vector<int>& gluons,
                                         const std::vector<int>& ends, const LegMap& identical) {
  std::vector<std::vector<int>> strings = {{starts[0]}};
  LegSet used = 0;
  for (const int kind : gluons) {
    if (kind == next_string) {
      strings.push_back({starts[strings.size()]});
      continue;
    }
    int leg = kind;
    while (has_leg(used, leg) || identical[leg] != kind) ++leg;
    used |= single_leg(leg);
    strings.back().push_back(leg);
  }
  for (std::size_t i = 0; i < ends.size(); ++i) strings[i].push_back(ends[i]);
  return strings;
}

}  // namespace

Flow Ordering::flow() const {
  Flow all;
  for (const std::vector<int>& string : strings) all = all | chain_of(string);
  if (is_closed) all.link(strings[0].back(), strings[0].front());
  return all;
}

std::vector<JoinedStrings> Ordering::rings(const Diagrams& diagrams, const Model& model) const {
  const auto keeps_flavour = [&](const Joint& joint) {
    return as_incoming(diagrams, model, joint[0]) == model[as_incoming(diagrams, model, joint[1])].anti;
  };
  std::vector<std::size_t> turn(strings.size());
  std::iota(turn.begin(), turn.end(), 0);
  std::vector<JoinedStrings> best;
  std::ptrdiff_t most_kept = 0;
  do {
    std::vector<int> ring;
    std::vector<Joint> joints;
    for (std::size_t i = 0; i < turn.size(); ++i) {
      ring.insert(ring.end(), strings[turn[i]].begin(), strings[turn[i]].end());
      joints.push_back({ring.back(), strings[turn[(i + 1) % turn.size()]].front()});
    }
    const std::ptrdiff_t kept = std::ranges::count_if(joints, keeps_flavour);
    if (kept < most_kept) continue;
    if (kept > most_kept) best.clear(), most_kept = kept;
    std::ranges::rotate(ring, std::ranges::find(ring, 0));
    const auto second_beam = std::ranges::find(ring, 1);
    best.push_back({{std::vector(ring.begin() + 1, second_beam),
                     std::vector(ring.rbegin(), std::reverse_iterator(second_beam + 1))},
                    std::move(joints)});
  } while (std::next_permutation(turn.begin() + 1, turn.end()));
  return best;
}

LegMap identical_legs(const SubprocessGroup& group, const Model& model) {
  LegMap identical{};
  for (int leg = 0; leg < group.collision.legs; ++leg) {
    int first = model[group.diagrams.legs[leg]].colour == Colour::singlet ? leg : std::min(leg, 2);
    const auto differs = [&](const GroupMember& member) { return member.legs[first] != member.legs[leg]; };
    while (std::ranges::any_of(group.members, differs)) ++first;
    identical[leg] = static_cast<std::uint8_t>(first);
  }
  return identical;
}

std::vector<Ordering> orderings_of(const SubprocessGroup& group, const Model& model) {
  const LegMap identical = identical_legs(group, model);
  std::vector<int> starts, gluons, ends;
  double copies = 1;  // the ways to hand out the identical gluons
  for (int leg = 0; leg < group.collision.legs; ++leg) {
    const Colour colour = model[as_incoming(group.diagrams, model, leg)].colour;
    if (colour == Colour::antitriplet) starts.push_back(leg);
    if (colour == Colour::triplet) ends.push_back(leg);
    if (colour != Colour::octet) continue;
    gluons.push_back(identical[leg]);
    copies *= static_cast<double>(std::ranges::count(gluons, identical[leg]));
  }
  const bool is_closed = starts.empty();
  if (is_closed) starts = {gluons.front()}, gluons.erase(gluons.begin());
  gluons.insert(gluons.end(), starts.size() - 1, next_string);
  std::ranges::sort(gluons);

  std::vector<Ordering> all;
  std::map<std::vector<std::vector<int>>, std::size_t> known;
  do {
    do {
      const std::vector<std::vector<int>> strings = strings_of(starts, gluons, ends, identical);
      std::vector<std::vector<int>> key = strings;
      for (std::vector<int>& string : key)
        std::ranges::transform(string, string.begin(), [&](int leg) { return identical[leg]; });
      std::ranges::sort(key);
      const auto [found, is_new] = known.try_emplace(std::move(key), all.size());
      if (is_new) all.push_back({strings, is_closed});
      all[found->second].multiplicity += copies;
    } while (std::ranges::next_permutation(ends).found);
  } while (std::ranges::next_permutation(gluons).found);
  return all;
}

}  // namespace femto::generate

#include "femto/generate/ordered/crossings.hpp"

#include <algorithm>
#include <numeric>

#include "femto/generate/process/fingerprint.hpp"

namespace femto::generate {
namespace {

// The legs in an order that crossing leaves alone, and in which a flavour counts by its role first. Only the
// fingerprint decides what is shared, so a poor order would cost time and nothing else.
std::vector<int> standard_order(const Diagrams& diagrams, const Model& model) {
  std::vector<int> order(diagrams.legs.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<ParticleId> incoming;
  incoming.reserve(order.size());
  for (const int leg : order) incoming.push_back(as_incoming(diagrams, model, leg));
  std::ranges::stable_sort(order, {}, [&](int leg) {
    const Particle& particle = model[incoming[leg]];
    const auto same = std::ranges::count(incoming, incoming[leg]),
               opposite = std::ranges::count(incoming, particle.anti);
    return std::tuple(particle.colour, particle.mass, same - opposite, same, particle.charge_thirds,
                      std::abs(particle.pdg));
  });
  return order;
}

}  // namespace

Crossings::Member Crossings::add(const SubprocessGroup& group) {
  const Diagrams& diagrams = group.diagrams;
  const Model& model = setup_.model;
  const std::vector<int> order = standard_order(diagrams, model);
  std::vector<int> place(order.size());
  for (int i = 0; i < std::ssize(order); ++i) place[order[i]] = i;
  const auto fingerprint = [&] {
    return CrossedFingerprint(diagrams, model, place, !setup_.config.run.zero_width_t_channel);
  };
  const CrossedFingerprint own = fingerprint();
  const auto [known, is_new] = by_fingerprint_.try_emplace(
      own.hash, Known{static_cast<std::uint32_t>(families_.size()), order, own.strength});

  Member member{known->second.family, {}, own.strength / known->second.strength};
  for (std::size_t i = 0; i < order.size(); ++i)
    member.legs[order[i]] = static_cast<std::uint8_t>(known->second.order[i]);
  if (!is_new) return member;

  // Like particles may differ by the side that they are on, since a process can forbid s-channel lines.
  const auto can_swap = [&](int a, int b) {
    if (as_incoming(diagrams, model, a) != as_incoming(diagrams, model, b)) return false;
    std::swap(place[a], place[b]);
    const bool is_same = fingerprint().hash == own.hash;
    std::swap(place[a], place[b]);
    return is_same;
  };
  Family& family = families_.emplace_back(Family{&group, {}});
  for (int leg = 0; leg < std::ssize(order); ++leg) {
    int first = 0;
    while (first < leg && !(family.like[first] == first && can_swap(first, leg))) ++first;
    family.like[leg] = static_cast<std::uint8_t>(first);
  }
  return member;
}

}  // namespace femto::generate

#include "femto/generate/ordered/ring_shapes.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/phase_space/channels.hpp"

namespace femto::generate {
namespace {

// The limits below must hold for every point that passes the cuts. The scales only start the grids off.
constexpr double pt_per_mass = 0.6;  // the mean pT of a top quark or a Z with jets, over its mass
constexpr double light_pair2 = 900;  // GeV^2

RingObject object_of(const SubprocessGroup& group, LegSet legs, LegSet with_neighbour) {
  constexpr double beyond_any_rapidity = 30, least_pt_scale = 1, least_distance = 0.01;
  const Cuts& cuts = group.cuts;
  RingObject object{
      .leg = lowest_leg(legs),
      .mass = cuts.rest_mass(legs),
      .least_pt = cuts.least(Cut::Quantity::pt, legs),
      .most_pt = std::min(cuts.most(Cut::Quantity::pt, legs), collision_energy(group.collision) / 2),
      .least_distance = std::max(cuts.least(Cut::Quantity::distance, with_neighbour), least_distance),
      .least_mass = cuts.least(Cut::Quantity::mass, with_neighbour)};
  object.pt_scale = std::max({object.least_pt, pt_per_mass * object.mass, least_pt_scale});
  // The rapidity of a sum lies between those of its parts.
  for (LegSet left = legs; left != 0; left &= left - 1) {
    const double limit = cuts.most(Cut::Quantity::rapidity, single_leg(lowest_leg(left)));
    object.most_exp_y = std::max(object.most_exp_y, std::exp(std::min(limit, beyond_any_rapidity)));
  }
  return object;
}

// For squared masses from `least` to `most`.
RingPair pair_of(const SubprocessGroup& group, double least, double most) {
  constexpr double peak_widths = 10,
                   least_peak_reach = 0.25;   // on either side; the second is a share of the mass
  constexpr double electroweak_scale2 = 1e4;  // GeV^2
  const Singlet& singlet = *group.singlet;
  const int first = lowest_leg(singlet.legs), second = lowest_leg(singlet.legs ^ single_leg(first));
  RingPair pair{.second_leg = second,
                .masses = {group.collision.masses[first], group.collision.masses[second]},
                .pole = singlet.mass * singlet.mass,
                .scale = singlet.mass > 0 ? singlet.mass * singlet.width : electroweak_scale2,
                .limits = {least, least, least, most}};
  const double reach = std::max(peak_widths * singlet.width, least_peak_reach * singlet.mass);
  const auto off_peak = [&](double offset) {
    return std::clamp(std::pow(std::max(singlet.mass + offset, 0.0), 2), least, most);
  };
  if (singlet.mass > 0 && singlet.has_light_line && least > 0) pair.limits[1] = off_peak(-reach);
  pair.limits[2] = singlet.mass > 0 ? off_peak(reach)
                   : least > 0      ? least
                                    : std::min(electroweak_scale2, most);

  // The density is continuous from range to range.
  const auto beside = [&](int range, double joint) {
    if (pair.limits[range] == pair.limits[range + 1]) return 0.0;
    return std::log(pair.limits[range + 1] / pair.limits[range]) * joint * pair.scale /
           (std::pow(joint - pair.pole, 2) + pair.scale * pair.scale);
  };
  const auto angle = [&](double mass2) { return std::atan((mass2 - pair.pole) / pair.scale); };
  const double below = beside(0, pair.limits[1]), peak = angle(pair.limits[2]) - angle(pair.limits[1]),
               total = below + peak + beside(2, pair.limits[2]);
  pair.chances[1] = below / total, pair.chances[2] = (below + peak) / total, pair.chances[3] = 1;
  return pair;
}

// Cuts on the two particles tie a light pair's pT and angles to its mass, so it gets grids of its own.
std::vector<RingPair> pairs_of(const SubprocessGroup& group) {
  const LegSet legs = group.singlet->legs;
  if (leg_count(legs) < 2) return {RingPair()};
  const double least = std::pow(group.cuts.least_mass(legs), 2),
               most = std::pow(
                   std::min(group.cuts.most(Cut::Quantity::mass, legs), collision_energy(group.collision)),
                   2);
  if (!group.singlet->has_light_line || least == 0 || least > light_pair2 / 2 || most < 2 * light_pair2)
    return {pair_of(group, least, most)};
  return {pair_of(group, least, light_pair2), pair_of(group, light_pair2, most)};
}

void limit_sum(const SubprocessGroup& group, Ring& ring) {
  const LegSet coloured = group.cuts.outgoing() ^ group.singlet->legs;
  ring.most_sum = collision_energy(group.collision);
  for (const Cut& cut : group.cuts.list()) {
    const bool is_sum = cut.quantity == Cut::Quantity::hardest_pt_sum;
    if (cut.alternative || cut.is_veto() || (cut.legs & ~coloured) != 0) continue;
    if (is_sum) ring.least_sum = std::max(ring.least_sum, cut.least);
    if (cut.quantity == Cut::Quantity::nth_pt)
      ring.least_sum = std::max(ring.least_sum, cut.rank * cut.least);
    if (is_sum && cut.legs == coloured && cut.rank >= leg_count(coloured))
      ring.most_sum = std::min(ring.most_sum, cut.most);
  }
}

}  // namespace

std::vector<Ring> rings_for(const SubprocessGroup& group, const std::array<std::vector<int>, 2>& runs) {
  Ring ring;
  for (const std::vector<int>& run : runs) {
    for (std::size_t i = 0; i < run.size(); ++i) {
      RingObject& object = ring.objects[ring.count++];
      object = object_of(group, single_leg(run[i]), i > 0 ? single_leg(run[i]) | single_leg(run[i - 1]) : 0);
      object.follows = i > 0;
    }
  }
  ring.coloured = ring.count;
  limit_sum(group, ring);
  const LegSet legs = group.singlet->legs;
  if (legs != 0) ++ring.count;
  // A photon has a peak beside each quark. For anything with a mass, the further maps cost more than they
  // gain.
  ring.has_anchors = leg_count(legs) == 1 && group.cuts.rest_mass(legs) == 0;

  std::vector<Ring> rings;
  for (const RingPair& pair : pairs_of(group)) {
    ring.pair = pair;
    if (legs != 0) {
      RingObject& object = ring.objects[ring.coloured];
      object = object_of(group, legs, single_leg(lowest_leg(legs)) | single_leg(ring.objects[0].leg));
      const double mass = std::sqrt(std::clamp(pair.pole, pair.limits[0], pair.limits[RingPair::ranges]));
      object.pt_scale = std::max(object.pt_scale, pt_per_mass * mass) + ring.objects[0].pt_scale / 2;
    }
    for (ring.recoil = 0; ring.recoil < ring.count; ++ring.recoil) {
      const int anchors = ring.has_anchors && ring.recoil < ring.coloured ? ring.coloured : 0;
      for (ring.anchor = Ring::no_anchor; ring.anchor < anchors; ++ring.anchor) {
        if (ring.anchor != ring.recoil) rings.push_back(ring);
      }
    }
  }
  return rings;
}

// In the order in which `SampleRings` draws them.
std::vector<int> variable_roles(const Ring& ring) {
  enum Role {
    pair_mass,
    singlet_pt,
    sum,
    sum_against_singlet,
    step,
    step_to_anchor,
    near_turn,
    free_turn,
    run_shift,
    singlet_shift,
    boost,
    decay_cosine,
    decay_turn,
    first_part
  };
  const bool has_pair = ring.pair.second_leg >= 0, singlet_recoils = ring.recoil == ring.coloured;
  std::vector<int> roles;
  if (has_pair) roles.push_back(pair_mass);
  if (ring.count > ring.coloured && !singlet_recoils) roles.push_back(singlet_pt);
  const int sharing = ring.coloured - (singlet_recoils ? 0 : 1);
  if (sharing > 0) roles.push_back(singlet_recoils ? sum_against_singlet : sum);
  for (int others = sharing - 1; others > 0; --others) roles.push_back(first_part + others);
  for (int i = 0; i < ring.count; ++i) {
    const int neighbour = ring.neighbour_of(i);
    if (neighbour >= 0) roles.push_back(i < ring.coloured ? step : step_to_anchor);
    if (i != ring.recoil && i > (ring.recoil == 0 ? 1 : 0))
      roles.push_back(neighbour >= 0 && neighbour != ring.recoil ? near_turn : free_turn);
  }
  for (int i = 1; i < ring.count; ++i) {
    if (ring.neighbour_of(i) < 0) roles.push_back(i < ring.coloured ? run_shift : singlet_shift);
  }
  roles.push_back(boost);
  if (has_pair) roles.insert(roles.end(), {decay_cosine, decay_turn});
  for (int& role : roles)
    role = 2 * role + int{has_pair && ring.pair.limits[RingPair::ranges] <= light_pair2};
  return roles;
}

}  // namespace femto::generate

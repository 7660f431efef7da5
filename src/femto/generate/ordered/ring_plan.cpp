#include "femto/generate/ordered/ring_plan.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "femto/generate/integrand/stage.hpp"
#include "femto/generate/ordered/ring_shapes.hpp"

namespace femto::generate {
namespace {

using Runs = std::array<std::vector<int>, 2>;

bool can_share_points(const SubprocessGroup& a, const SubprocessGroup& b) {
  return a.process == b.process && a.singlet == b.singlet && a.collision.legs == b.collision.legs &&
         std::ranges::equal(a.collision.masses, b.collision.masses) && a.cuts.list() == b.cuts.list() &&
         a.diagrams.strong_powers() == b.diagrams.strong_powers();
}

// For each leg, the first coloured one that has its mass and that the cuts cannot tell from it.
LegMap alike_to_cuts(const SubprocessGroup& group) {
  const auto can_swap = [&](int a, int b) {
    const LegSet both = single_leg(a) | single_leg(b);
    std::vector<Cut> swapped = group.cuts.list();
    for (Cut& cut : swapped) cut.legs ^= leg_count(cut.legs & both) == 1 ? both : 0;
    return (both & group.singlet->legs) == 0 && group.collision.masses[a] == group.collision.masses[b] &&
           std::ranges::is_permutation(swapped, group.cuts.list());
  };
  LegMap alike{0, 1};
  for (int leg = 2; leg < group.collision.legs; ++leg) {
    int first = 2;
    while (first < leg && !can_swap(first, leg)) ++first;
    alike[leg] = static_cast<std::uint8_t>(first);
  }
  return alike;
}

template <class Key>
std::uint32_t number_of(std::map<Key, std::uint32_t>& numbers, const Key& key) {
  return numbers.try_emplace(key, static_cast<std::uint32_t>(numbers.size())).first->second;
}

class RingPlanner {
 public:
  explicit RingPlanner(RingPlan& plan)
      : plan_(plan), model_(plan.setup.model), alike_(alike_to_cuts(plan.first_group())) {}

  void add(std::uint32_t group) {
    const SubprocessGroup& own = *plan_.groups[group].group;
    for (const Ordering& ordering : orderings_of(own, model_)) {
      RingPlan::FlowClass common{
          .group = group, .multiplicity = ordering.multiplicity, .flow = ordering.flow()};
      find_amplitude(ordering, common);
      std::vector<JoinedStrings> rings = ordering.rings(own.diagrams, model_);
      for (std::size_t i = 0; i < rings.size(); ++i) {
        RingPlan::FlowClass& added = plan_.classes.emplace_back(common);
        find_shape(ordering, rings[0].runs, added);
        if (rings.size() > 1) add_joints(rings, added);
        std::ranges::rotate(rings, rings.begin() + 1);
      }
    }
  }

 private:
  // Flows share an amplitude if they differ only by legs that may swap places in their family.
  void find_amplitude(const Ordering& ordering, RingPlan::FlowClass& flow_class) {
    const Crossings::Member& crossing = plan_.groups[flow_class.group].crossing;
    const LegMap& like = plan_.families[crossing.family].like;
    std::vector<std::pair<std::vector<int>, std::vector<int>>>
        strings;  // as kinds of leg, and as the group's legs
    for (const std::vector<int>& string : ordering.strings) {
      auto& [kinds, legs] = strings.emplace_back(string, string);
      for (int& leg : kinds) leg = like[crossing.legs[leg]];
    }
    std::ranges::sort(strings);

    // The amplitude has the legs of each kind in ascending order.
    for (int leg = 0; leg < plan_.first_group().collision.legs; ++leg)
      flow_class.group_legs[crossing.legs[leg]] = static_cast<std::uint8_t>(leg);
    Ordering standard{.is_closed = ordering.is_closed};
    LegSet used = 0;
    for (const auto& [kinds, legs] : strings) {
      std::vector<int>& string = standard.strings.emplace_back();
      for (std::size_t i = 0; i < legs.size(); ++i) {
        string.push_back(take_next(like, kinds[i], used));
        flow_class.group_legs[string.back()] = static_cast<std::uint8_t>(legs[i]);
      }
    }
    flow_class.amplitude = number_of(amplitudes_, {crossing.family, standard.flow()});
    if (flow_class.amplitude == plan_.amplitudes.size())
      plan_.amplitudes.push_back({crossing.family, standard.flow()});
  }

  void find_shape(const Ordering& ordering, Runs runs, RingPlan::FlowClass& flow_class) {
    const SubprocessGroup& group = *plan_.groups[flow_class.group].group;
    Runs kinds = runs, partons;
    for (int side = 0; side < 2; ++side) {
      for (int& leg : kinds[side]) leg = alike_[leg];
      int before = 0;
      runs[side].push_back(1);
      for (const int leg : runs[side]) {
        const bool is_linked = flow_class.flow.next(before) == leg || flow_class.flow.next(leg) == before;
        partons[side].push_back(2 * model_[group.diagrams.legs[leg]].colours() + int{is_linked});
        before = leg;
      }
      runs[side].pop_back();
    }
    if (std::tie(kinds[0], partons[0]) < std::tie(kinds[1], partons[1]))
      std::swap(runs[0], runs[1]), std::swap(kinds[0], kinds[1]), std::swap(partons[0], partons[1]);

    std::iota(flow_class.sources.begin(), flow_class.sources.end(), 0);
    LegSet used = 0;
    for (std::vector<int>& run : runs) {
      for (int& leg : run)
        leg = flow_class.sources[leg] = static_cast<std::uint8_t>(take_next(alike_, alike_[leg], used));
    }
    flow_class.shape = number_of(shapes_, kinds);
    if (flow_class.shape == plan_.shapes.size()) plan_.shapes.push_back(rings_for(plan_.first_group(), runs));
    // Three quark lines have peaks between quarks that no one ring makes neighbours, and so are kept apart.
    flow_class.beam_kind =
        number_of(beam_kinds_, {hardness(group, 0), hardness(group, 1), ordering.strings.size() > 2});
    flow_class.parton_kind = number_of(parton_kinds_, {flow_class.beam_kind, partons});
  }

  static void add_joints(const std::vector<JoinedStrings>& rings, RingPlan::FlowClass& flow_class) {
    for (const JoinedStrings& ring : rings) {
      for (Joint& joint : flow_class.joints.emplace_back(ring.joints))
        joint = {flow_class.sources[joint[0]], flow_class.sources[joint[1]]};
    }
  }

  static int take_next(const LegMap& kind_of, int kind, LegSet& used) {
    int leg = kind;
    while (has_leg(used, leg) || kind_of[leg] != kind) ++leg;
    used |= single_leg(leg);
    return leg;
  }

  // Gluons, sea quarks and valence quarks reach ever larger x.
  static int hardness(const SubprocessGroup& group, int side) {
    const std::vector<int>& flavours = group.pdf_flavours[side];
    return flavours[0] == 21                                                             ? 0
           : std::ranges::any_of(flavours, [](int pdg) { return pdg == 1 || pdg == 2; }) ? 2
                                                                                         : 1;
  }

  RingPlan& plan_;
  const Model& model_;
  LegMap alike_;
  std::map<std::pair<std::uint32_t, Flow>, std::uint32_t> amplitudes_;
  std::map<Runs, std::uint32_t> shapes_;
  std::map<std::tuple<int, int, bool>, std::uint32_t> beam_kinds_;
  std::map<std::pair<std::uint32_t, Runs>, std::uint32_t> parton_kinds_;
};

}  // namespace

RingPlan::RingPlan(const RunSetup& run_setup, const std::vector<const SubprocessGroup*>& members,
                   const Device& device)
    : setup(run_setup) {
  Crossings crossings(setup);
  for (const SubprocessGroup* group : members)
    groups.push_back({group, crossings.add(*group), identical_legs(*group, setup.model)});
  families = crossings.families();
  RingPlanner planner(*this);
  for (std::uint32_t group = 0; group < groups.size(); ++group) planner.add(group);

  device.for_each(amplitudes.size(), [&](compute::Queue& /*queue*/, std::size_t i) {
    amplitudes[i].program = compile_family(
        amplitudes[i].family, {.colour = ColourAccuracy::leading, .only_flow = amplitudes[i].flow});
  });
  std::erase_if(classes,
                [&](const FlowClass& each) { return amplitudes[each.amplitude].program.closings.empty(); });
}

std::vector<RingPlan> RingPlan::for_problem(const Problem& problem, const Device& device,
                                            Progress& progress) {
  std::vector<std::vector<const SubprocessGroup*>> sets;
  for (const SubprocessGroup& group : std::span(problem.groups).subspan(problem.channel_groups().size())) {
    const auto set =
        std::ranges::find_if(sets, [&](const auto& other) { return can_share_points(*other[0], group); });
    (set != sets.end() ? *set : sets.emplace_back()).push_back(&group);
  }
  std::vector<RingPlan> plans;
  for (const auto& members : sets) {
    progress.update("planning colour orderings",
                    static_cast<double>(plans.size()) / static_cast<double>(sets.size()));
    if (plans.emplace_back(problem.setup, members, device).classes.empty()) plans.pop_back();
  }
  return plans;
}

Program RingPlan::compile_family(std::uint32_t family, const ProgramOptions& options) const {
  const SubprocessGroup& group = *families[family].first;
  return compile_for_run(group, setup.config.run, options, [&](const ProgramOptions& all) {
    return compile(group.diagrams, setup.model, all);
  });
}

}  // namespace femto::generate

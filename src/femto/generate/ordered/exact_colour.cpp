#include "femto/generate/ordered/exact_colour.hpp"

#include <numeric>

#include "femto/core/random.hpp"

namespace femto::generate {
namespace {

double uniform_of(const PointKeys& keys, const Survivor& survivor, std::uint32_t draw) {
  return RandomStream{keys.seed, keys.stream}.uniform_pair(keys.first + survivor.point, draw).first;
}

// A particle that changes sides reverses its momentum and its helicity.
int crossing_sign(int leg, int other_leg) { return (leg < 2) == (other_leg < 2) ? 1 : -1; }

}  // namespace

ExactColour::ExactColour(const RingPlan& plan) : plan_(plan), legs_(plan.first_group().collision.legs) {
  for (const RingPlan::OrderedAmplitude& each : plan.amplitudes) {
    helicities_.emplace_back([&plan, &each] {
      return plan.compile_family(each.family, {.outcome = Outcome::helicity,
                                               .use_parity = false,
                                               .colour = ColourAccuracy::leading,
                                               .only_flow = each.flow});
    });
  }
  for (std::uint32_t family = 0; family < plan.families.size(); ++family) {
    const auto compiler = [&plan, family](Outcome outcome, ColourAccuracy colour) {
      return [=, &plan] {
        return plan.compile_family(
            family, {.outcome = outcome, .use_parity = false, .colour = colour, .given_states = true});
      };
    };
    exact_.emplace_back(compiler(Outcome::helicity, ColourAccuracy::exact), plan.setup.config.precision);
    leading_.emplace_back(compiler(Outcome::none, ColourAccuracy::leading), plan.setup.config.precision);
  }
}

double ExactColour::correct(StageClock& clock, const PointKeys& keys, std::span<Survivor> survivors) const {
  double operations = 0;
  for_each_alike(
      clock.queue(), survivors, [&](const Survivor& each) { return class_of(each).amplitude; },
      [&](compute::Queue& queue, Chosen chosen) { operations += draw_helicities(queue, keys, chosen); });
  clock.lap("colour and helicity");
  for_each_alike(
      clock.queue(), survivors, [&](const Survivor& each) { return group_of(each).crossing.family; },
      [&](compute::Queue& queue, Chosen chosen) { operations += weigh_exactly(queue, keys, chosen); });
  for (Survivor& survivor : survivors) relabel(keys, survivor);
  clock.lap("amplitudes");
  return operations;
}

double ExactColour::draw_helicities(compute::Queue& queue, const PointKeys& keys, Chosen chosen) const {
  const LazyProgram::Compiled& compiled = helicities_[class_of(*chosen[0]).amplitude].get(queue);
  const std::size_t momenta = 4 * legs_;
  OutgoingColumns inputs(momenta + 1, chosen.size());
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    const LegMap& own = class_of(*chosen[row]).group_legs;
    for (int leg = 0; leg < legs_; ++leg)
      inputs.set_momentum(leg, row,
                          static_cast<double>(crossing_sign(leg, own[leg])) * chosen[row]->centred[own[leg]]);
    inputs(momenta, row) = uniform_of(keys, *chosen[row], Draw::helicities);
  }
  const Columns<double> columns = inputs.upload(queue);
  compiled.program.run(queue, columns, {}, columns[momenta], 1);
  const std::vector<double> outcomes = queue.download(columns[momenta]);
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    const LegMap& own = class_of(*chosen[row]).group_legs;
    const Helicities& drawn = compiled.outcomes.helicities[static_cast<std::size_t>(outcomes[row])];
    for (int leg = 0; leg < legs_; ++leg)
      chosen[row]->states.helicities[own[leg]] =
          static_cast<std::int8_t>(crossing_sign(leg, own[leg]) * drawn[leg]);
  }
  return compiled.program.operations() * static_cast<double>(chosen.size());
}

double ExactColour::weigh_exactly(compute::Queue& queue, const PointKeys& keys, Chosen chosen) const {
  const std::uint32_t family = group_of(*chosen[0]).crossing.family;
  const LazyProgram::Compiled &exact = exact_[family].get(queue), &leading = leading_[family].get(queue);
  const auto particle_of = [&](const Survivor& survivor, int leg) -> const Particle& {
    return plan_.setup.model[group_of(survivor).group->diagrams.legs[leg]];
  };
  enum Result : std::size_t { outcome, exact_squared, leading_squared, results };
  const std::size_t first_state = 4 * legs_, first_result = first_state + legs_;
  OutgoingColumns inputs(first_result + results, chosen.size());
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    const Survivor& survivor = *chosen[row];
    for (int leg = 0; leg < legs_; ++leg) {
      const int crossed = group_of(survivor).crossing.legs[leg];
      inputs.set_momentum(crossed, row,
                          static_cast<double>(crossing_sign(leg, crossed)) * survivor.centred[leg]);
      int state = 0;
      while (particle_of(survivor, leg).helicity(state) !=
             crossing_sign(leg, 0) * survivor.states.helicities[leg])
        ++state;
      inputs(first_state + crossed, row) = state;
    }
    inputs(first_result + outcome, row) = uniform_of(keys, survivor, Draw::handedness);
  }
  const Columns<double> columns = inputs.upload(queue), out = columns.slice_columns(first_result, results);
  exact.program.draw_and_sum(queue, columns, out[outcome], out[exact_squared]);
  leading.program.run(queue, columns, {}, out[leading_squared], 1);

  const HostColumns found(queue, out);
  for (std::size_t row = 0; row < chosen.size(); ++row) {
    Survivor& survivor = *chosen[row];
    if (survivor.bare_squared != 0)
      survivor.bare_squared *= found(exact_squared, row) / found(leading_squared, row);
    const Helicities& drawn = exact.outcomes.helicities[static_cast<std::size_t>(found(outcome, row))];
    for (int leg = 0; leg < legs_; ++leg) {
      const int crossed = group_of(survivor).crossing.legs[leg];
      if (particle_of(survivor, leg).is_chiral())
        survivor.states.helicities[leg] =
            static_cast<std::int8_t>(crossing_sign(leg, crossed) * drawn[crossed]);
    }
  }
  return (exact.program.operations() + leading.program.operations()) * static_cast<double>(chosen.size());
}

// Takes one of the flows that the class stands for, so that a particle's place in the event says nothing of
// it.
void ExactColour::relabel(const PointKeys& keys, Survivor& survivor) const {
  const LegMap& identical = group_of(survivor).identical;
  std::array<int, max_legs> place{}, others{};
  std::iota(place.begin(), place.end(), 0);
  for (int leg = 3; leg < legs_; ++leg) {
    int count = 0;
    for (int other = 2; other <= leg; ++other) {
      if (identical[other] == identical[leg]) others[count++] = other;
    }
    if (count > 1)
      std::swap(place[leg],
                place[others[static_cast<int>(count * uniform_of(keys, survivor, Draw::relabelling + leg))]]);
  }
  const Survivor before = survivor;
  const Flow& flow = class_of(survivor).flow;
  for (int leg = 0; leg < legs_; ++leg) {
    survivor.momenta[place[leg]] = before.momenta[leg];
    survivor.centred[place[leg]] = before.centred[leg];
    survivor.states.helicities[place[leg]] = before.states.helicities[leg];
    if (flow.next(leg) != Flow::none) survivor.states.flow.link(place[leg], place[flow.next(leg)]);
  }
}

}  // namespace femto::generate

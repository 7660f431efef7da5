// The programs of the ordered sampler, against the exact amplitude of each group and against Parke and
// Taylor.

#include <cmath>
#include <numbers>
#include <numeric>

#include "femto/generate/amplitude/device_program.hpp"
#include "femto/generate/ordered/exact_colour.hpp"
#include "femto/generate/phase_space/kernels/rambo.hpp"
#include "femto/generate/phase_space/uniforms.hpp"
#include "generate/runs.hpp"

namespace femto::generate {
namespace {

class OrderedAmplitudes : public test::DeviceTest {
 protected:
  using Momenta = std::array<Momentum, max_legs>;

  Momenta random_momenta(const Collision& collision) {
    const compute::Matrix<double> momenta(queue, 1, 4 * collision.legs),
        uniforms = draw_uniforms(queue, {.seed = ++seed}, 1, 0, 4 * collision.outgoing());
    Rambo rambo{.energy = 900, .legs = collision.legs, .uniforms = uniforms, .momenta = momenta};
    std::ranges::copy(collision.masses, rambo.masses);
    queue.launch(1, rambo);
    const HostColumns found(queue, momenta);
    Momenta point{};
    for (int leg = 0; leg < collision.legs; ++leg) point[leg] = found.momentum(leg, 0);
    return point;
  }

  // At alpha_s = 1, and summed over the rows of `states` if the program takes any.
  double squared(const Program& program, const Momenta& point,
                 const std::vector<std::vector<int>>& states = {{}}) {
    const std::size_t legs = program.externals.size();
    OutgoingColumns columns(5 * legs, states.size());
    for (std::size_t row = 0; row < states.size(); ++row) {
      for (std::size_t leg = 0; leg < legs; ++leg) columns.set_momentum(leg, row, point[leg]);
      for (std::size_t leg = 0; leg < states[row].size(); ++leg)
        columns(4 * legs + leg, row) = states[row][leg];
    }
    const auto results = queue.allocate<double>(states.size());
    const DeviceProgram on_device(queue, program);
    on_device.run(queue, columns.upload(queue), {}, results, 1);
    const std::vector<double> values = queue.download(results);
    return std::accumulate(values.begin(), values.end(), 0.0);
  }

  // The momenta of a program whose leg i is the leg `sources[i]` of the point.
  static Momenta crossed(const Momenta& point, const LegMap& sources) {
    Momenta result{};
    for (int leg = 0; leg < max_legs; ++leg)
      result[leg] = ((leg < 2) == (sources[leg] < 2) ? 1.0 : -1.0) * point[sources[leg]];
    return result;
  }

  compute::Queue queue = device.queue();
  std::uint64_t seed = 0;
};
FEMTO_ON_EVERY_DEVICE(OrderedAmplitudes);

// Up to five gluons, every helicity amplitude of an ordering is <ij>^4/(<12><23>...<n1>) or its conjugate.
TEST_P(OrderedAmplitudes, OfGluonsAreThoseOfParkeAndTaylor) {
  const Problem problem = problem_of(configure("g g > g g g"), device);
  const SubprocessGroup& group = problem.groups[0];
  const Momenta p = random_momenta(group.collision);
  for (const std::vector<int>& ring : {std::vector{0, 1, 2, 3, 4, 0}, {0, 3, 1, 4, 2, 0}}) {
    double numerator = 0, denominator = 1;
    for (int i = 0; i < 5; ++i) {
      for (int j = 0; j < i; ++j) numerator += 2 * std::pow(2 * dot(p[i], p[j]), 4);
      denominator *= 2 * dot(p[ring[i]], p[ring[i + 1]]);
    }
    const Program program = compile(group.diagrams, problem.setup.model,
                                    {.colour = ColourAccuracy::leading, .only_flow = chain_of(ring)});
    EXPECT_NEAR(squared(program, p) / (std::pow(4 * std::numbers::pi, 3) * numerator / denominator), 1,
                1e-10);
  }
}

TEST_P(OrderedAmplitudes, GivenStatesAddUpToTheSumOverHelicities) {
  for (const char* process : {"g g > t t~ g", "u u > u u z g", "g u > e+ e- u g"}) {
    const Problem problem = problem_of(configure(process), device);
    const Model& model = problem.setup.model;
    const SubprocessGroup& group = problem.groups[0];
    std::vector<std::vector<int>> states = {{}};
    for (const ParticleId leg : group.diagrams.legs) {
      for (std::vector<int> start : std::exchange(states, {})) {
        start.push_back(0);
        for (; start.back() < (model[leg].is_chiral() ? 1 : model[leg].helicities()); ++start.back())
          states.push_back(start);
      }
    }
    const Momenta p = random_momenta(group.collision);
    for (const ColourAccuracy colour : {ColourAccuracy::exact, ColourAccuracy::leading}) {
      const Program given =
          compile(group.diagrams, model, {.use_parity = false, .colour = colour, .given_states = true});
      EXPECT_NEAR(squared(given, p, states) / squared(compile(group.diagrams, model, {.colour = colour}), p),
                  1, 1e-10)
          << process;
    }
  }
}

// Forbidding the top quark in the s-channel alone makes some crossings differ, as do the CKM matrix and
// charges.
TEST_P(OrderedAmplitudes, SharedByCrossingAreThoseOfEachGroupSlow) {
  for (const char* process :
       {"p p > j j j j", "p p > e+ ve j j $$ t t~", "p p > e+ e- j j", "p p > t t~ j j"}) {
    const Problem problem = problem_of(configure_in("sm-ckm_no_b_mass", process, "sampler=ordered"), device);
    const Model& model = problem.setup.model;
    const RingPlan plan = RingPlan::for_problem(problem, device, Progress::silent())[0];
    EXPECT_LT(2 * plan.families.size(), plan.groups.size()) << process;
    std::vector<double> flows(plan.groups.size());
    for (const RingPlan::FlowClass& each : plan.classes) {
      const RingPlan::Group& member = plan.groups[each.group];
      const Momenta p = random_momenta(member.group->collision);
      const Program own =
          compile(member.group->diagrams, model,
                  {.spacelike_widths = false, .colour = ColourAccuracy::leading, .only_flow = each.flow});
      const double shared = member.crossing.factor *
                            squared(plan.amplitudes[each.amplitude].program, crossed(p, each.group_legs));
      ASSERT_NEAR(shared / squared(own, p), 1, 1e-9) << member.group->name;
      flows[each.group] +=
          each.multiplicity / static_cast<double>(std::max<std::size_t>(each.joints.size(), 1));
    }
    for (std::size_t g = 0; g < plan.groups.size(); ++g) {
      const auto& [group, crossing, identical] = plan.groups[g];
      EXPECT_EQ(flows[g], compile(group->diagrams, model, {.outcome = Outcome::flow}).outcomes.flows.size())
          << group->name;
      LegMap sources{};
      for (int leg = 0; leg < group->collision.legs; ++leg)
        sources[crossing.legs[leg]] = static_cast<std::uint8_t>(leg);
      const Momenta p = random_momenta(group->collision);
      ASSERT_NEAR(crossing.factor * squared(plan.compile_family(crossing.family, {}), crossed(p, sources)) /
                      squared(compile(group->diagrams, model, {.spacelike_widths = false}), p),
                  1, 1e-9)
          << group->name;
    }
  }
}

}  // namespace
}  // namespace femto::generate

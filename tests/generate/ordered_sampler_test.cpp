// The ordered sampler, against the channels and against reference cross sections.

#include <cmath>
#include <functional>
#include <random>

#include "femto/generate/sampling/interleaving.hpp"
#include "femto/generate/sampling/weight_tail.hpp"
#include "generate/runs.hpp"

namespace femto::generate {
namespace {

constexpr const char* many_jets = "lhc=14 ptj=30 dynamical_scale_choice=3 alphas_two_loop=F ";

// The two samplers' events, as counts of the keys that `keys_of` gives each. Returns chi^2 per key.
double chi2_between_samplers(const std::string& process, const std::string& settings, std::uint64_t events,
                             const std::function<std::vector<std::string>(const Event&)>& keys_of) {
  std::map<std::string, std::array<double, 2>> counts;
  for (std::size_t i = 0; const char* sampler : {" sampler=channels", " sampler=ordered"}) {
    GeneratorConfig config = configure(process, settings + sampler);
    config.overweight = 0.003;
    for (const Event& event :
         events_of(Generator(Device("cpu"), config), {.events = events, .seed = 1 + i})) {
      for (const std::string& key : keys_of(event)) ++counts[key][i];
    }
    ++i;
  }
  double chi2 = 0;
  std::erase_if(counts, [](const auto& entry) { return entry.second[0] + entry.second[1] < 20; });
  for (const auto& [key, count] : counts) chi2 += std::pow(count[0] - count[1], 2) / (count[0] + count[1]);
  EXPECT_GT(counts.size(), 200);
  return chi2 / static_cast<double>(counts.size());
}

std::vector<std::string> features_of(const Event& event) {
  std::vector<EventParticle> legs;
  std::ranges::copy_if(event.particles, std::back_inserter(legs),
                       [](const EventParticle& p) { return p.status != 2; });
  std::string flavours = "f", flow = "c", helicities = "h";
  for (const EventParticle& leg : legs) {
    flavours += " " + std::to_string(leg.pdg);
    helicities += " " + std::to_string(leg.helicity) + (leg.pdg == 21 ? "g" : "");
    const auto partner = std::ranges::find_if(legs, [&](const EventParticle& other) {
      return leg.colour != 0 && (other.status == leg.status ? other.anticolour : other.colour) == leg.colour;
    });
    flow += " " + std::to_string(partner - legs.begin());
  }
  std::vector keys = {flavours, flow, helicities,
                      "scale " + std::to_string(std::lround(8 * std::log(event.scale)))};
  for (std::size_t i = 2; i < legs.size(); ++i) {
    const Momentum p = legs[i].momentum, pair = p + legs[i == 2 ? 3 : 2].momentum;
    for (const auto& [name, value] : {std::pair{"pT", 3 * std::log(p.pt2())},
                                      {"y", 2 * std::atanh(p.z / p.e)},
                                      {"m", 2 * std::log(pair.mass2())}})
      keys.push_back(name + std::to_string(i) + " " + std::to_string(std::lround(value)));
  }
  return keys;
}

TEST(OrderedSampler, GivesTheCrossSectionsOfTheChannelsSlow) {
  const Device device("cpu");
  for (const auto& [process, settings] : {std::pair{"p p > j j j", "ptj=40"},
                                          {"p p > e+ e- j", ""},
                                          {"p p > a j j", "xqcut=10 ickkw=1 pta=25 htjmin=40 htjmax=100"},
                                          {"g u > e+ ve d g", "ptllmin=100 ptllmax=200 lpp2=-1 ebeam2=4000"},
                                          {"g u > w+ d g, w+ > ta+ vt", "ptj1min=150 etal=1"},
                                          {"p p > t t~ j", "ihtmin=100"},
                                          {"g g > b b~ z", ""},
                                          {"u u~ > u u u~ u~", "ptj=40"},
                                          {"u u > w+ d u u u~", "ptj=40"}}) {
    const auto found = [&](const std::string& sampler) {
      return Generator(device, configure(process, settings + (" sampler=" + sampler), 0.005))
          .info()
          .cross_section;
    };
    const CrossSection channels = found("channels"), ordered = found("ordered");
    EXPECT_LT(ordered.error, 0.008 * ordered.value) << process;
    EXPECT_NEAR(ordered.value, channels.value, 3.5 * std::hypot(ordered.error, channels.error)) << process;
  }
}

TEST(OrderedSampler, GivesTheReferenceCrossSectionsSlow) {
  for (const auto& [process, expected, expected_error] : {std::tuple{"p p > j j j j", 2.327e6, 0.004e6},
                                                          {"u d > u d g g g", 4450.0, 15.0},
                                                          {"g u > w+ d g g g", 121.7, 0.4}}) {
    const CrossSection found =
        Generator(Device("cpu"), configure(process, many_jets, 0.005)).info().cross_section;
    EXPECT_LT(found.error, 0.008 * expected) << process;
    EXPECT_NEAR(found.value, expected, 3 * std::hypot(found.error, expected_error)) << process;
  }
}

// With over 200 keys, chi^2 per key scatters by about 0.1.
TEST(OrderedSampler, GivesTheEventsOfTheChannelsSlow) {
  EXPECT_LT(chi2_between_samplers("p p > j j j", "ptj=100", 40000, features_of), 1.3);
  EXPECT_LT(chi2_between_samplers("p p > w+ j j", "ickkw=1 xqcut=20", 20000, features_of), 1.3);
}

TEST(OrderedSampler, IsPickedWhereItPaysAndIsSafe) {
  const auto ordered_share = [](const std::string& process, const std::string& settings = "") {
    const Problem problem = problem_of(configure_in("sm-no_b_mass", process, settings), Device("cpu"));
    return 1 -
           static_cast<double>(problem.channel_groups().size()) / static_cast<double>(problem.groups.size());
  };
  for (const char* process : {"g g > g g g g", "g u > e+ e- u g g", "g u > a u g g", "g g > t t~ g g g"})
    EXPECT_EQ(ordered_share(process), 1) << process;
  // Too few jets; a top resonance; a colourless exchange; two orders; two bosons; no hadrons; a polarisation.
  for (const char* process :
       {"g g > g g g", "g u > w+ b b~ d g QED=1 QCD=4", "g b > w+ w- b g g", "u d > u d z g QCD=1 QED=3",
        "u d > u d g g QED=2", "u u~ > z z g g g", "e+ e- > u u~ g g", "u u~ > z{0} g g g"})
    EXPECT_EQ(ordered_share(process), 0) << process;
  // The channels judge whether these diverge.
  for (const auto& [process, settings] : {std::pair{"g g > g g g g", "drjj=0"},
                                          {"g g > g g g g", "drjj=0 mmjj=0.001"},
                                          {"g g > t t~ a g g g", "pta=0"},
                                          {"u u~ > e+ e- g g g", "me=0.000511 drll=0"}})
    EXPECT_EQ(ordered_share(process, settings), 0) << settings;
  EXPECT_EQ(ordered_share("u u~ > e+ e- g g g", "wz=1e-4"), 0);
  EXPECT_EQ(ordered_share("g g > g g g g", "sampler=channels"), 0);
  EXPECT_EQ(ordered_share("g g > g g g; g g > g g g g"), 0.5);
  EXPECT_THAT(test::input_error([&] { ordered_share("e+ e- > u u~ g", "sampler=ordered"); }),
              testing::HasSubstr("suits none"));
}

TEST(OrderedSampler, FollowsANarrowPeak) {
  const auto found = [](const std::string& settings) {
    return Generator(Device("cpu"), configure("u d~ > e+ ve g", "ww=1e-6 " + settings, 0.02)).info();
  };
  const RunInfo ordered = found("sampler=ordered"), channels = found("");
  EXPECT_LT(ordered.warm_up_points, 300000);
  EXPECT_NEAR(ordered.cross_section.value, channels.cross_section.value,
              4 * std::hypot(ordered.cross_section.error, channels.cross_section.error));
}

// Over six seeds the maximum is 66 to 100 times the mean. With one ring for each flow it is 230 to 360 times.
TEST(OrderedSampler, FollowsBothRingsOfThreeLikeQuarkLinesSlow) {
  const RunInfo info = Generator(Device("cpu"), {.processes = {"u u > u u u u~"}}).info();
  EXPECT_LT(info.maximum_weight, 150 * info.cross_section.value);
}

// One process takes channels and the other rings.
TEST(OrderedSampler, SharesASampleWithChannelsSlow) {
  const Generator generator(Device("cpu"),
                            configure("g g > g g g; g g > g g g g", "ptj=50 ickkw=0 xqcut=0 use_syst=T"));
  const RunInfo& info = generator.info();
  const double share = info.processes[1].second.value / info.cross_section.value;
  for (const bool weighted : {false, true}) {
    constexpr double count = 20000;
    double sum = 0, squares = 0, of_rings = 0, ring_squares = 0;
    for (const Event& event : events_of(generator, {.events = 20000, .weighted = weighted})) {
      const double weight = event.weight / (count * info.cross_section.value);
      sum += weight, squares += weight * weight;
      if (event.process == 2) of_rings += weight, ring_squares += weight * weight;
      ASSERT_NEAR(event.variation_weights[4] / event.weight, 1, 0.9);
    }
    EXPECT_NEAR(sum, 1, 4 * std::sqrt(squares) + 0.01);
    EXPECT_NEAR(of_rings, share, 4 * std::sqrt(ring_squares) + 0.02 * share);
  }
}

class OrderedEvents : public test::DeviceTest {};
FEMTO_ON_EVERY_DEVICE(OrderedEvents);

TEST_P(OrderedEvents, AreThoseOfTheCpuAndWellFormed) {
  GeneratorConfig config = configure("g u > e+ e- u g", "sampler=ordered ickkw=1 xqcut=30 mmll=60", 0.03);
  config.overweight = 0.3;
  const Generator on_cpu(Device("cpu"), config);
  const test::TemporaryFolder folder;
  const std::vector<Event> expected = events_of(on_cpu, {.events = 40}),
                           got = events_of(
                               Generator::from_gridpack(device, folder.write("pack", on_cpu.gridpack())),
                               {.events = 30});
  for (std::size_t i = 0; i < got.size(); ++i) {
    expect_well_formed(got[i]);
    ASSERT_EQ(got[i].particles.size(), expected[i].particles.size());
    for (std::size_t k = 0; k < got[i].particles.size(); ++k) {
      const EventParticle &a = got[i].particles[k], &b = expected[i].particles[k];
      EXPECT_EQ(std::tie(a.pdg, a.colour, a.anticolour, a.helicity),
                std::tie(b.pdg, b.colour, b.anticolour, b.helicity));
      EXPECT_LT(std::sqrt((a.momentum - b.momentum).p2()), 1e-9 * b.momentum.e);
    }
  }
}

TEST(Interleaving, GivesEachPointToOnePartInItsShare) {
  const Interleaving parts({0.3, 0, 2.5, 1e-3, 1.2});
  for (const std::uint64_t first : {std::uint64_t{0}, std::uint64_t{1} << 44}) {
    for (std::uint64_t point = first; point < first + 5000; ++point) {
      std::uint64_t takers = 0;
      for (std::size_t part = 0; part < 5; ++part) {
        const std::uint64_t before = parts.count_before(part, point),
                            takes = parts.count_before(part, point + 1) - before;
        ASSERT_NEAR(static_cast<double>(before), parts.share(part) * static_cast<double>(point), 3);
        ASSERT_TRUE(takes == 0 || parts.place_of(part, before, first + 9999) == point);
        takers += takes;
      }
      ASSERT_EQ(takers, 1);
    }
  }
}

// With P(w > W) = W^-3, the excess over W is 1/(2 W^2) for each point.
TEST(WeightTail, ExtendsAPowerLawBeyondTheSample) {
  std::mt19937_64 random(5);
  constexpr int points = 100000, samples = 20;
  constexpr double excess = 1e-5;
  double logarithm = 0;
  for (int sample = 0; sample < samples; ++sample) {
    WeightTail tail;
    for (int i = 0; i < points; ++i) tail.add(std::cbrt(1 / std::generate_canonical<double, 53>(random)));
    EXPECT_NEAR(tail.weight_with_excess(0.02 * points), 5, 0.4);
    logarithm += std::log(tail.safe_weight_with_excess(excess * points)) / samples;
  }
  WeightTail few;
  for (int i = 1; i <= 100; ++i) few.add(i);
  EXPECT_THAT(few.safe_weight_with_excess(0), testing::AllOf(testing::Ge(100), testing::Le(1100)));
  EXPECT_NEAR(logarithm, std::log(1 / std::sqrt(2 * excess)), 0.3);
}

}  // namespace
}  // namespace femto::generate

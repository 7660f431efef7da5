// Whole runs with the default scale and with MLM matching, against MadGraph 3.5.7 with each PDF at its own
// beam's scale.

#include <cmath>

#include "femto/compute/table.hpp"
#include "femto/generate/integrand/qcd_inputs.hpp"
#include "generate/runs.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

using Quantiles = std::array<double, 3>;  // at 10, 50 and 90%

void expect_quantiles(std::vector<double> values, const Quantiles& expected, double allowance) {
  std::ranges::sort(values);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(values.at(values.size() * (1 + 4 * i) / 10) / expected[i], 1, allowance) << expected[i];
}

struct ReferenceRun {
  std::string process, settings;
  CrossSection cross_section;
  double allowance;
  Quantiles scales, alpha_s;
};

std::vector<Event> expect_reference(const ReferenceRun& run) {
  SCOPED_TRACE(run.process);
  const Generator generator(Device("cpu"), configure(run.process, run.settings, 0.003));
  const CrossSection found = generator.info().cross_section, expected = run.cross_section;
  EXPECT_NEAR(found.value, expected.value,
              3 * std::hypot(found.error, expected.error) + run.allowance * expected.value);
  std::vector<Event> events = events_of(generator, {.events = 30000});
  std::vector<double> scales, alpha_s;
  for (const Event& event : events) scales.push_back(event.scale), alpha_s.push_back(event.alpha_s);
  expect_quantiles(scales, run.scales, std::max(run.allowance, 0.02));
  expect_quantiles(alpha_s, run.alpha_s, 0.01);
  return events;
}

TEST(DefaultScale, GivesMadGraphsCrossSectionsAndScalesSlow) {
  // clang-format off
  for (const ReferenceRun& run : std::vector<ReferenceRun>{
      {"p p > t t~", "wt=0", {505.3, 0.4}, 0.01, {177.5, 202.6, 278.2}, {.1097, .1148, .1170}},
      {"p p > e+ e-", "mmll=50", {665.5, 1.5}, 0.01, {85.9, 91.2, 95.0}, {.1291, .1300, .1313}},
      {"p p > e+ e- j", "mmll=50", {206.7, 0.9}, 0.01, {92.6, 99.5, 167.2}, {.1181, .1281, .1297}},
      {"p p > j j", "ptj=100", {1.254e6, 3e3}, 0.01, {102.5, 117.8, 168.7}, {.1179, .1247, .1275}},
      {"define p = p b b~; define j = p; p p > t j $$ w+ w-", "maxjetflavor=5 wt=0",
       {114.3, 0.2}, 0.01, {175.3, 183.0, 221.5}, {.1173, .1271, .1359}},
      {"p p > h j j $$ w+ w- z QCD=0", "", {2.612, 0.006}, 0.01, {44.2, 85.3, 167.8}, {.1263, .1394, .1541}}}) {
    expect_reference(run);
  }
  // clang-format on
}

TEST(Matching, GivesMadGraphsCrossSectionsAndScalesSlow) {
  const std::string leptons = "ickkw=1 xqcut=20 mmll=50 ptl=0 etal=-1 drll=0", tops = "ickkw=1 xqcut=30";
  struct Row {
    ReferenceRun run;
    Quantiles matching_scales{};
    double unmatched_share = 0;
  };
  // clang-format off
  for (const auto& [run, expected_scales, unmatched_share] : std::vector<Row>{
      {{"p p > e+ e-", leptons, {1506.7, 1.4}, 0.01, {85.2, 91.1, 94.7}, {.1292, .1300, .1315}}},
      {{"p p > e+ e- j", leptons, {532.9, 2.6}, 0.02, {92.2, 97.6, 144.7}, {.1207, .1286, .1298}},
       {21.5, 30.5, 63.8}, 0.10},
      {{"p p > e+ e- j j", leptons, {245.3, 0.7}, 0.03, {94.6, 114.3, 227.8}, {.1129, .1253, .1292}},
       {22.0, 34.9, 84.8}, 0.33},
      {{"p p > t t~", tops, {503.5, 0.8}, 0.01, {177.4, 201.9, 279.2}, {.1096, .1148, .1170}}},
      {{"p p > t t~ j", tops, {569.6, 1.8}, 0.02, {178.7, 211.4, 314.4}, {.1081, .1140, .1169}},
       {33.2, 55.9, 152.7}, 0}}) {
    // clang-format on
    const std::vector<Event> events = expect_reference(run);
    if (expected_scales[0] == 0) continue;
    SCOPED_TRACE(run.process);
    std::vector<double> scales;
    double unmatched = 0;
    for (const Event& event : events) {
      bool has_unmatched_jet = false;
      for (const EventParticle& p : event.particles) {
        if (p.status != 1 || (p.pdg != 21 && std::abs(p.pdg) > 4)) continue;
        has_unmatched_jet |= p.matching_scale == 13000;
        if (p.matching_scale < 13000) scales.push_back(p.matching_scale);
      }
      unmatched += has_unmatched_jet ? 1 : 0;
    }
    expect_quantiles(scales, expected_scales, 0.04);
    EXPECT_NEAR(unmatched / static_cast<double>(events.size()), unmatched_share, 0.02);
  }
}

TEST(Matching, IsTheDefaultForProcessesThatDifferByJets) {
  const auto card_of = [](const std::string& processes, const std::string& settings = "") {
    return Generator::dry_run(Device("cpu"), configure(processes, settings)).config.run;
  };
  const RunCard matched = card_of("p p > z; p p > z j");
  EXPECT_EQ(matched.ickkw, 1);
  EXPECT_EQ(matched.xqcut, 30);
  EXPECT_EQ(matched.cuts_on('j').pt.least, 30);
  EXPECT_EQ(card_of("p p > z; p p > z j", "ktdurham=30").ickkw, 0);
  EXPECT_EQ(card_of("p p > z; p p > z j", "ickkw=0").xqcut, 0);
  EXPECT_EQ(card_of("p p > z j; p p > w+ j").ickkw, 0);
}

// Real cards leave xqcut as the only cut on the jets.
TEST(Matching, ThePhaseSpaceFollowsXqcutAlone) {
  const auto run = [](const std::string& settings) {
    return Generator(Device("cpu"), configure("g u > z u", "ickkw=1 xqcut=20 " + settings)).info();
  };
  const RunInfo with_cut = run(""), without = run("auto_ptj_mjj=F ptj=0.01");
  EXPECT_NEAR(without.cross_section.value / with_cut.cross_section.value, 1, 0.04);
  EXPECT_LT(without.warm_up_points, 3 * with_cut.warm_up_points);
}

// Weighted events are never screened, so they are an independent estimate of what the screening must keep.
TEST(DefaultScale, ScreeningLightPointsBiasesNothingSlow) {
  const Generator generator(Device("cpu"), configure("g u > e+ e- u g g", "sampler=channels", 0.004));
  std::array<double, 2> hard_share{};
  for (const bool weighted : {false, true}) {
    const std::uint64_t count = weighted ? 300000 : 15000;
    double sum = 0, squares = 0, hard = 0;
    const EventSummary summary = generator.generate({count, 2, weighted}, [&](std::span<Event> events) {
      for (const Event& event : events) {
        sum += event.weight, squares += event.weight * event.weight;
        hard += event.scale > 120 ? event.weight : 0;
      }
    });
    EXPECT_EQ(std::ranges::count(summary.times.entries(), "screening", &StageTimes::Entry::first),
              weighted ? 0 : 1);
    EXPECT_NEAR(sum / static_cast<double>(count) / generator.info().cross_section.value, 1,
                4 * std::hypot(std::sqrt(squares) / sum, 0.004));
    hard_share[weighted ? 1 : 0] = hard / sum;
  }
  EXPECT_NEAR(hard_share[0], hard_share[1], 0.02);
}

class MatchedEvents : public test::DeviceTest {};
FEMTO_ON_EVERY_DEVICE(MatchedEvents);

// A variation is what MadGraph's `systematics` would work out from the event's record.
TEST_P(MatchedEvents, AVariationOfTheScalesFollowsFromTheRecord) {
  const Generator generator(device, configure("g u > z u g", "ickkw=1 xqcut=20 use_syst=T", 0.05));
  compute::Queue queue = device.queue();
  const QcdInputs qcd =
      load_qcd_inputs(queue, RunSetup(generator.info().config, device, Progress::silent()))[0];
  const auto alpha_s = [&](double scale) {
    const auto result = queue.allocate<double>(1);
    (*qcd.coupling)(queue, queue.upload(std::vector{scale}), result);
    return queue.download(result)[0];
  };
  const auto pdf = [&](int pdg, double x, double scale) {
    const compute::Matrix<double> result(queue, 1, 1);
    (*qcd.pdf)(queue, std::vector{pdg}, queue.upload(std::vector{x}), queue.upload(std::vector{scale}),
               result);
    return queue.download(result[0])[0] / x;
  };
  const auto product = [&](const ScaleRecord& record, const Variation& v) {
    double value =
        std::pow(alpha_s(v.renormalisation_factor * record.renormalisation_scale), record.strong_power);
    for (const double scale : record.emission_scales) value *= alpha_s(v.emission_factor * scale);
    for (const auto& steps : {record.first_beam, record.second_beam}) {
      const double last = v.factorisation_factor * steps.back().scale;
      value *= pdf(steps.back().pdg, steps.back().x, last);
      for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
        const double scale = std::min(v.emission_factor * steps[i].scale, last);
        value *= pdf(steps[i].pdg, steps[i].x, scale) / pdf(steps[i].pdg, steps[i + 1].x, scale);
      }
    }
    return value;
  };
  const std::vector<Variation>& variations = generator.info().variations;
  ASSERT_GE(variations.size(), 9);
  for (const Event& event : events_of(generator, {.events = 20})) {
    expect_well_formed(event);
    for (std::size_t i = 0; i < variations.size(); ++i) {
      ASSERT_NEAR(event.variation_weights[i] / event.weight,
                  product(event.scales, variations[i]) / product(event.scales, {}), 1e-9);
    }
  }
}

}  // namespace
}  // namespace femto::generate

// The generator stays on the device, and gives there what it gives on the CPU.

#include <cmath>
#include <tuple>

#include "femto/generate/generator.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

class WholeEvents : public test::DeviceTest {
 protected:
  static GeneratorConfig config() {
    GeneratorConfig settings{.processes = {"u u~ > e+ e- g"}, .accuracy = 0.02, .overweight = 0.01};
    settings.set("el", "80");  // no channel follows this cut, so most points are rejected
    return settings;
  }

  static std::vector<Event> events_of(const Generator& generator) {
    std::vector<Event> events;
    generator.generate({.events = 200, .seed = 5},
                       [&](std::span<Event> more) { events.insert(events.end(), more.begin(), more.end()); });
    return events;
  }
};
FEMTO_ON_EVERY_DEVICE(WholeEvents);

TEST_P(WholeEvents, OnlyAcceptedEventsAreCopied) {
  const Generator generator(device, config());
  events_of(generator);  // the first events upload the programs that draw helicities and colours
  const EventSummary summary = generator.generate({.events = 3000}, [](std::span<Event>) {});
  constexpr std::size_t momentum_bytes = 5 * 4 * sizeof(double);
  // Most points are rejected, so even one number for each of them would break the bound.
  constexpr std::size_t allowed_per_event = momentum_bytes + 16 * sizeof(double);
  EXPECT_GT(summary.points_tried, 8 * summary.events);
  EXPECT_GE(summary.bytes_to_host, summary.events * momentum_bytes);
  EXPECT_LT(summary.bytes_to_host, summary.events * allowed_per_event);
  EXPECT_EQ(summary.bytes_to_device, 0);
}

TEST_P(WholeEvents, AGridpackGivesTheEventsThatItGivesOnTheCpu) {
  const Generator on_cpu(Device("cpu"), config());
  const test::TemporaryFolder folder;
  const auto got = events_of(Generator::from_gridpack(device, folder.write("pack", on_cpu.gridpack())));
  const auto expected = events_of(on_cpu);
  ASSERT_EQ(got.size(), expected.size());
  for (std::size_t i = 0; i < got.size(); ++i) {
    SCOPED_TRACE(i);
    EXPECT_NEAR(got[i].scale, expected[i].scale, 1e-9 * expected[i].scale);
    EXPECT_NEAR(got[i].alpha_s, expected[i].alpha_s, 1e-9);
    ASSERT_EQ(got[i].particles.size(), expected[i].particles.size());
    for (std::size_t k = 0; k < got[i].particles.size(); ++k) {
      const EventParticle &a = got[i].particles[k], &b = expected[i].particles[k];
      EXPECT_EQ(std::tie(a.pdg, a.colour, a.anticolour, a.helicity),
                std::tie(b.pdg, b.colour, b.anticolour, b.helicity));
      EXPECT_LT(std::sqrt((a.momentum - b.momentum).p2()), 1e-9 * b.momentum.e);
    }
  }
}

}  // namespace
}  // namespace femto::generate

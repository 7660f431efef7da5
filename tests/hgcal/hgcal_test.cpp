#include <algorithm>
#include <numeric>

#include "femto/hgcal/reconstructor.hpp"
#include "femto/hgcal/simulation.hpp"
#include "femto/hgcal/stages.hpp"
#include "femto/hgcal/truth.hpp"
#include "support/support.hpp"

namespace femto::hgcal {
namespace {

using test::input_error;
using testing::HasSubstr;

// Three layers, so that the conditions are quick to fill: silicon, and two with tiles.
Constants small_detector() {
  Constants constants = Constants::built_in();
  for (auto* list : {&constants.dedx_mev, &constants.z_silicon, &constants.z_scintillator, &constants.r_min,
                     &constants.r_max, &constants.r_120, &constants.r_200, &constants.ring_first,
                     &constants.ring_last, &constants.first_ring_radius}) {
    *list = {(*list)[27], (*list)[36], (*list)[46]};
  }
  constants.em_layers = 1;
  return constants;
}

struct OwnedHits : SimulatedHits {
  void add(std::uint32_t id, std::uint16_t count) {
    detid.push_back(id);
    tdc.push_back(0);
    counts.push_back(count);
  }
};

class Hgcal : public test::DeviceTest {
 protected:
  Event reconstruct(const RawHits& raw) const {
    return Reconstructor(device)(conditions, {&raw, 1}, Output::clusters_and_hits).events[0];
  }

  const Constants constants = small_detector();
  const Conditions conditions{device, constants};
};
FEMTO_ON_EVERY_DEVICE(Hgcal);

TEST(HgcalGeometry, HasTheChannelsOfTheDesign) {
  const Geometry geometry(Constants::built_in());
  std::size_t cells = 0, tiles = 0;
  for (const Module& module : geometry.modules()) {
    for (const std::uint32_t bits : Geometry::cell_bits(module.id.sensor()))
      (module.id.is_tile() ? tiles : cells) += geometry.is_within_limits({module.id.bits | bits}) ? 2 : 0;
  }
  EXPECT_EQ(cells, 6855972);
  EXPECT_EQ(tiles, 225216);
}

// As when a fault lights the whole detector.
TEST_P(Hgcal, EveryChannelIsWhereTheGeometryFindsIt) {
  const Geometry geometry(constants);
  OwnedHits all;
  for (const Module& module : geometry.modules()) {
    for (const std::uint32_t bits : Geometry::cell_bits(module.id.sensor())) {
      if (geometry.is_within_limits({module.id.bits | bits}))
        all.add((module.id.bits | bits) ^ (bits % 2 << 25), 100);
    }
  }
  const Event event = reconstruct(all.raw());
  EXPECT_EQ(event.selected_hits, all.detid.size());
  for (std::size_t row = 0; row < all.detid.size(); ++row) {
    const DetId id{all.detid[row]};
    ASSERT_EQ(event.hits.z[row] < 0, id.is_at_minus_z());
    const Point point{event.hits.x[row] * (id.is_at_minus_z() ? -1 : 1), event.hits.y[row]};
    const auto found = geometry.channel_at(event.hits.plane[row] % 3, point);
    ASSERT_TRUE(found) << id.bits;
    if (id.is_tile() && !found->is_tile()) continue;  // silicon overlaps the inner rings
    ASSERT_EQ(found->at_minus_z().bits, id.at_minus_z().bits);
  }
}

TEST_P(Hgcal, UnknownChannelsAreNamed) {
  const std::uint32_t cell = DetId::of_wafer(1, 0, 2, 0, 8).bits;
  const std::uint32_t tile = DetId::of_ring(1, 1, 20).bits;
  for (const std::uint32_t bad :
       {0U, ~0U, cell ^ 1U << 20, cell | 2U << 20, cell | 3U << 26, cell | 1U << 14, cell | 16, cell | 8 << 5,
        DetId::of_wafer(1, 0, 2, 15, 0).bits, DetId::of_wafer(1, 0, 0, 0, 0).bits, tile, tile | 289,
        DetId::of_ring(1, 1, 17).bits | 1, DetId::of_ring(1, 1, 255).bits | 1,
        DetId::of_ring(1, 3, 20).bits | 1}) {
    OwnedHits hits;
    for (const std::uint32_t id : {tile | 288, cell, bad, bad, 0U}) hits.add(id, 50);
    EXPECT_THAT(input_error([&] { reconstruct(hits.raw()); }),
                HasSubstr("row 2: unknown DetId " + std::to_string(bad)));
  }
}

TEST_P(Hgcal, NoHitsGiveNoClusters) {
  OwnedHits hits;
  EXPECT_TRUE(reconstruct(hits.raw()).clusters.seed.empty());
  hits.add(DetId::of_wafer(1, 0, 2, 0, 8).bits, 1);
  EXPECT_THAT(reconstruct(hits.raw()).hits.cluster, testing::ElementsAre(-1));
}

TEST_P(Hgcal, ResultsDependOnNeitherBackEndNorThreadsNorOtherEvents) {
  const Simulator simulate(constants, {.pileup = 200});
  const SimulatedHits first = simulate(0), second = simulate(1);
  const Device host("cpu", {.threads = 1});
  const std::vector<RawHits> both = {first.raw(), second.raw()};
  const Event want =
      Reconstructor(host)(Conditions(host, constants), both, Output::clusters_and_hits).events[1];
  const Event got = reconstruct(second.raw());
  ASSERT_GT(want.clusters.seed.size(), 1000);
  EXPECT_EQ(got.hits.density, want.hits.density);
  EXPECT_EQ(got.hits.nearest_higher, want.hits.nearest_higher);
  EXPECT_EQ(got.hits.cluster, want.hits.cluster);
  EXPECT_EQ(got.clusters.energy, want.clusters.energy);
  EXPECT_EQ(got.clusters.time, want.clusters.time);
  EXPECT_THAT(got.clusters.x, testing::Pointwise(testing::FloatNear(1e-4), want.clusters.x));
}

TEST_P(Hgcal, CalibratedHitsGiveTheClustersOfRawOnes) {
  const SimulatedHits raw = Simulator(constants, {.pileup = 10, .particles = 30, .noise = false})(0);
  const Event want = reconstruct(raw.raw());
  const Hits& hits = want.hits;
  ASSERT_GT(std::ranges::count(want.clusters.tile, 1), 5);
  RawHits given{.detid = raw.detid, .energy = hits.energy, .time = hits.time};
  for (int with_positions = 0; with_positions < 2;
       ++with_positions, given.x = hits.x, given.y = hits.y, given.z = hits.z) {
    const Event got = reconstruct(given);
    EXPECT_EQ(got.hits.sigma, hits.sigma);
    EXPECT_EQ(got.clusters.seed, want.clusters.seed);
    EXPECT_EQ(got.clusters.plane, want.clusters.plane);
    EXPECT_EQ(got.clusters.time, want.clusters.time);
    EXPECT_THAT(got.hits.density, testing::Pointwise(testing::FloatNear(1e-4), hits.density));
  }
}

TEST_P(Hgcal, OnlyCountsCrossToTheHostBetweenStages) {
  OwnedHits hits;
  for (const std::uint32_t bits : Geometry::cell_bits(2))
    hits.add(DetId::of_wafer(1, 0, 2, 0, 8).bits | bits, 50 + bits % 7);
  Queue queue = device.queue();
  const auto detid = queue.upload(hits.detid);
  const auto tdc = queue.upload(hits.tdc);
  const auto counts = queue.upload(hits.counts);
  const RawColumns raw{detid, tdc, counts};
  const Region region{Subdetector::silicon, 3, 1};
  const auto calibrated = calibrate(queue, {}, conditions, raw);
  const Selection selection = select_hits(queue, conditions, region, raw, *calibrated);
  const auto labels = cluster_hits(queue, {}, conditions, region, selection);
  const auto clusters = measure_clusters(queue, {}, region.subdetector, *calibrated, selection, labels);
  EXPECT_EQ(queue.traffic().bytes_to_host, 3 * sizeof(std::uint32_t));
  const std::vector<std::uint32_t> sizes = queue.download(clusters->hits);
  EXPECT_EQ(std::accumulate(sizes.begin(), sizes.end(), 0U), 192);
}

TEST(HgcalTruth, AWorkedExample) {
  Event event{.clusters = {.seed = {0, 3}}, .hits = {.energy = {4, 3, 2, 1, 6}, .cluster = {0, 0, 0, 1, -1}}};
  TruthMatch match;
  match.add(event, std::vector<std::int32_t>{7, 8, 8, -1, 7});
  EXPECT_DOUBLE_EQ(match.efficiency().value_or(-1), 5.0 / 15);
  EXPECT_DOUBLE_EQ(match.purity().value_or(-1), 5.0 / 10);
  EXPECT_EQ(match.noise_clusters(), 1);
}

}  // namespace
}  // namespace femto::hgcal

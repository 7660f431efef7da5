#include <map>
#include <numeric>
#include <random>

#include "femto/core/error.hpp"
#include "femto/pflow/clusterer.hpp"
#include "femto/pflow/simulation.hpp"
#include "femto/pflow/stages.hpp"
#include "pflow/plain_clustering.hpp"
#include "support/support.hpp"

namespace femto::test {
namespace {

using namespace pflow;
using testing::ElementsAre;
using testing::HasSubstr;

/// A ring of towers round the beam, `rings` long, in one or more layers.
ChannelMap cylinder(int rings, int towers, int layers, double pitch, std::mt19937& random) {
  std::vector<Channel> channels;
  for (int depth = 1; depth <= layers; ++depth) {
    for (int i = 0; i < rings * towers; ++i) {
      const int ring = i / towers, tower = i % towers;
      const double phi = 2 * std::numbers::pi * tower / towers;
      const double radius = pitch * (towers / (2 * std::numbers::pi) + depth);
      const float threshold = std::uniform_real_distribution(0.1F, 0.5F)(random);
      Channel channel{0,
                      ring,
                      tower,
                      depth,
                      radius * std::cos(phi),
                      radius * std::sin(phi),
                      pitch * (ring - rings / 2.0),
                      threshold,
                      1.5F * threshold,
                      random() % 50 == 0};
      const auto at = [&](int along, int round) {
        if (ring + along < 0 || ring + along >= rings) return -1;
        return ((depth - 1) * rings + ring + along) * towers + (tower + round + towers) % towers;
      };
      channel.neighbours = {at(0, 1),  at(0, -1),  at(-1, 0), at(1, 0),
                            at(-1, 1), at(-1, -1), at(1, 1),  at(1, -1)};
      channels.push_back(channel);
    }
  }
  return ChannelMap(channels, {.by_detid = false});
}

/// In a random order, with a long tail of energies.
SimulatedHits light_up(const ChannelMap& map, double share, std::mt19937& random) {
  SimulatedHits hits{std::vector<std::uint32_t>(map.size())};
  std::iota(hits.channel.begin(), hits.channel.end(), 0);
  std::ranges::shuffle(hits.channel, random);
  hits.channel.resize(static_cast<std::size_t>(share * static_cast<double>(map.size())));
  std::lognormal_distribution<float> energy(0.5F, 1.5F);
  while (hits.energy.size() < hits.channel.size()) hits.energy.push_back(energy(random) - 0.1F);
  return hits;
}

Event cluster_one(const Clusterer& clusterer, const SimulatedHits& hits) {
  return clusterer(std::array{hits.view()}, Output::clusters_and_fractions).events[0];
}

template <class Table>
void expect_place(const Table& table, std::size_t row, const PlainCluster& plain) {
  EXPECT_EQ(table.seed[row], plain.seed);
  EXPECT_NEAR(table.energy[row] / plain.energy, 1, 1e-4) << plain.seed;
  EXPECT_LT(std::hypot(table.x[row] - plain.x, table.y[row] - plain.y, table.z[row] - plain.z), 0.005);
}

void expect_fractions(const Event& event, const PlainClustering& plain) {
  std::map<std::pair<int, int>, double> difference;
  const Fractions& own = event.fractions;
  for (std::size_t i = 0; i < own.hit.size(); ++i) {
    ASSERT_TRUE(i == 0 || std::pair(own.seed[i - 1], own.hit[i - 1]) < std::pair(own.seed[i], own.hit[i]));
    difference[{own.seed[i], own.hit[i]}] = own.fraction[i];
  }
  for (const PlainCluster& cluster : plain.clusters) {
    for (const auto& [hit, fraction] : cluster.entries) difference[{cluster.seed, hit}] -= fraction;
  }
  for (const auto& [name, value] : difference)
    ASSERT_NEAR(value, 0, 1e-4) << name.first << " " << name.second;
}

void expect_plain_result(const Clusterer& clusterer, const SimulatedHits& hits, const Config& config = {}) {
  const Event event = cluster_one(clusterer, hits);
  const PlainClustering plain(clusterer.map(), hits.view(), config);
  ASSERT_EQ(event.clusters.seed.size(), plain.clusters.size());
  bool has_same_links = true;
  for (std::size_t c = 0; c < plain.clusters.size(); ++c) {
    const PlainCluster& expected = plain.clusters[c];
    expect_place(event.clusters, c, expected);
    EXPECT_EQ(event.clusters.topo[c], expected.topo);
    EXPECT_NEAR(event.clusters.iterations[c], expected.iterations, 1);
    EXPECT_NEAR(event.clusters.hits[c], static_cast<double>(expected.entries.size()), 1);
    EXPECT_TRUE(event.clusters.parent[c] == expected.parent || expected.near_tie) << expected.seed;
    has_same_links &= event.clusters.parent[c] == expected.parent;
  }
  expect_fractions(event, plain);
  if (!has_same_links) return;
  for (std::size_t c = 0; c < plain.clusters.size(); ++c)
    EXPECT_EQ(event.clusters.merged[c], plain.clusters[c].merged);
  ASSERT_EQ(event.merged.seed.size(), plain.merged.size());
  for (std::size_t m = 0; m < plain.merged.size(); ++m) {
    expect_place(event.merged, m, plain.merged[m]);
    EXPECT_EQ(event.merged.parts[m], plain.merged[m].parts);
    EXPECT_NEAR(event.merged.depth[m], plain.merged[m].depth, 1e-4);
  }
}

class ParticleFlow : public testing::TestWithParam<std::string> {
 protected:
  std::mt19937 random{1};
  Device device{GetParam(), {.threads = 4}};
};
FEMTO_ON_EVERY_DEVICE(ParticleFlow);

TEST_P(ParticleFlow, ComponentsEqualAFloodFill) {
  constexpr int degree = 5;
  compute::Queue queue = device.queue();
  // Around half a link for each node, components of all sizes appear. No links at all make one long chain.
  for (const auto& [nodes, links] : {std::pair(1, 0), {40, 30}, {60000, 31000}, {60000, 90000}, {60000, 0}}) {
    std::vector<std::vector<int>> linked(nodes);
    std::vector<int> order(nodes);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random);
    for (int i = 0; i < (links > 0 ? links : nodes - 1); ++i) {
      const int a = order[links > 0 ? random() % nodes : i], b = order[links > 0 ? random() % nodes : i + 1];
      if (a == b || linked[a].size() == degree || linked[b].size() == degree) continue;
      linked[a].push_back(b);
      linked[b].push_back(a);
    }
    std::vector<std::uint32_t> expected(nodes, ~0U);
    for (int first = 0; first < nodes; ++first) {
      for (std::vector<int> open = {first}; !open.empty();) {
        const int node = open.back();
        open.pop_back();
        if (expected[node] != ~0U) continue;
        expected[node] = first;
        open.insert(open.end(), linked[node].begin(), linked[node].end());
      }
    }
    const compute::Matrix<std::int32_t> neighbour(queue, nodes, degree);
    for (std::size_t j = 0; j < degree; ++j) {
      std::vector<std::int32_t> column(nodes);
      std::ranges::transform(linked, column.begin(), [&](auto& own) { return j < own.size() ? own[j] : -1; });
      queue.upload(column, neighbour[j]);
    }
    for (int repeat = 0; repeat < 5; ++repeat) {
      const auto label = queue.allocate<std::uint32_t>(nodes);
      label_components(queue, neighbour, label);
      ASSERT_TRUE(queue.download(label) == expected) << nodes << " nodes, " << links << " links";
    }
  }
}

TEST_P(ParticleFlow, SimulatedEventsMatchThePlainVersion) {
  for (const Era era : {Era::run3, Era::run1}) {
    const Simulator simulator({.era = era, .pileup = 60});
    expect_plain_result(Clusterer(device, simulator.map()), simulator(0));
  }
}

// Wide pitches put hits beyond every shower's reach, and full layers make mixtures too large for a chip.
TEST_P(ParticleFlow, RandomCalorimetersMatchThePlainVersion) {
  for (const double pitch : {4.0, 15.0, 45.0, 72.0, 104.0}) {
    const Config config{.shower_sigma = pitch < 10 ? 3.0 : 10.0, .max_rounds = pitch < 10 ? 4 : 50};
    const Clusterer clusterer(device, cylinder(14, 30, 3, pitch, random), config);
    for (const double share : {0.1, 0.4, 1.0}) {
      SCOPED_TRACE(testing::Message() << "pitch " << pitch << ", share " << share);
      expect_plain_result(clusterer, light_up(clusterer.map(), share, random), config);
    }
  }
}

TEST_P(ParticleFlow, FewSeedsMayShareAWholeLayerAndFarHitsFallOut) {
  const Clusterer clusterer(device, hcal_channels());
  for (const int seeds : {1, 3}) {
    SimulatedHits hits;
    for (std::uint32_t i = 0; i < clusterer.map().size(); ++i) {
      const Channel& channel = clusterer.map().channels()[i];
      if (channel.depth != 1 || std::abs(channel.ieta) > 16) continue;
      hits.channel.push_back(i);
      hits.energy.push_back(channel.iphi == 1 && channel.ieta > 0 && channel.ieta <= seeds ? 1000 : 0.5F);
    }
    expect_plain_result(clusterer, hits);
    const Clusters clusters = cluster_one(clusterer, hits).clusters;
    ASSERT_EQ(clusters.seed.size(), seeds);  // equal neighbours are all seeds
    EXPECT_LT(clusters.energy[0], 1100);
  }
}

TEST_P(ParticleFlow, SlowEveryChannelLit) {
  const Clusterer clusterer(device, hcal_channels());
  SimulatedHits hits = light_up(clusterer.map(), 1, random);
  for (float& energy : hits.energy) energy += 0.5F;
  const Event event = cluster_one(clusterer, hits);
  const auto sum = [](const auto& values) { return std::accumulate(values.begin(), values.end(), 0.0); };
  EXPECT_NEAR(sum(event.clusters.energy) / sum(hits.energy), 1, 1e-3);
  EXPECT_NEAR(sum(event.merged.energy) / sum(event.clusters.energy), 1, 1e-6);
  EXPECT_TRUE(event == cluster_one(Clusterer(Device("cpu"), clusterer.map()), hits));

  std::ranges::fill(hits.energy, 2.0F);
  EXPECT_EQ(cluster_one(clusterer, hits).clusters.energy, hits.energy);
}

TEST_P(ParticleFlow, BitsDoNotDependOnTheDeviceThreadsOrBatch) {
  const Simulator simulator({.seed = 7, .pileup = 40});
  std::vector<SimulatedHits> hits(9);
  for (const int i : {1, 2, 4, 5, 6}) hits[i] = simulator(i);
  hits[7] = {{3, 4}, {-5, 0.01F}};
  std::vector<Hits> events(hits.size());
  std::ranges::transform(hits, events.begin(), &SimulatedHits::view);
  const Clusterer clusterer(device, simulator.map()), serial(Device("cpu", {.threads = 1}), simulator.map());
  const std::vector<Event> together = clusterer(events, Output::clusters_and_fractions).events;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    EXPECT_TRUE(together[i] == cluster_one(serial, hits[i])) << i;
    EXPECT_EQ(together[i].clusters.seed.empty(), hits[i].energy.size() <= 2);
  }
  EXPECT_TRUE(clusterer({}).events.empty());
  for (const int i : {0, 7}) EXPECT_TRUE(cluster_one(clusterer, hits[i]) == Event{});
}

TEST_P(ParticleFlow, SeedsOnTheAxisOrWithoutWeightKeepTheirPlace) {
  const Clusterer clusterer(device, ChannelMap({{1, 0, 0, 1, 0, 0, 50, 1, 1}, {2, 0, 0, 2, 0, 0, 60, 1, 1}}));
  const Event event = cluster_one(clusterer, {{0}, {1}});
  EXPECT_THAT(event.clusters.z, ElementsAre(50));
  EXPECT_THAT(cluster_one(clusterer, {{0, 1}, {2, 2}}).clusters.x, ElementsAre(0, 0));
}

TEST(ParticleFlowInput, FaultsNameTheFirstBadRowThroughAllEvents) {
  const Clusterer clusterer(Device("cpu"), hcal_channels(Era::run1));
  const auto message = [&](const SimulatedHits& bad) {
    const SimulatedHits good{{5, 6}, {1, 2}};
    return input_error([&] { clusterer(std::array{good.view(), bad.view(), bad.view()}); });
  };
  EXPECT_THAT(message({{5, 5184}, {1, 1}}), HasSubstr("row 3: channel 5184 does not exist"));
  EXPECT_THAT(message({{0, 1, 0}, {-1, 1, 1}}),
              HasSubstr("row 4: channel (ieta -1, iphi 1, depth 1) comes twice"));
  EXPECT_THAT(message({{0}, {std::nanf("")}}), HasSubstr("row 2: an energy"));
  EXPECT_THAT(message({{0, 1}, {1}}), HasSubstr("differ in length"));
}

TEST(ParticleFlowInput, SlowAMixtureBeyondTheLimitIsRefused) {
  std::mt19937 random(1);
  const Clusterer clusterer(Device("cpu"), cylinder(450, 450, 1, 10, random));
  const SimulatedHits hits = light_up(clusterer.map(), 1, random);
  EXPECT_THAT(input_error([&] { cluster_one(clusterer, hits); }), HasSubstr("too large"));
}

TEST(Hcal, TowersHoldTheirChannelsCentres) {
  const ChannelMap map = hcal_channels();
  for (const Channel& channel : map.channels()) {
    const auto tower =
        tower_at(std::asinh(channel.z / std::hypot(channel.x, channel.y)), std::atan2(channel.y, channel.x));
    ASSERT_EQ(std::pair(tower->ieta, tower->iphi), std::pair(channel.ieta, channel.iphi));
  }
  EXPECT_FALSE(tower_at(3.01, 0));
}

}  // namespace
}  // namespace femto::test

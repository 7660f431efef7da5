#include "femto/hgcal/showers.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "support/support.hpp"

namespace femto::hgcal {
namespace {

/// Projective showers over a haze, some of them across φ = ±π and beyond the bins in η, in no order.
Clusters random_showers(unsigned seed, int showers) {
  const Constants& constants = Constants::built_in();
  std::mt19937 random(seed);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  Clusters c;
  for (int shower = 0; shower < showers; ++shower) {
    const double side = shower % 3 == 0 ? -1 : 1, phi = 3.14 + between(-0.12, 0.12),
                 slope = 1 / std::sinh(between(1.4, 3.3));
    const auto first = static_cast<int>(random() % 4 * 13);
    for (int count = 0; count < 14; ++count) {
      const int layer = first + static_cast<int>(random() % 11);
      const double z = constants.z_silicon[layer], width = count % 3 == 0 ? 5 : 1;
      c.plane.push_back(layer + (side > 0 ? 50 : 0)), c.z.push_back(static_cast<float>(side * z));
      c.x.push_back(static_cast<float>(slope * z * std::cos(phi) + width * between(-1, 1)));
      c.y.push_back(static_cast<float>(slope * z * std::sin(phi) + width * between(-1, 1)));
      c.energy.push_back(static_cast<float>(std::exp(between(-3, 1)))), c.hits.push_back(1 + random() % 6);
      c.tile.push_back(layer > 36 && slope > 0.25 ? 1 : 0),
          c.radius.push_back(static_cast<float>(between(2, 8)));
    }
  }
  return c;
}

/// The definition, with every pair of clusters and in double precision.
ShowerLabels plain_clue3d(const Clusters& c, const ShowerConfig& config) {
  constexpr double pi = std::numbers::pi;
  const std::size_t count = c.plane.size();
  const auto region = [&](std::size_t i) { return c.tile[i] != 0 ? 2 : c.plane[i] % 50 < 28 ? 0 : 1; };
  const auto takes_part = [&](std::size_t i) { return c.hits[i] >= config.min_hits[region(i)]; };
  std::vector<double> r(count), phi(count);
  std::vector<int> eta_bin(count), phi_bin(count);
  for (std::size_t i = 0; i < count; ++i) {
    r[i] = std::hypot(c.x[i], c.y[i]), phi[i] = std::atan2(c.y[i], c.x[i]);
    eta_bin[i] =
        std::clamp(static_cast<int>(std::floor(20 * (std::asinh(std::abs(c.z[i]) / r[i]) - 1.5))), 0, 33);
    phi_bin[i] = static_cast<int>(126 * (phi[i] + pi) / (2 * pi));
  }
  const auto distance = [&](std::size_t i, std::size_t j, int bins, bool own_layer) {
    const int layers = std::abs(c.plane[i] - c.plane[j]);
    if (i == j || !takes_part(j) || c.z[i] * c.z[j] < 0 || layers > config.layer_reach[region(i)] ||
        (layers == 0 && !own_layer) || std::abs(eta_bin[i] - eta_bin[j]) > bins ||
        std::abs(std::remainder(phi_bin[i] - phi_bin[j], 126)) > bins)
      return HUGE_VAL;
    const double a = r[j] * c.z[i] / c.z[j];
    return std::hypot(r[i] - a, a * std::remainder(phi[i] - phi[j], 2 * pi));
  };
  const auto or_own_radius = [&](const ShowerConfig::ByRegion& values, std::size_t i) {
    return values[region(i)] > 0 ? values[region(i)] : c.radius[i];
  };

  ShowerLabels found{std::vector(count, -1), std::vector(count, -1), std::vector<float>(count),
                     std::vector<std::uint8_t>(count)};
  for (std::size_t i = 0; i < count; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < count; ++j)
      sum += distance(i, j, 2, config.own_layer_in_density) < or_own_radius(config.density_radius, i)
                 ? c.energy[j]
                 : 0;
    if (takes_part(i))
      found.density[i] = static_cast<float>(c.energy[i] + config.neighbour_weight[region(i)] * sum);
  }
  std::vector<int> leader(count, -1);
  for (std::size_t i = 0; i < count; ++i) {
    double least = HUGE_VAL;
    for (std::size_t j = 0; j < count && takes_part(i); ++j) {
      const double d = distance(i, j, 1, config.own_layer_in_links);
      if (found.density[j] > found.density[i] && c.plane[j] != 50 && d < least)
        least = d, found.nearest_higher[i] = static_cast<int>(j);
    }
    const bool is_dense = found.density[i] >= config.min_density[region(i)];
    found.is_seed[i] = is_dense && least > or_own_radius(config.seeding_distance, i) &&
                       c.energy[i] / found.density[i] > config.min_own_share[region(i)];
    if (found.is_seed[i] == 0 && (is_dense || least <= config.outlier_distance[region(i)]))
      leader[i] = found.nearest_higher[i];
  }
  std::map<std::pair<int, std::size_t>, std::vector<std::size_t>> by_seed;
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t at = i;
    while (leader[at] >= 0) at = leader[at];
    if (found.is_seed[at] != 0) by_seed[{c.plane[at], at}].push_back(i);
  }
  for (int number = 0; const auto& [seed, members] : by_seed) {
    if (static_cast<double>(members.size()) < config.min_clusters[region(seed.second)]) continue;
    for (const std::size_t i : members) found.shower[i] = number;
    ++number;
  }
  return found;
}

class Clue3d : public test::DeviceTest {
 protected:
  ShowerEvent find(const Clusters& clusters, const ShowerConfig& config = {}) const {
    const LayerClusters event = view(clusters);
    return ShowerFinder(device, config)(Constants::built_in(), {&event, 1}).events[0];
  }
};
FEMTO_ON_EVERY_DEVICE(Clue3d);

TEST_P(Clue3d, MatchesTheDefinition) {
  const ShowerConfig other{{2.5, 0, 4}, {1, 3, 0},     {2, 9, 5}, {0.5, 0.1, 0.9},
                           {0.3, 1, 2}, {0.4, 0, 0.2}, {1, 5, 2}, {1, 3, 2},
                           {1, 3, 4},   true,          true};
  for (unsigned seed = 0; const ShowerConfig& config : {ShowerConfig{}, other}) {
    const Clusters clusters = random_showers(++seed, 45);
    const ShowerLabels want = plain_clue3d(clusters, config), got = find(clusters, config).labels;
    EXPECT_GT(std::ranges::max(want.shower), 40);
    EXPECT_THAT(got.density, testing::Pointwise(testing::FloatNear(1e-5), want.density));
    EXPECT_EQ(got.nearest_higher, want.nearest_higher);
    EXPECT_EQ(got.is_seed, want.is_seed);
    EXPECT_EQ(got.shower, want.shower);
  }
}

TEST_P(Clue3d, MeasuresAStraightShower) {
  // At -z, along (3, 4, -12)/13, and arriving at the speed of light. The last cluster is late.
  Clusters c;
  for (int layer = 26; layer < 31; ++layer) {
    const float path = 390 + 1.3F * static_cast<float>(layer - 28);
    c.plane.push_back(layer), c.x.push_back(path * 3 / 13), c.y.push_back(path * 4 / 13),
        c.z.push_back(-path * 12 / 13);
    c.energy.push_back(layer == 28 ? 4 : 1), c.time.push_back(path / 29.9792458F + (layer == 30 ? 5.0F : 0)),
        c.time_error.push_back(0.1F);
  }
  const Showers s = find(c).showers;
  ASSERT_THAT(s.clusters, testing::ElementsAre(5));
  const std::vector got{s.energy[0],     s.em_energy[0],       s.x[0],        s.y[0],       s.z[0],
                        s.axis_x[0],     s.axis_y[0],          s.axis_z[0],   s.clean_x[0], s.clean_y[0],
                        s.clean_z[0],    s.lambda_1[0],        s.lambda_2[0], s.time[0],    s.time_error[0],
                        s.local_time[0], s.local_time_error[0]};
  const float variance = 1.69F * 10 / 8 / (1 - 20.0F / 64), arrival = 390 / 29.9792458F;
  EXPECT_THAT(got, testing::Pointwise(
                       testing::FloatNear(2e-4),
                       std::vector<float>{8, 2, 90, 120, -360, 3.0F / 13, 4.0F / 13, -12.0F / 13, 3.0F / 13,
                                          4.0F / 13, -12.0F / 13, variance, 0, arrival - 0.65F / 29.9792458F,
                                          0.05F, arrival + 1, 0.1F / std::sqrt(5.0F)}));
}

TEST_P(Clue3d, BreaksTiesAsCmsswDoes) {
  // Equal densities go to the later row, and equal distances to the later layer.
  const Clusters c{
      .plane = {5, 4, 6}, .energy = {1, 1, 1}, .x = {80, 80, 80}, .y = {0, 0, 0}, .z = {-330, -330, -330}};
  EXPECT_THAT(find(c).labels.nearest_higher, testing::ElementsAre(2, 2, -1));
  EXPECT_TRUE(find({}).showers.seed.empty());
}

}  // namespace
}  // namespace femto::hgcal

#include <numeric>
#include <random>

#include "clue/brute_force.hpp"
#include "femto/clue/clusterer.hpp"
#include "femto/clue/summary.hpp"
#include "femto/compute/strided.hpp"
#include "support/support.hpp"

namespace femto::clue {
namespace {

using test::input_error;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

/// Random points and settings: on a lattice or off it, with duplicates, far strays and awkward radii.
template <class T>
struct RandomCase {
  RandomCase(unsigned seed, std::size_t count) : random(seed) {
    const std::size_t dimensions = pick({1, 2, 2, 2, 2, 3, 3, 4, 6, 10});
    choose_settings(dimensions);
    const double step = pick({1.0, 0.5, 0.1, 0.001});
    const double side = std::pow(static_cast<double>(count) * pick({0.1, 1.0, 10.0}), 1.0 / dimensions) + 1;
    for (std::size_t k = 0; k < dimensions; ++k) {
      const double period = config.metric.period(k);
      const double origin = period > 0 ? -period / 2 : pick({0.0, -side / 2, 5000.0});
      const auto steps = static_cast<unsigned>((period > 0 ? period : side) / step) + 1;
      auto& x = coordinates.emplace_back(count);
      for (T& value : x) value = static_cast<T>(origin + step * (random() % steps));
      if (period == 0 && one_in(5)) x[0] = x[count / 2] = pick({1e6, -1e12, 1e30});
      if (config.metric.norm == Norm::mahalanobis) uncertainties.push_back(column(count, {0.25, 0.5, 1.0}));
    }
    exact_sums = config.kernel.shape == Kernel::Shape::flat && !one_in(3);
    weight = !exact_sums ? column(count, {0.1, 0.7, 1.3})
             : one_in(2) ? column(count, {1})
                         : column(count, {-1, 0, 1, 2});
    if (one_in(2)) sigma = column(count, {0, 0.5, 2});
    // An odd factor makes them distinct.
    for (std::uint32_t row = 0, used = one_in(2); used != 0 && row < count; ++row)
      tag.push_back(row * 2654435761U);
    for (std::size_t left = count, most = pick({1, 4, 100, 5000}); most > 1 && left > 0;
         left -= set_sizes.back())
      set_sizes.push_back(std::min<std::size_t>(left, random() % most));
  }

  Points<T> points() const {
    return {{coordinates.begin(), coordinates.end()},    weight, sigma, tag, set_sizes,
            {uncertainties.begin(), uncertainties.end()}};
  }

  std::mt19937 random;
  Config config;
  std::vector<std::vector<T>> coordinates, uncertainties;
  std::vector<T> weight, sigma;
  std::vector<std::uint32_t> tag;
  std::vector<std::size_t> set_sizes;
  bool exact_sums = false;

 private:
  template <class U>
  U pick(std::initializer_list<U> choices) {
    return choices.begin()[random() % choices.size()];
  }
  bool one_in(unsigned count) { return random() % count == 0; }
  std::vector<T> column(std::size_t count, std::initializer_list<double> choices) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(pick(choices));
    return values;
  }

  void choose_settings(std::size_t dimensions) {
    config = {pick({0.3, 1.0, 1.5, 2.0}), pick({0.0, 1.5, 3.0})};
    if (!one_in(3)) config.outlier_distance = pick({0.5, 2.0, 3.0, 9.0, 1e6});
    if (!one_in(3)) config.seeding_distance = pick({0.5, 1.0, 5.0, 40.0});
    config.kernel =
        Kernel::parse(pick({"flat", "flat", "flat:1", "flat:0.25", "gauss:0.8:2", "exp:1.5:0.7"}));
    if (one_in(3)) return;
    config.metric.norm =
        pick({Norm::euclidean, Norm::euclidean, Norm::manhattan, Norm::chebyshev, Norm::mahalanobis});
    if (one_in(2)) config.metric.weights.resize(dimensions);
    if (one_in(2)) config.metric.periods.resize(dimensions);
    for (double& factor : config.metric.weights) factor = pick({0.0, 0.04, 0.5, 1.0, 1.0, 4.0});
    for (double& period : config.metric.periods) period = pick({0, 2, 3, 4, 7, 16, 50});
  }
};

template <class T>
void expect_same(const Clustering<T>& got, const Clustering<T>& want) {
  ASSERT_EQ(got.density, want.density);
  ASSERT_EQ(got.nearest_higher, want.nearest_higher);
  ASSERT_EQ(got.cluster, want.cluster);
  ASSERT_EQ(got.seeds, want.seeds);
}

class Clue : public test::DeviceTest {
 protected:
  template <class T>
  void compare_with_brute_force(unsigned seed, std::size_t count) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const RandomCase<T> input(seed, count);
    const Points<T> points = input.points();
    const Clustering<T> got = Clusterer(device, input.config)(points);
    const BruteForce<T> brute_force(input.config, points);
    for (std::size_t row = 0; row < count; ++row) {
      const double want = brute_force.density(row);
      const double ulps = input.exact_sums ? 0 : 16 + static_cast<double>(count) / 4;
      ASSERT_NEAR(got.density[row], want, ulps * std::numeric_limits<T>::epsilon() * std::abs(want)) << row;
    }
    expect_same(got, brute_force.link(got.density));
  }

  // With the points row by row, as another program would have them.
  template <class T>
  void compare_on_the_device(unsigned seed, std::size_t count) {
    RandomCase<T> input(seed, count);
    if (!input.uncertainties.empty()) return;
    input.set_sizes.clear();
    std::vector<T> by_rows;
    for (std::size_t row = 0; row < count; ++row) {
      for (const std::vector<T>& column : input.coordinates) by_rows.push_back(column[row]);
    }
    Queue queue = device.queue();
    const auto rows = queue.upload(by_rows), weight = queue.upload(input.weight),
               sigma = queue.upload(input.sigma);
    const auto tag = queue.upload(input.tag);
    const compute::AsColumns<T> position(queue, rows.view().address(), count, input.coordinates.size(),
                                         std::ssize(input.coordinates), 1);
    Clusterer clusterer(device, input.config);
    const Labels<T> got = clusterer(queue, DevicePoints<T>{position.view(), weight, sigma, tag});
    const Clustering<T> want = clusterer(input.points());
    EXPECT_EQ(queue.download(got.density), want.density) << "seed " << seed;
    EXPECT_EQ(queue.download(got.cluster), want.cluster) << "seed " << seed;
  }

  void compare_many(unsigned first_seed, unsigned cases, std::size_t most_points) {
    for (unsigned seed = first_seed; seed < first_seed + cases && !HasFailure(); ++seed) {
      const std::size_t count = 1 + seed * 7919 % most_points;
      seed % 3 == 0 ? compare_with_brute_force<double>(seed, count)
                    : compare_with_brute_force<float>(seed, count);
    }
  }
};
FEMTO_ON_EVERY_DEVICE(Clue);

TEST_P(Clue, MatchesBruteForce) { compare_many(0, 150, 150); }

TEST_P(Clue, OnTheDeviceGivesTheSame) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    compare_on_the_device<float>(seed, 1 + 29 * seed);
    compare_on_the_device<double>(100 + seed, 1 + 17 * seed);
  }
}

TEST_P(Clue, SlowMatchesBruteForceOnMorePoints) { compare_many(1000, 150, 1000); }

// Enough points for the grid to use all its axes.
TEST_P(Clue, SlowMatchesBruteForceInManyDimensions) {
  std::mt19937 random(1);
  std::vector<std::vector<float>> x(7, std::vector<float>(4000));
  for (auto& column : x) std::ranges::generate(column, [&] { return static_cast<float>(random() % 9) / 2; });
  const std::vector<float> weight(4000, 1);
  const Points<float> points{{x.begin(), x.end()}, weight};
  const Config config{1, 2, 1.2, 1, {}, {Norm::chebyshev, {}, {0, 4.5, 0, 4.5, 0, 0, 0}}};
  const Clustering<float> got = Clusterer(device, config)(points);
  const BruteForce<float> brute_force(config, points);
  for (std::size_t row = 0; row < points.size(); ++row) ASSERT_EQ(got.density[row], brute_force.density(row));
  expect_same(got, brute_force.link(got.density));
}

TEST_P(Clue, SlowBitsDependOnNeitherThreadsNorBackEndNorBatch) {
  const Device one_thread("cpu", {.threads = 1});
  const Device three_threads(GetParam(), {.threads = 3});
  for (unsigned seed = 0; seed < 12; ++seed) {
    RandomCase<float> input(seed, 9000);
    input.config.kernel = Kernel::parse("flat:0.3");
    const Points<float> points = input.points();
    const Clustering<float> together = Clusterer(three_threads, input.config)(points);
    expect_same(together, Clusterer(one_thread, input.config)(points));

    if (input.set_sizes.empty()) continue;
    const std::size_t last = input.set_sizes.back();
    Points<float> alone{{}, points.weight.last(last)};
    for (const auto column : points.coordinates) alone.coordinates.push_back(column.last(last));
    for (const auto column : points.uncertainties) alone.uncertainties.push_back(column.last(last));
    EXPECT_TRUE(std::ranges::equal(Clusterer(device, input.config)(alone).density,
                                   std::span(together.density).last(last)));
  }
}

TEST_P(Clue, ChainsMayBeAsLongAsTheInput) {
  std::vector<float> x(200000);
  std::iota(x.begin(), x.end(), 1.0F);
  const std::vector<float> falling(x.rbegin(), x.rend());
  Clusterer clusterer(device, {.density_radius = 0.5, .seeding_distance = 1});
  for (const auto& weight : {x, falling}) {
    const Clustering<float> result = clusterer(Points<float>{{x}, weight});
    EXPECT_THAT(result.seeds, ElementsAre(weight[0] == 1 ? x.size() - 1 : 0));
    EXPECT_EQ(std::ranges::count(result.cluster, 0), x.size());
  }
}

TEST_P(Clue, NoPointsGiveNoClusters) {
  const std::vector<std::size_t> sizes = {0, 0};
  EXPECT_TRUE(
      Clusterer(device, {1, 1})(Points<float>{.coordinates = {{}}, .set_sizes = sizes}).seeds.empty());
}

TEST(ClueInput, FaultsAreNamed) {
  Clusterer clusterer(Device("cpu"), {1, 1});
  const std::vector<float> good(21, 1);
  for (const float bad : {std::nanf(""), HUGE_VALF, -HUGE_VALF}) {
    for (std::size_t row = 0; row < good.size(); ++row) {
      std::vector<float> column = good;
      column[row] = bad;
      const std::string start = "row " + std::to_string(row) + ": the ";
      EXPECT_THAT(input_error([&] { clusterer(Points<float>{{good, column}, good}); }),
                  HasSubstr(start + "coordinate"));
      EXPECT_THAT(input_error([&] { clusterer(Points<float>{{good}, column}); }),
                  HasSubstr(start + "weight"));
    }
  }
  const std::vector<std::size_t> sizes = {20, 2};
  EXPECT_THAT(input_error([&] { clusterer(Points<float>{{good}, good, {}, {}, sizes}); }),
              HasSubstr("add up"));
  EXPECT_THAT(input_error([&] { clusterer(Points<float>{{good}, {}}); }), HasSubstr("differ in length"));
  EXPECT_THAT(input_error([&] { clusterer(Points<float>{{}, good}); }), HasSubstr("1 to 10 coordinates"));
}

TEST(ClueSummary, CentroidsRespectPeriods) {
  const std::vector<double> phi = {9.5, 0.5, 5, 3}, weight = {1, 3, 0, 2};
  const Config config{.density_radius = 1, .min_density = 1, .metric = Metric::parse("periodic:10")};
  const Points<double> points{{phi}, weight};
  const Clustering<double> result = Clusterer(Device("cpu"), config)(points);
  const Summary summary = summarise(config.metric, points, result);
  EXPECT_THAT(summary.size, ElementsAre(2, 1));
  EXPECT_THAT(summary.weight, ElementsAre(4, 2));
  EXPECT_THAT(summary.centroid[0], ElementsAre(0.25, 3));
  EXPECT_THAT(summary.plain_centroid[0], ElementsAre(0, 3));
  const Members members = list_members(result.cluster, 2);
  EXPECT_THAT(members.start, ElementsAre(0, 2, 3));
  EXPECT_THAT(members.rows, ElementsAre(0, 1, 3));
}

TEST(ClueSummary, SilhouettesOfAWorkedExample) {
  const std::vector<float> x = {0, 4, 1, 6, 50, 20}, weight(6, 1);
  const std::vector<std::int32_t> cluster = {0, 1, 0, 1, -1, 2};
  const auto near = [](double value) { return DoubleNear(value, 1e-15); };
  EXPECT_THAT(silhouettes(ThreadPool(2), {}, Points<float>{{x}, weight}, cluster),
              ElementsAre(near(4 / 5.0), near(1.5 / 3.5), near(3 / 4.0), near(3.5 / 5.5), 0, 0));
}

}  // namespace
}  // namespace femto::clue

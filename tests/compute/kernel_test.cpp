#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "compute/kernels/probes.hpp"
#include "compute/kernels/threshold.hpp"
#include "femto/compute/table.hpp"
#include "support/support.hpp"

namespace femto::test {
namespace {

class Kernels : public testing::TestWithParam<std::string> {
 protected:
  template <class T>
  std::vector<T> apply(Function function, const std::vector<T>& x, const std::vector<T>& y) {
    const auto out = queue.allocate<T>(x.size());
    queue.launch(x.size(), Apply<T>{function, queue.upload(x), queue.upload(y), out});
    return queue.download(out);
  }

  template <class T>
  void check_mathematics() {
    std::uniform_real_distribution<T> uniform(-9, 9);
    std::vector<T> x(5003), y(5003);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = uniform(random), y[i] = uniform(random) / 4;
    constexpr T infinity = std::numeric_limits<T>::infinity();
    std::ranges::copy(std::vector<T>{0, -1, infinity, -infinity, std::nanf(""), 1e4, -1e4}, x.begin());

    const auto check = [&](Function function, std::size_t first, double ulps, T (*expected)(T, T)) {
      const std::vector<T> got = apply(function, x, y);
      for (std::size_t i = first; i < x.size(); ++i) {
        const T want = expected(x[i], y[i]);
        const double tolerance = ulps * std::numeric_limits<T>::epsilon() * std::abs(want);
        const bool agrees = std::isfinite(want) ? std::abs(got[i] - want) <= tolerance
                                                : got[i] == want || (std::isnan(got[i]) && std::isnan(want));
        ASSERT_TRUE(agrees) << static_cast<int>(function) << " of " << x[i] << ": " << got[i] << ", not "
                            << want;
      }
    };
    check(Function::log, 0, 4, [](T a, T) { return std::log(a); });
    check(Function::exp, 0, 4, [](T a, T) { return std::exp(a); });
    check(Function::sin, 0, 8, [](T a, T) { return std::sin(a); });
    check(Function::cos, 0, 8, [](T a, T) { return std::cos(a); });
    check(Function::atan, 0, 4, [](T a, T) { return std::atan(a); });
    check(Function::atan2, 5, 8, [](T a, T b) { return std::atan2(a, b); });
    check(Function::pow, 7, 64, [](T a, T b) { return std::pow(std::abs(a), b); });
    check(Function::sqrt, 0, 0, [](T a, T) { return std::sqrt(a); });
    check(Function::arithmetic, 0, 0, [](T a, T b) { return a < b ? a * b + a / b : a * a - std::floor(b); });
  }

  template <class T>
  void check_look_up(std::size_t count) {
    const std::vector<T> knots = {0, 1, 3, 3, 4, 8, 9};
    std::vector<T> x(count);
    for (T& value : x) value = static_cast<T>(random() % 24) / 2 - 1;
    const auto interval = queue.allocate<std::uint32_t>(count);
    const auto is_exact = queue.allocate<std::uint32_t>(count);
    const auto shifted = queue.upload(std::vector<T>(count + 1, -5));
    queue.launch({.count = count, .scratch_bytes = 3 * sizeof(T)},
                 LookUp<T>{queue.upload(knots), queue.upload(x), interval, is_exact, shifted});
    std::vector<std::uint32_t> want_interval, want_exact;
    std::vector<T> want_shifted;
    for (std::size_t i = 0; i < count; ++i) {
      want_interval.push_back(std::max<long>(std::ranges::upper_bound(knots, x[i]) - knots.begin() - 1, 0));
      want_exact.push_back(knots[want_interval[i]] == x[i]);
      want_shifted.push_back(knots[want_interval[i]] + static_cast<T>(i));
    }
    want_shifted.push_back(-5);  // nothing is stored past the last row
    EXPECT_EQ(queue.download(interval), want_interval);
    EXPECT_EQ(queue.download(is_exact), want_exact);
    EXPECT_EQ(queue.download(shifted), want_shifted);
  }

  template <class T>
  void check_atomics(T lowest, T scale) {
    std::vector<T> values(50000);
    for (T& value : values) value = (lowest + static_cast<T>(random() % 60000)) * scale;
    const auto totals = queue.upload(std::vector<T>{0, std::numeric_limits<T>::max(), 0, 0});
    queue.launch(values.size(), Contend<T>{queue.upload(values), totals});
    EXPECT_THAT(queue.download(totals),
                testing::ElementsAre(std::accumulate(values.begin(), values.end(), T{0}),
                                     std::ranges::min(values), std::ranges::max(values), 50000));
  }

  void check_groups(std::size_t groups, std::size_t length, std::size_t group_size) {
    const compute::Matrix<std::uint32_t> values(queue, length, groups);
    std::vector<std::vector<std::uint32_t>> original(groups, std::vector<std::uint32_t>(length));
    for (std::size_t g = 0; g < groups; ++g) {
      std::ranges::generate(original[g], [&] { return random() % 1000; });
      queue.upload(original[g], values[g]);
    }
    const auto sums = queue.allocate<std::uint32_t>(groups);
    queue.launch({.count = groups, .scratch_bytes = 16 + 4 * length, .group_size = group_size},
                 Reverse{values, sums});
    for (std::size_t g = 0; g < groups; ++g) {
      EXPECT_EQ(queue.download(values[g]), std::vector(original[g].rbegin(), original[g].rend()));
      EXPECT_EQ(queue.download(sums)[g], std::accumulate(original[g].begin(), original[g].end(), 0U));
    }
  }

  std::mt19937 random{1};
  Device device{GetParam(), {.threads = 4, .plugin_folder = test::test_plugin_folder()}};
  compute::Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(Kernels);

TEST_P(Kernels, FlagsSelectRows) {
  const auto energy = queue.upload(std::vector{0.5F, 0.1F, 2.0F});
  const auto kept = queue.allocate<std::uint32_t>(energy.size());
  queue.launch(energy.size(), Threshold{energy, 0.5F, kept});
  EXPECT_THAT(queue.download(kept), testing::ElementsAre(1, 0, 1));
}

TEST_P(Kernels, LaneMathematicsAgreesWithTheStandardLibrary) {
  check_mathematics<double>();
  check_mathematics<float>();
}

TEST_P(Kernels, LanesGatherAndStoreForEveryTailLength) {
  for (std::size_t count = 0; count < 35; ++count) {
    check_look_up<double>(count);
    check_look_up<float>(count);
  }
  check_look_up<double>(10007);
}

TEST_P(Kernels, EachRowOfEachQueueHasItsOwnScratch) {
  const std::vector<std::pair<std::size_t, std::size_t>> shapes = {{150, 140000}, {131, 130001}, {20011, 7}};
  device.for_each(shapes.size(), [&](compute::Queue& own, std::size_t task) {
    const auto [count, length] = shapes[task];
    const auto sums = own.allocate<double>(count);
    own.launch({.count = count, .scratch_bytes = length * sizeof(double)}, FillScratch{length, sums});
    std::vector<double> expected(count);
    for (std::size_t row = 0; row < count; ++row)
      expected[row] = 0.5 * static_cast<double>(length * (2 * row + length - 1));
    EXPECT_EQ(own.download(sums), expected);
  });
}

TEST_P(Kernels, AtomicsLoseNoUpdate) {
  check_atomics<std::uint32_t>(5, 1);
  check_atomics<std::int64_t>(-30000, 1 << 24);
}

TEST_P(Kernels, GroupsKeepStateBetweenPhases) {
  for (const std::size_t group_size : {1, 100, 1024}) check_groups(37, 301, group_size);
}

TEST_P(Kernels, GroupsRunPhasesOnLanes) {
  for (const std::size_t count : {1, 16, 203}) {
    std::vector<float> values(compute::round_up(count, 16));
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::ldexp(1.7F, static_cast<int>(i) - 100);
    const compute::Matrix<float> columns(queue, values.size(), 2);
    for (const std::size_t g : {0, 1}) queue.upload(values, columns[g]);
    queue.launch(2, TakeExponents{columns, count});
    const std::vector<float> exponents = queue.download(columns[1]);
    for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(exponents[i], std::ilogb(values[i]));
  }
}

TEST_P(Kernels, GroupsListWhatPassesATest) {
  constexpr std::uint32_t length = 301;
  const compute::Matrix<std::uint32_t> values(queue, length, 3);
  std::vector<std::uint32_t> counting(length);
  std::iota(counting.begin(), counting.end(), 0);
  queue.upload(std::vector<std::uint32_t>(length, 2), values[0]);
  queue.upload(std::vector<std::uint32_t>(length, 3), values[1]);
  queue.upload(counting, values[2]);
  const auto sums = queue.zeros<std::uint32_t>(3);
  queue.launch({.count = 3, .scratch_bytes = 4 * (length + 1)}, SumOdd{values, sums});
  EXPECT_THAT(queue.download(sums), testing::ElementsAre(0, 3 * length, 150 * 150));
}

TEST_P(Kernels, GroupsMayAskForMoreScratchThanAnyChipHas) { check_groups(9, 100003, 128); }

}  // namespace
}  // namespace femto::test

#include "femto/compute/algorithms.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "support/support.hpp"

namespace femto::compute {
namespace {

class Algorithms : public testing::TestWithParam<std::string> {
 protected:
  template <class T>
  std::vector<T> random_bits(std::size_t count, int bits) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<T>(random() >> (64 - bits));
    return values;
  }

  template <class Key>
  void check_sort(std::size_t count, int bits) {
    const std::vector<Key> keys = random_bits<Key>(count, bits);
    const auto sorted = queue.upload(keys);
    const auto order = iota(queue, count);
    sort_by_key(queue, sorted.view(), order, bits);
    std::vector<std::uint32_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](std::uint32_t i) { return keys[i]; });
    EXPECT_EQ(queue.download(order), expected) << count << " keys of " << bits << " bits";
    EXPECT_TRUE(std::ranges::is_sorted(queue.download(sorted)));
  }

  static constexpr std::size_t sizes[] = {0, 1, 2, 33, 1025, 100003};
  std::mt19937_64 random{2};
  Device device{GetParam(), {.threads = 3}};
  Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(Algorithms);

TEST_P(Algorithms, ScanInPlace) {
  for (const std::size_t count : sizes) {
    auto values = random_bits<std::uint32_t>(count, 20);
    const auto buffer = queue.upload(values);
    exclusive_scan(queue, buffer, buffer);
    std::exclusive_scan(values.begin(), values.end(), values.begin(), 0U);
    EXPECT_EQ(queue.download(buffer), values);
  }
}

TEST_P(Algorithms, ScanOfMillionsWrapsAround) {
  std::vector<std::uint32_t> values(4300000, 1001);
  const auto scanned = queue.allocate<std::uint32_t>(values.size());
  exclusive_scan(queue, queue.upload(values), scanned);
  std::exclusive_scan(values.begin(), values.end(), values.begin(), 0U);
  EXPECT_TRUE(queue.download(scanned) == values);
}

TEST_P(Algorithms, SortIsStable) {
  for (const std::size_t count : sizes) {
    for (const int bits : {1, 11, 13, 32}) check_sort<std::uint32_t>(count, bits);
    for (const int bits : {5, 64}) check_sort<std::uint64_t>(count, bits);
  }
}

TEST_P(Algorithms, KeyOffsetsAllowMissingKeys) {
  const auto keys = queue.upload(std::vector<std::uint32_t>{1, 1, 3, 3, 3});
  EXPECT_THAT(queue.download(key_offsets(queue, keys, 5)), testing::ElementsAre(0, 0, 2, 2, 5, 5));
}

TEST_P(Algorithms, CompactKeepsTheOrder) {
  for (const std::size_t count : sizes) {
    const auto flags = random_bits<std::uint32_t>(count, 1);
    std::vector<std::uint32_t> expected;
    for (std::uint32_t i = 0; i < count; ++i) {
      if (flags[i] != 0) expected.push_back(i);
    }
    EXPECT_EQ(queue.download(compact(queue, queue.upload(flags))), expected);
  }
}

TEST_P(Algorithms, ReductionsAreAccurateAndTheSameEverywhere) {
  Queue other = Device("cpu", {.threads = 1}).queue();
  for (const std::size_t count : sizes) {
    std::vector<double> values = random_bits<double>(count, 52);
    for (double& value : values) value /= -3;
    const auto exact = static_cast<double>(std::accumulate(values.begin(), values.end(), 0.0L));
    const double total = sum(queue, queue.upload(values));
    EXPECT_NEAR(total, exact, -1e-15 * exact);
    EXPECT_EQ(total, sum(other, other.upload(values)));
    EXPECT_EQ(maximum(queue, queue.upload(values)), count > 0 ? std::ranges::max(values) : -HUGE_VAL);
  }
}

}  // namespace
}  // namespace femto::compute

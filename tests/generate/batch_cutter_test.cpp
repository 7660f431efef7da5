#include "femto/generate/sampling/batch_cutter.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "support/support.hpp"

namespace femto::generate {
namespace {

using Interval = BatchCutter::Interval;
using Segment = BatchCutter::Segment;

/// In whole batches, for a run that starts at `first`.
double cost_of(Interval cut, std::uint64_t first, const std::vector<Segment>& segments) {
  double cost = 0, start = static_cast<double>(first);
  for (const Segment& segment : segments) {
    const double from = std::max(start, static_cast<double>(cut.first)),
                 to = std::min(start + segment.points, static_cast<double>(cut.end));
    cost += std::max(to - from, 0.0) / segment.per_batch;
    start += segment.points;
  }
  return cost;
}

TEST(BatchCutter, CoversARunWithBatchesThatLetWorkersFinishTogether) {
  std::mt19937 random(1);
  const auto between = [&](double low, double high) {
    return low * std::pow(high / low, std::uniform_real_distribution<double>()(random));
  };
  for (int trial = 0; trial < 500; ++trial) {
    std::vector<Segment> segments(1 + random() % 20);
    double points = 0;
    for (Segment& segment : segments) {
      segment = {random() % 8 == 0 ? 0 : between(0.01, 1e5), between(256, 4096)};
      points += segment.points;
    }
    const std::uint64_t first = trial % 2 == 0 ? 0 : std::uint64_t{random()} << 10;
    const Interval whole{first, first + std::llround(points)};
    const std::size_t workers = 1 + random() % 8;
    const std::vector<Interval> cuts = BatchCutter(whole, segments, workers).next(SIZE_MAX);

    BatchCutter one_by_one(whole, segments, workers);
    std::vector<double> busy_until(workers);
    std::uint64_t reached = first;
    for (const Interval& cut : cuts) {
      ASSERT_EQ(cut.first, reached);
      ASSERT_GT(cut.end, cut.first);
      ASSERT_EQ(one_by_one.next(1).at(0).end, cut.end);
      const double cost = cost_of(cut, first, segments);
      EXPECT_LT(cost, 1.11);
      *std::ranges::min_element(busy_until) += cost;
      reached = cut.end;
    }
    EXPECT_EQ(reached, whole.end);
    EXPECT_TRUE(one_by_one.next(1).empty());
    EXPECT_LT(std::ranges::max(busy_until) - std::ranges::min(busy_until), 0.32);
    EXPECT_LE(cuts.size(), cost_of(whole, first, segments) + 3.0 * workers);
  }
}

}  // namespace
}  // namespace femto::generate

#include "femto/core/task_share.hpp"

#include <atomic>
#include <random>
#include <vector>

#include "femto/core/ranks.hpp"
#include "support/support.hpp"

namespace femto {
namespace {

std::vector<std::size_t> take_all(const TaskShare& share) {
  std::vector<std::size_t> tasks;
  while (const std::optional<std::size_t> task = share.take()) tasks.push_back(*task);
  return tasks;
}

// Threads stand for the ranks, and never wait for each other, so some run several deals ahead.
TEST(TaskShare, EveryTaskIsTakenOnceOnItsOwnMachine) {
  const std::vector<std::vector<int>> machines = {{0, 2, 5}, {1, 4}, {3}};
  const std::vector<std::size_t> machine_of = {0, 1, 0, 2, 1, 0};
  std::mt19937 random(1);
  std::vector<std::vector<std::atomic<int>>> deals;
  deals.reserve(2000);
  for (int deal = 0; deal < 2000; ++deal) deals.emplace_back(random() % 40);

  std::vector<std::uint64_t> taken(machines.size());
  ThreadPool(6).for_each(machine_of.size(), [&](std::size_t rank) {
    const std::size_t machine = machine_of[rank];
    std::uint64_t dealt = 0;
    for (auto& times_taken : deals) {
      const TaskShare share(times_taken.size(), machine_of.size(), {machines[machine], &taken[machine]},
                            dealt);
      dealt += share.size();
      for (const std::size_t task : take_all(share)) {
        EXPECT_EQ(machine_of[task % machine_of.size()], machine);
        ++times_taken.at(task);
      }
    }
  });
  for (const auto& times_taken : deals) {
    for (const int times : times_taken) ASSERT_EQ(times, 1);
  }
}

TEST(TaskShare, AShareThatWasAbandonedDoesNotSpoilTheNext) {
  const std::vector<int> ranks = {0, 1};
  std::uint64_t taken = 0;
  EXPECT_EQ(TaskShare(5, 2, {ranks, &taken}, 0).take(), 0);
  EXPECT_THAT(take_all(TaskShare(3, 2, {ranks, &taken}, 5)), testing::ElementsAre(0, 1, 2));
}

// tests/cli/test_ranks.py launches this.
TEST(TaskShare, AFreeRankTakesTheTasksOfBusyOnes) {
  if (!Ranks::launched()) GTEST_SKIP() << "needs mpirun";
  const Ranks ranks = Ranks::join();
  for (int free = 0; free < ranks.size(); ++free) {
    const TaskShare share = ranks.deal(4);
    if (ranks.rank() == free) {
      EXPECT_THAT(take_all(share), testing::ElementsAre(0, 1, 2, 3));
    }
    ranks.all_gather("");
    EXPECT_EQ(share.take(), std::nullopt);
  }
}

}  // namespace
}  // namespace femto

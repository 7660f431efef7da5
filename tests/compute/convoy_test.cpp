// Tasks that share a queue. On a GPU they share launches and waits too, and must not notice.

#include <algorithm>
#include <numeric>
#include <random>

#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "support/support.hpp"

namespace femto::compute {
namespace {

using Words = std::vector<std::uint32_t>;

class Convoys : public test::DeviceTest {
 protected:
  static Words random_words(std::mt19937& random, std::size_t count, std::uint32_t limit) {
    Words words(count);
    for (std::uint32_t& word : words) word = random() % limit;
    return words;
  }

  template <class Key>
  static void check_sort(Queue& own, const Words& words, int shift) {
    std::vector<Key> keys;
    for (const Key word : words) keys.push_back(word << shift);
    const auto order = iota(own, keys.size());
    sort_by_key(own, own.upload(keys).view(), order, shift + 6);
    Words expected(keys.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::stable_sort(expected, {}, [&](std::uint32_t i) { return keys[i]; });
    EXPECT_EQ(own.download(order), expected);
  }

  static void check_scan(Queue& own, Words words) {
    const auto buffer = own.upload(words);
    exclusive_scan(own, buffer, buffer);
    std::exclusive_scan(words.begin(), words.end(), words.begin(), 0U);
    EXPECT_EQ(own.download(buffer), words);
  }

  // Copies and fills that overlap, at odd addresses.
  static void check_moves(Queue& own, std::mt19937& random) {
    std::vector<std::uint8_t> expected(64), fresh(13);
    const auto bytes = own.zeros<std::uint8_t>(expected.size());
    for (int move = 0; move < 6; ++move) {
      const std::size_t at = random() % 50;
      const bool zeroes = random() % 3 == 0;
      for (std::uint8_t& value : fresh) value = zeroes ? 0 : static_cast<std::uint8_t>(random());
      const Span<std::uint8_t> part = bytes.view().slice(at, fresh.size());
      zeroes ? own.zero(part) : own.upload(fresh, part);
      std::ranges::copy(fresh, &expected[at]);
    }
    EXPECT_EQ(own.download(bytes), expected);
  }

  static void check_a_step(Queue& own, std::mt19937& random, std::size_t kind, std::size_t size) {
    const Words words = random_words(random, size, 64);
    if (kind == 0) check_scan(own, words);
    if (kind == 1) check_sort<std::uint32_t>(own, words, static_cast<int>(size % 20));
    if (kind == 2) check_sort<std::uint64_t>(own, words, static_cast<int>(size % 50));
    if (kind == 3) check_moves(own, random);
  }

  Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(Convoys);

TEST_P(Convoys, TasksThatGoTheirOwnWaysGetTheirOwnResults) {
  queue.for_each(40, [](Queue& own, std::size_t task) {
    std::mt19937 random(task);
    for (std::size_t step = 0; step < task % 5; ++step) {
      const std::size_t kind = random() % 4, size = random() % (task == 9 ? 20000 : 300);
      step % 2 == 0 ? check_a_step(own, random, kind, size)
                    : own.converging([&] { check_a_step(own, random, kind, size); });
    }
    if (task % 7 != 0) return;
    own.for_each(task / 7, [&](Queue& inner, std::size_t i) { check_scan(inner, Words(i, 3)); });
  });
}

TEST_P(Convoys, ManyTasksTakeNoMoreLaunchesOrWaitsThanAFew) {
  const auto cost = [&](std::size_t tasks) {
    const DeviceCounts before = device.counts();
    queue.for_each(tasks, [](Queue& own, std::size_t task) {
      std::mt19937 random(task);
      for (std::size_t kind = 0; kind < 3; ++kind) check_a_step(own, random, kind, task == 1 ? 0 : 50 + task);
    });
    return std::pair(device.counts().launches - before.launches, device.counts().waits - before.waits);
  };
  const auto few = cost(8);
  EXPECT_EQ(cost(100), few);
  // Without the pool, every release waits too.
  if (!allocates_exactly()) {
    EXPECT_EQ(few.second, device.info().is_cpu ? 0 : 3);
  }
}

TEST_P(Convoys, TheFirstTasksExceptionIsThrownAndTheQueueGoesOn) {
  const auto work = [](Queue& own, std::size_t task) {
    if (task == 5) throw InputError("the second");
    check_scan(own, {1, 2, 3});
    if (task == 2) throw InputError("the first");
  };
  EXPECT_EQ(test::input_error([&] { queue.for_each(9, work); }), "the first");
  queue.for_each(2, work);
}

TEST_P(Convoys, WorkOnACallersStreamKeepsItsOrder) {
  if (device.info().is_cpu) {
    EXPECT_THAT(test::input_error([&] { device.queue_on(nullptr); }), testing::HasSubstr("has no streams"));
    return;
  }
  const auto values = queue.upload(Words(5000, 2));
  Queue borrowed = device.queue_on(queue.native_stream());
  exclusive_scan(borrowed, values, values);
  EXPECT_EQ(queue.download(values).back(), 2 * 4999);
}

}  // namespace
}  // namespace femto::compute

#include "femto/core/interrupt.hpp"

#include <atomic>
#include <thread>

#include "femto/core/error.hpp"
#include "support/support.hpp"

namespace femto {
namespace {

TEST(Interrupt, StopsTasksOnlyWhileItLives) {
  for (const int threads : {1, 3}) {
    const ThreadPool pool(threads);
    std::atomic<std::size_t> done = 0;
    const auto nap = [&](std::size_t) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++done;
    };
    {
      const InterruptCheck check([] { throw Interrupted(); });
      EXPECT_THROW(pool.for_each(10000, nap), Interrupted);
      EXPECT_LT(done.exchange(0), 10000);
    }
    pool.for_each(100, nap);
    EXPECT_EQ(done, 100);
  }
}

}  // namespace
}  // namespace femto

// Two tasks of a thread pool write one number, which the thread sanitizer must report.

#include <atomic>
#include <thread>

#include "femto/core/thread_pool.hpp"

int main() {
  std::atomic<int> started = 0;
  std::size_t unguarded = 0;
  femto::ThreadPool(2).for_each(2, [&](std::size_t task) {
    // Relaxed, so that waiting for the other task orders nothing.
    started.fetch_add(1, std::memory_order_relaxed);
    while (started.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    unguarded += task;
  });
  return 0;
}

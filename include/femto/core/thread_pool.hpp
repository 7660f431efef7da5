#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace femto {

/// The cores that this process may use, by its affinity mask and its cgroup's quota.
int available_cores();

/// The bytes of main memory that this process may use, by the machine's size, its cgroup and its ulimit.
std::size_t available_memory();

/// The most main memory that this program has held so far, in bytes; 0 where the system does not say.
std::size_t peak_memory();

class ThreadPool {
 public:
  static constexpr int max_threads = 4096;

  /// Zero threads means `available_cores()`.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  int size() const { return size_; }

  /// Calls `work(begin, end)` on pieces of [0, count) of about `grain` items or more. How the range is cut
  /// varies from run to run, so results must not depend on it. Rethrows an exception from any piece.
  void for_ranges(std::size_t count, std::size_t grain,
                  const std::function<void(std::size_t, std::size_t)>& work) const;

  /// Calls `work(i)` for each i in [0, count), each as a task of its own.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& work) const;

 private:
  struct Arena;
  int size_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace femto

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "femto/core/task_share.hpp"

namespace femto {

/// The processes of an MPI job or, by default, this process alone. Copies share the connection. Every rank
/// must make the same calls of `exchange`, `all_gather` and `deal`, in the same order, from the thread that
/// joined.
class Ranks {
 public:
  Ranks() = default;

  /// Whether `mpirun` or the like started this process as one of several.
  static bool launched();

  /// Joins the job, starting MPI unless the program has. `while_waiting` is called often during a wait for
  /// other ranks, and may throw. If an exception ends the last copy, MPI is left unfinished, which ends the
  /// whole job.
  static Ranks join(std::function<void()> while_waiting = {});

  int rank() const { return rank_; }
  int size() const { return size_; }
  /// Counted among the ranks on this machine.
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  /// The ranks that may run on the same cores as this one, itself included.
  int core_sharers() const { return core_sharers_; }

  /// Sends each rank its message, and returns the one that each has sent to this.
  std::vector<std::string> exchange(std::span<const std::string_view> messages) const;
  /// Every rank's message, in order.
  std::vector<std::string> all_gather(std::string_view message) const;
  /// This machine's share of the tasks from 0 to `count`, in a job that has been joined. A rank must take
  /// from it until it is empty, before it deals again.
  TaskShare deal(std::size_t count) const;

 private:
  struct Connection;
  std::shared_ptr<Connection> connection_;
  int rank_ = 0, size_ = 1, local_rank_ = 0, local_size_ = 1, core_sharers_ = 1;
};

}  // namespace femto

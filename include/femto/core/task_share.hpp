#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace femto {

/// The tasks that fall to the ranks of one machine, when tasks are dealt round all ranks. Any of their
/// threads takes the next when it is free.
class TaskShare {
 public:
  struct Machine {
    std::span<const int> ranks;  ///< in order
    /// The tasks taken from all its shares so far, in memory that its ranks have in common.
    std::uint64_t* taken;
  };

  /// `dealt` is the total size of the machine's earlier shares. Whatever is left of those is dropped.
  TaskShare(std::size_t tasks, std::size_t all_ranks, Machine machine, std::uint64_t dealt);

  std::size_t size() const { return size_; }
  /// A task that nobody has taken, while there is one.
  std::optional<std::size_t> take() const;

 private:
  std::size_t all_ranks_;
  Machine machine_;
  std::uint64_t dealt_;
  std::size_t size_ = 0;
};

}  // namespace femto

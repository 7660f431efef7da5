#include "femto/core/task_share.hpp"

#include <algorithm>
#include <atomic>

namespace femto {

TaskShare::TaskShare(std::size_t tasks, std::size_t all_ranks, Machine machine, std::uint64_t dealt)
    : all_ranks_(all_ranks), machine_(machine), dealt_(dealt) {
  for (const int rank : machine.ranks) size_ += (tasks + all_ranks - 1 - rank) / all_ranks;
}

// The count stops at the end of this share, so a rank that comes late takes nothing from the next.
std::optional<std::size_t> TaskShare::take() const {
  static_assert(std::atomic_ref<std::uint64_t>::is_always_lock_free,
                "a lock would not reach other processes");
  const std::atomic_ref taken(*machine_.taken);
  for (std::uint64_t seen = taken; std::max(seen, dealt_) < dealt_ + size_;) {
    const std::size_t turn = std::max(seen, dealt_) - dealt_, ranks = machine_.ranks.size();
    if (taken.compare_exchange_weak(seen, dealt_ + turn + 1))
      return turn / ranks * all_ranks_ + machine_.ranks[turn % ranks];
  }
  return std::nullopt;
}

}  // namespace femto

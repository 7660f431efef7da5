#pragma once

#include <atomic>

namespace femto {

/// For a library that a fork breaks, because the child has none of its threads: oneTBB, or a GPU's runtime.
class ForkWatch {
 public:
  /// Whether the library was started by an ancestor of this process. The first call counts as its start.
  bool is_inherited();

 private:
  static constexpr int not_started = -1;
  std::atomic<int> generation_ = not_started;
};

}  // namespace femto

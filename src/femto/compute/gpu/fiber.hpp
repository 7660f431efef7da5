#pragma once

#include <cstddef>
#include <functional>

#include <ucontext.h>

namespace femto::compute {

/// A function that can stop halfway and be resumed later by the same thread, with a stack of its own. C++20's
/// coroutines have none, so every function on the way to a download would have to become one.
class Fiber {
 public:
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// The work must have ended.
  ~Fiber();

  /// Sets what the next `resume` starts. It must not throw.
  void assign(std::function<void()> work);
  /// Returns when the work suspends itself or ends.
  void resume() { swapcontext(&caller_, &own_); }
  /// For the work, but not while it handles an exception, since the thread has only one list of those.
  void suspend() { swapcontext(&own_, &caller_); }

 private:
  static void enter(unsigned high, unsigned low);

  std::byte* memory_;
  std::function<void()> work_;
  ucontext_t own_{}, caller_{};
};

}  // namespace femto::compute

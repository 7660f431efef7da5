#pragma once

#include <functional>

namespace femto {

/// Lets a caller stop any long work. While this lives, the thread that made it calls `check` about every 50
/// ms between pieces of its kernels and tasks; `check` stops the work by throwing.
class InterruptCheck {
 public:
  explicit InterruptCheck(std::function<void()> check);
  ~InterruptCheck();
  InterruptCheck(const InterruptCheck&) = delete;
  InterruptCheck& operator=(const InterruptCheck&) = delete;

  /// Whether the calling thread has one.
  static bool is_active();
  /// Runs the calling thread's check, if it has one and it is due.
  static void poll();

 private:
  std::function<void()> check_;
  InterruptCheck* outer_;
  double due_;
};

}  // namespace femto

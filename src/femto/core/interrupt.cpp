#include "femto/core/interrupt.hpp"

#include <ctime>
#include <utility>

namespace femto {
namespace {

constexpr double seconds_between_checks = 0.05;

thread_local InterruptCheck* innermost_check = nullptr;

// A fifth of the cost of the exact clock, which matters since the smallest kernels poll too.
double coarse_seconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

}  // namespace

InterruptCheck::InterruptCheck(std::function<void()> check)
    : check_(std::move(check)),
      outer_(std::exchange(innermost_check, this)),
      due_(coarse_seconds() + seconds_between_checks) {}

InterruptCheck::~InterruptCheck() { innermost_check = outer_; }

bool InterruptCheck::is_active() { return innermost_check != nullptr; }

void InterruptCheck::poll() {
  InterruptCheck* const own = innermost_check;
  if (own == nullptr || coarse_seconds() < own->due_) return;
  own->check_();
  own->due_ = coarse_seconds() + seconds_between_checks;
}

}  // namespace femto

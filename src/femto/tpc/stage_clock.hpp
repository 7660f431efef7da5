#pragma once

#include "femto/compute/queue.hpp"
#include "femto/core/timing.hpp"

namespace femto::tpc {

/// Charges the time since its last call, with the queue's pending work, to a stage.
class StageClock {
 public:
  StageClock(compute::Queue& queue, StageTimes& stages) : queue_(queue), stages_(stages) {}

  void finish(std::string_view stage) {
    queue_.wait();
    stages_.add(stage, watch_.lap());
  }

 private:
  compute::Queue& queue_;
  StageTimes& stages_;
  Stopwatch watch_;
};

}  // namespace femto::tpc

#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "femto/compute/queue.hpp"
#include "femto/core/timing.hpp"

namespace femto::compute {

/// Counts the time of a queue's work by stage. On a GPU a lap only puts an event in the stream, so the host
/// goes on queueing, and `finish` reads the events. Tasks that share a launch share its time.
class StageClock {
 public:
  StageClock(Queue& queue, StageTimes& times) : queue_(queue), times_(times) { skip(); }

  Queue& queue() const { return queue_; }

  /// Charges the work since the last lap to a stage, whose name must outlive the clock.
  void lap(std::string_view stage) {
    if (queue_.device().is_cpu) return times_.add(stage, watch_.lap());
    laps_.push_back(queue_.backend_queue().lap(stage));
  }
  /// Charges it to nothing, because another clock has counted it.
  void skip() {
    watch_.lap();
    queue_.backend_queue().lap({});
  }

  /// Waits for the queue. Only then are the times complete.
  void finish() {
    queue_.wait();
    for (const auto& each : laps_) times_.add(each->stage, each->seconds());
    laps_.clear();
  }
  void finish(std::string_view last_stage) {
    lap(last_stage);
    finish();
  }

 private:
  Queue& queue_;
  StageTimes& times_;
  Stopwatch watch_;
  std::vector<std::shared_ptr<const Lap>> laps_;
};

}  // namespace femto::compute

#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace femto {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

  /// The seconds since the last lap, or since the start.
  double lap() {
    const auto previous = std::exchange(start_, Clock::now());
    return std::chrono::duration<double>(start_ - previous).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Seconds spent in named stages, in the order of their first appearance.
class StageTimes {
 public:
  using Entry = std::pair<std::string, double>;

  void add(std::string_view stage, double seconds) {
    for (auto& [name, total] : entries_) {
      if (name == stage) {
        total += seconds;
        return;
      }
    }
    entries_.emplace_back(stage, seconds);
  }

  void add(const StageTimes& other) {
    for (const auto& [name, seconds] : other.entries_) add(name, seconds);
  }

  double total() const {
    double sum = 0;
    for (const auto& [name, seconds] : entries_) sum += seconds;
    return sum;
  }

  /// The same shares of another total: of the wall time, say, where threads ran stages side by side.
  StageTimes scaled_to(double total_seconds) const {
    const double sum = total();
    StageTimes scaled;
    for (const auto& [name, seconds] : entries_)
      scaled.add(name, sum > 0 ? total_seconds * seconds / sum : 0);
    return scaled;
  }

  const std::vector<Entry>& entries() const { return entries_; }

  friend void transfer(auto& message, StageTimes& times) { message(times.entries_); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace femto

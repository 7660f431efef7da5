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

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
};

}  // namespace femto

#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "femto/core/random.hpp"

namespace femto {

/// The random numbers of one simulated event on the host, drawn one after another.
class Dice {
 public:
  Dice(std::uint64_t seed, std::uint64_t event) : stream_{seed}, event_(event) {}

  double uniform() {
    has_spare_ = !has_spare_;
    if (has_spare_) pair_ = stream_.uniform_pair(event_, draws_++);
    return has_spare_ ? pair_.first : pair_.second;
  }
  double between(double low, double high) { return low + (high - low) * uniform(); }
  double exponential() { return -std::log(uniform()); }
  double normal() {
    const double size = std::sqrt(2 * exponential());
    return size * std::cos(between(0, 2 * std::numbers::pi));
  }
  /// Wilson and Hilferty's approximation.
  double gamma(double shape) {
    const double root = std::max(0.0, 1 - 1 / (9 * shape) + normal() / (3 * std::sqrt(shape)));
    return shape * root * root * root;
  }
  /// Marsaglia's method for the part of the normal distribution above `least`.
  double normal_tail(double least) {
    while (true) {
      const double value = std::sqrt(least * least + 2 * exponential());
      if (uniform() * value < least) return value;
    }
  }
  int poisson(double mean) {
    int count = 0;
    for (double time = exponential(); time < mean; time += exponential()) ++count;
    return count;
  }

 private:
  RandomStream stream_;
  std::uint64_t event_;
  std::uint32_t draws_ = 0;
  UniformPair pair_{};
  bool has_spare_ = false;
};

}  // namespace femto

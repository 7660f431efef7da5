#pragma once

#include <utility>

#include "femto/core/dice.hpp"

namespace femto::tpc {

/// Dice for tens of millions of electrons, with faster normal numbers, and a gamma distribution that is exact
/// for the small shapes of avalanches. A copy continues as the original would.
class GasDice : private Dice {
 public:
  enum class Use : std::uint64_t { collision, transport, noise, pad_gain, ionisation };

  GasDice(std::uint64_t seed, Use use, std::uint64_t collision, std::uint64_t item = 0)
      : Dice(seed, static_cast<std::uint64_t>(use) << 61 | collision << 30 | item) {}

  using Dice::between, Dice::exponential, Dice::poisson, Dice::uniform;

  /// Marsaglia's polar method.
  double normal() {
    if (spare_normal_ != 0) return std::exchange(spare_normal_, 0);
    while (true) {
      const double u = between(-1, 1), v = between(-1, 1), r2 = u * u + v * v;
      if (r2 >= 1 || r2 == 0) continue;
      const double scale = std::sqrt(-2 * std::log(r2) / r2);
      spare_normal_ = v * scale;
      return u * scale;
    }
  }

  /// Marsaglia and Tsang's method, for a shape of at least 1. The mean is the shape.
  double gamma(double shape) {
    const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
    while (true) {
      const double x = normal(), root = 1 + c * x, v = root * root * root, u = uniform();
      if (v > 0 && (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))))
        return d * v;
    }
  }

 private:
  double spare_normal_ = 0;
};

}  // namespace femto::tpc

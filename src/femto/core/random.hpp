#pragma once

#include <cstdint>
#include <cstring>

#include "femto/core/portable.hpp"

namespace femto {

struct UniformPair {
  double first;
  double second;
};

/// Counter-based random numbers (Philox4x32-10): each is a function of its seed, stream, item and draw alone,
/// so no result depends on which thread or device asked for it, or when.
struct RandomStream {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;

  /// Two independent numbers in the open interval (0, 1), with 52 random bits each.
  FEMTO_INLINE UniformPair uniform_pair(std::uint64_t item, std::uint32_t draw) const {
    // Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (SC11).
    std::uint32_t a = low(item), b = high(item), c = draw, d = stream;
    for (std::uint32_t round = 0; round < 10; ++round) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * a, second = std::uint64_t{0xCD9E8D57} * c;
      a = high(second) ^ b ^ (low(seed) + round * 0x9E3779B9U);
      c = high(first) ^ d ^ (high(seed) + round * 0xBB67AE85U);
      b = low(second);
      d = low(first);
    }
    return {to_open_unit(a, b), to_open_unit(c, d)};
  }

 private:
  FEMTO_INLINE static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  FEMTO_INLINE static std::uint32_t high(std::uint64_t bits) {
    return static_cast<std::uint32_t>(bits >> 32);
  }

  // Fills the mantissa of a number in [1, 2), which vectorises where an integer conversion would not.
  FEMTO_INLINE static double to_open_unit(std::uint32_t leading, std::uint32_t trailing) {
    const std::uint64_t bits = 0x3FF0000000000000U | (std::uint64_t{leading} << 20) | (trailing >> 12);
    double one_to_two = 0;
    memcpy(&one_to_two, &bits, sizeof bits);
    return one_to_two - (1 - 0x1p-53);
  }
};

}  // namespace femto

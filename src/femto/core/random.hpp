#pragma once

#include <cstdint>
#include <cstring>

#include <Random123/philox.h>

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
    const philox4x32_ctr_t counter = {
        {static_cast<std::uint32_t>(item), static_cast<std::uint32_t>(item >> 32), draw, stream}};
    const philox4x32_key_t key = {{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}};
    const philox4x32_ctr_t bits = philox4x32_R(10, counter, key);
    return {to_open_unit(bits.v[0], bits.v[1]), to_open_unit(bits.v[2], bits.v[3])};
  }

 private:
  // Fills the mantissa of a number in [1, 2), which vectorises where an integer conversion would not.
  FEMTO_INLINE static double to_open_unit(std::uint32_t high, std::uint32_t low) {
    const std::uint64_t bits = 0x3FF0000000000000U | (std::uint64_t{high} << 20) | (low >> 12);
    double one_to_two = 0;
    memcpy(&one_to_two, &bits, sizeof bits);
    return one_to_two - (1 - 0x1p-53);
  }
};

}  // namespace femto

#pragma once

// What kernels need of <bit>, <limits> and <type_traits>. To nvcc the standard library's functions are host
// code even where they are constexpr. It refuses them, and if told to accept them it miscompiles some without
// a word: std::countr_zero becomes a constant. Host code may use everything here too.

#include <concepts>
#include <limits>

#include "femto/core/portable.hpp"

namespace femto::compute {

/// How many bits are set.
template <std::unsigned_integral T>
FEMTO_INLINE constexpr int bit_count(T bits) {
  return sizeof(T) == 8 ? __builtin_popcountll(bits) : __builtin_popcount(static_cast<unsigned>(bits));
}

/// The place of the lowest bit that is set. There must be one.
template <std::unsigned_integral T>
FEMTO_INLINE constexpr int lowest_bit(T bits) {
#ifdef __CUDACC__  // which has no __builtin_ctz
  return bit_count(static_cast<T>(~bits & (bits - 1)));
#else
  return sizeof(T) == 8 ? __builtin_ctzll(bits) : __builtin_ctz(static_cast<unsigned>(bits));
#endif
}

/// `std::numeric_limits` as constants. Like all constants from outside a kernel, they go by value.
template <class T>
struct Limits {
  static constexpr T max = std::numeric_limits<T>::max();
  static constexpr T min = std::numeric_limits<T>::min();
  static constexpr T denorm_min = std::numeric_limits<T>::denorm_min();
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  static constexpr T infinity = std::numeric_limits<T>::infinity();
};

/// A number that is known at compile time, as an argument: `std::integral_constant` for kernels.
template <int number>
struct Fixed {
  FEMTO_INLINE constexpr operator int() const { return number; }
};

}  // namespace femto::compute

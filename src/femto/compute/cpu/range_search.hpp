#pragma once

// A search among a few ranges, in registers, for the CPUs on which that beats a gather from a table.

#include "femto/compute/cpu/bit_lanes.hpp"

namespace femto::compute {

#if HWY_TARGET <= HWY_AVX3
class RangeSearch {
 public:
  static constexpr bool available = true;
  static constexpr std::size_t ranges = 64;

  /// For a few searches, since a table must first reach the cache. For any number on Intel's cores before
  /// Sapphire Rapids, whose gathers are slow.
  static bool beats_gathers(std::size_t searches) {
    return searches <= 1024 || !__builtin_cpu_supports("avx512bf16");
  }

  /// Where each range starts, ascending from 0 to below 2^15, and its value.
  FEMTO_INLINE RangeSearch(Span<const std::int32_t> starts, Span<const std::int32_t> values) {
    for (std::size_t level = 0; level < levels; ++level) {
      std::int16_t middles[ranges / 2] = {};
      for (std::size_t node = 0; node < std::size_t{1} << level; ++node)
        middles[node] = static_cast<std::int16_t>(starts[(2 * node + 1) * (ranges / 2 >> level)]);
      tree_[level] = _mm512_loadu_si512(middles);
    }
    for (std::size_t i = 0; i < ranges / Bits::width; ++i)
      values_[i] = _mm512_loadu_si512(&values.slice(i * Bits::width, Bits::width)[0]);
  }

  /// The values of the ranges that hold two vectors of numbers below 2^15, which are searched as one.
  FEMTO_INLINE std::array<Bits, 2> find(Bits first, Bits second) const {
    const __m512i both = (first | second << 16).raw.raw;
    __m512i node = _mm512_setzero_si512();
    for (std::size_t level = 0; level < levels; ++level) {
      const __m512i middle = level == 0 ? _mm512_broadcastw_epi16(_mm512_castsi512_si128(tree_[0]))
                                        : _mm512_permutexvar_epi16(node, tree_[level]);
      const __m512i left = _mm512_add_epi16(node, node);
      node = _mm512_mask_add_epi16(left, _mm512_cmpge_epi16_mask(both, middle), left, _mm512_set1_epi16(1));
    }
    const Bits found(Bits::Raw{node});
    return {value_of(found), value_of(found >> 16)};
  }

 private:
  static constexpr std::size_t levels = 6;

  // Only the lowest six bits count.
  FEMTO_INLINE Bits value_of(Bits range) const {
    const auto from = [&](std::size_t i) {
      return Bits(Bits::Raw{_mm512_permutex2var_epi32(values_[i], range.raw.raw, values_[i + 1])});
    };
    return select((range & 32) == 0, from(0), from(2));
  }

  __m512i tree_[levels], values_[ranges / Bits::width];
};
#else
struct RangeSearch {
  static constexpr bool available = false;
};
#endif

}  // namespace femto::compute

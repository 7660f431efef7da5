#pragma once

// Bit operations on 32-bit lanes, and their loads and stores of narrower integers and of structs.

#include <array>

#include "femto/compute/cpu/execution.hpp"

namespace femto::compute {

using Bits = Lanes<std::int32_t>;
using BitRows = Rows<float>;

namespace detail {

inline constexpr simd::ScalableTag<std::uint32_t> unsigned_tag{};

FEMTO_INLINE auto as_unsigned(Bits a) { return simd::BitCast(unsigned_tag, a.raw); }
FEMTO_INLINE Bits as_bits(simd::Vec<decltype(unsigned_tag)> a) {
  return Bits(simd::BitCast(lane_tag<std::int32_t>, a));
}

template <class U>
FEMTO_INLINE Bits widen(const U* from) {
  const simd::Rebind<U, decltype(unsigned_tag)> narrow;
  if constexpr (sizeof(U) == 4) {
    return as_bits(simd::LoadU(narrow, from));
  } else {
    return as_bits(simd::PromoteTo(unsigned_tag, simd::LoadU(narrow, from)));
  }
}

template <class U>
FEMTO_INLINE void narrow(Bits values, U* to) {
  const simd::Rebind<U, decltype(unsigned_tag)> tag;
  if constexpr (sizeof(U) == 4) {
    simd::StoreU(as_unsigned(values), tag, to);
  } else {
#if HWY_TARGET <= HWY_AVX3  // one instruction, where Highway 1.0 takes four
    if constexpr (sizeof(U) == 1) return _mm_storeu_epi8(to, _mm512_cvtepi32_epi8(values.raw.raw));
    _mm256_storeu_epi16(to, _mm512_cvtepi32_epi16(values.raw.raw));
#else
    simd::StoreU(simd::TruncateTo(tag, as_unsigned(values)), tag, to);
#endif
  }
}

}  // namespace detail

/// Shifts by 0 to 31 places, which bring in zeros.
FEMTO_INLINE Bits operator<<(Bits a, Bits places) {
  return detail::as_bits(detail::as_unsigned(a) << detail::as_unsigned(places));
}
FEMTO_INLINE Bits operator>>(Bits a, Bits places) {
  return detail::as_bits(detail::as_unsigned(a) >> detail::as_unsigned(places));
}

/// `gather`. With AVX2 it loads each lane by itself, which on Zen 3 is faster than the instruction.
FEMTO_INLINE Bits look_up(Span<const std::int32_t> table, Bits index) {
#if HWY_TARGET == HWY_AVX2
  const auto two = [&](std::uint64_t indices) {
    return _mm256_blend_epi32(_mm256_set1_epi32(table[static_cast<std::uint32_t>(indices)]),
                              _mm256_set1_epi32(table[indices >> 32]), 0xaa);
  };
  const auto four = [&](__m128i indices) {
    return _mm256_blend_epi32(two(_mm_cvtsi128_si64(indices)), two(_mm_extract_epi64(indices, 1)), 0xcc);
  };
  const __m256i all = index.raw.raw;
  return Bits(Bits::Raw{
      _mm256_blend_epi32(four(_mm256_castsi256_si128(all)), four(_mm256_extracti128_si256(all, 1)), 0xf0)});
#else
  return gather(table, index);
#endif
}

/// For a column of unsigned integers of 8 to 32 bits, whose first row is at `offset`. A store keeps the
/// lowest bits.
template <class U>
FEMTO_INLINE Bits load_bits(BitRows rows, Span<U> column, std::size_t offset = 0) {
  const U* const from = &column.slice(offset + rows.first(), rows.count())[0];
  if (rows.count() == Bits::width) [[likely]] {
    return detail::widen(from);
  }
  std::remove_const_t<U> padded[Bits::width];
  for (std::size_t lane = 0; lane < Bits::width; ++lane)
    padded[lane] = from[std::min(lane, rows.count() - 1)];
  return detail::widen(padded);
}
template <class U>
FEMTO_INLINE void store_bits(BitRows rows, Span<U> column, std::size_t offset, Bits values) {
  U* const to = &column.slice(offset + rows.first(), rows.count())[0];
  if (rows.count() == Bits::width) [[likely]] {
    return detail::narrow(values, to);
  }
  U padded[Bits::width];
  detail::narrow(values, padded);
  std::memcpy(to, padded, rows.count() * sizeof(U));
}

/// Structs of four 32-bit words.
struct Quads {
  Bits first, second, third, fourth;
};
template <class Struct>
FEMTO_INLINE Quads load_quads(BitRows rows, Span<const Struct> column) {
  static_assert(sizeof(Struct) == 16);
  std::int32_t words[4 * Bits::width];
  const Struct* const from = &column.slice(rows.first(), rows.count())[0];
  if (rows.count() == Bits::width) [[likely]] {
    std::memcpy(words, from, sizeof(words));
  } else {
    for (std::size_t lane = 0; lane < Bits::width; ++lane)
      std::memcpy(words + 4 * lane, from + std::min(lane, rows.count() - 1), sizeof(Struct));
  }
  Quads quads;
  simd::LoadInterleaved4(lane_tag<std::int32_t>, words, quads.first.raw, quads.second.raw, quads.third.raw,
                         quads.fourth.raw);
  return quads;
}
template <class Struct>
FEMTO_INLINE void store_quads(BitRows rows, Span<Struct> column, const Quads& quads) {
  static_assert(sizeof(Struct) == 16);
  std::int32_t words[4 * Bits::width];
  simd::StoreInterleaved4(quads.first.raw, quads.second.raw, quads.third.raw, quads.fourth.raw,
                          lane_tag<std::int32_t>, words);
  Struct* const to = &column.slice(rows.first(), rows.count())[0];
  if (rows.count() == Bits::width) [[likely]] {
    std::memcpy(to, words, sizeof(words));
  } else {
    std::memcpy(to, words, rows.count() * sizeof(Struct));
  }
}

}  // namespace femto::compute

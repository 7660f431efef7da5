#pragma once

// Bit operations on 32-bit lanes, and a stack of 16-bit words that the lanes of a group share.

#include <array>
#include <bit>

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
    simd::StoreU(simd::DemoteTo(tag, values.raw), tag, to);
#endif
  }
}

struct MaskShuffles {
  std::int32_t rank[256][8];  // how many lanes before each are set
  std::int32_t lane[256][8];  // the lanes that are set, in order
};

alignas(64) inline constexpr MaskShuffles mask_shuffles = [] {
  MaskShuffles all{};
  for (unsigned mask = 0; mask < 256; ++mask) {
    for (int lane = 0, rank = 0; lane < 8; ++lane) {
      all.rank[mask][lane] = rank;
      if ((mask >> lane & 1) != 0) all.lane[mask][rank++] = lane;
    }
  }
  return all;
}();

#if HWY_TARGET <= HWY_AVX3
FEMTO_INLINE Bits expand(Bits values, Mask<std::int32_t> mask) {
  return Bits(Bits::Raw{_mm512_maskz_expand_epi32(mask.raw.raw, values.raw.raw)});
}
FEMTO_INLINE Bits compress(Bits values, Mask<std::int32_t> mask) {
  return Bits(simd::Compress(values.raw, mask.raw));
}
#else
static_assert(Bits::width <= 8);

FEMTO_INLINE Bits shuffle(Bits values, Mask<std::int32_t> mask, const std::int32_t (&table)[256][8]) {
  std::uint8_t set[8];
  simd::StoreMaskBits(lane_tag<std::int32_t>, mask.raw, set);
  return Bits(
      simd::TableLookupLanes(values.raw, simd::SetTableIndices(lane_tag<std::int32_t>, table[set[0]])));
}
// Hands the first values, in order, to the lanes that are set; and the reverse. Highway 1.0's own Compress
// copies its table at every call.
FEMTO_INLINE Bits expand(Bits values, Mask<std::int32_t> mask) {
  return shuffle(values, mask, mask_shuffles.rank);
}
FEMTO_INLINE Bits compress(Bits values, Mask<std::int32_t> mask) {
  return shuffle(values, mask, mask_shuffles.lane);
}
#endif

}  // namespace detail

FEMTO_INLINE Bits operator&(Bits a, Bits b) { return Bits(simd::And(a.raw, b.raw)); }
FEMTO_INLINE Bits operator|(Bits a, Bits b) { return Bits(simd::Or(a.raw, b.raw)); }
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

/// For a column of unsigned integers of 8 to 32 bits, whose first row is at `offset`. A stored value must
/// fit.
template <class U>
FEMTO_INLINE Bits load_bits(BitRows rows, Span<U> column, std::size_t offset) {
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

/// Each call is a phase of the group over up to 64 lanes, of which some push or pop one word. The words of
/// one call lie in the order of their lanes. The memory needs `slack` words above the top.
class WordStack {
 public:
  static constexpr std::size_t most_lanes = 64, slack = 16, scratch_bytes = most_lanes;

  FEMTO_INLINE WordStack(Group& /*group*/, Span<std::uint16_t> words, std::size_t top)
      : words_(words), top_(top) {}

  FEMTO_INLINE std::size_t top() const { return top_; }

  /// `wants(rows)` says which lanes push, and `give(rows, mask)` their words.
  template <class Wants, class Give>
  FEMTO_INLINE void push(std::size_t lanes, Wants wants, Give give) {
    const Votes votes = vote(lanes, wants);
    std::size_t top = top_;
    for (std::size_t vector = 0; vector < divide_up(lanes, Bits::width); ++vector) {
      const Mask<std::int32_t> mask = votes[vector];
      const Bits words = give(vector_at(vector, lanes), mask);
      detail::narrow(detail::compress(words, mask), &words_.slice(top, Bits::width)[0]);
      top += simd::CountTrue(lane_tag<std::int32_t>, mask.raw);
    }
    top_ = top;
  }

  /// `wants(rows)` says which lanes pop, and `take(rows, mask, words)` gets their words.
  template <class Wants, class Take>
  FEMTO_INLINE void pop(std::size_t lanes, Wants wants, Take take) {
    const Votes votes = vote(lanes, wants);
    std::size_t top = top_;
    constexpr std::size_t ahead = 512;  // hardware is slow to follow a stream backwards
    __builtin_prefetch(words_.address() + (top > ahead ? top - ahead : 0));
    for (std::size_t vector = divide_up(lanes, Bits::width); vector > 0; --vector) {
      const Mask<std::int32_t> mask = votes[vector - 1];
      top -= simd::CountTrue(lane_tag<std::int32_t>, mask.raw);
      take(vector_at(vector - 1, lanes), mask,
           detail::expand(detail::widen(&words_.slice(top, Bits::width)[0]), mask));
    }
    top_ = top;
  }

 private:
  using Votes = std::array<Mask<std::int32_t>, most_lanes / Bits::width>;

  // A loop of its own: short chains of dependent instructions overlap far better than one long one.
  template <class Wants>
  FEMTO_INLINE static Votes vote(std::size_t lanes, Wants wants) {
    Votes votes;
    for (std::size_t vector = divide_up(lanes, Bits::width); vector-- > 0;) {
      const BitRows rows = vector_at(vector, lanes);
      votes[vector] = within(rows, wants(rows));
    }
    return votes;
  }

  FEMTO_INLINE static BitRows vector_at(std::size_t vector, std::size_t lanes) {
    const std::size_t first = vector * Bits::width;
    return {first, lanes % Bits::width == 0 ? Bits::width : std::min(Bits::width, lanes - first), nullptr};
  }
  FEMTO_INLINE static Mask<std::int32_t> within(BitRows rows, Mask<std::int32_t> mask) {
    return rows.count() == Bits::width
               ? mask
               : mask & Mask<std::int32_t>{simd::FirstN(lane_tag<std::int32_t>, rows.count())};
  }

  Span<std::uint16_t> words_;
  std::size_t top_;
};

/// A value for each of a stack's lanes, which lasts from phase to phase. Here it can stay in registers.
class LaneValues {
 public:
  FEMTO_INLINE explicit LaneValues(Group& /*group*/) {}
  FEMTO_INLINE Span<std::int32_t> operator()() { return {values_, WordStack::most_lanes}; }

 private:
  alignas(64) std::int32_t values_[WordStack::most_lanes];
};

}  // namespace femto::compute

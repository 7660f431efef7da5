#pragma once

// A stack of 16-bit words that the lanes of a group share.

#include "femto/compute/cpu/bit_lanes.hpp"

namespace femto::compute {

inline constexpr std::size_t stack_lanes = 64, stack_slack = 16;

namespace detail {

struct MaskShuffles {
  std::int32_t word[256][8];  // for each lane that is set, the places of its word's two bytes
  std::int32_t lane[256][8];  // the lanes that are set, in order
};

alignas(64) inline constexpr MaskShuffles mask_shuffles = [] {
  constexpr auto two_zero_bytes = static_cast<std::int32_t>(0x80800000);
  MaskShuffles all{};
  for (unsigned mask = 0; mask < 256; ++mask) {
    for (int lane = 0, rank = 0; lane < 8; ++lane) {
      all.word[mask][lane] = two_zero_bytes | (2 * rank + 1) << 8 | 2 * rank;
      if ((mask >> lane & 1) != 0) all.lane[mask][rank++] = lane;
    }
  }
  return all;
}();

#if HWY_TARGET <= HWY_AVX3
FEMTO_INLINE Bits expand(const std::uint16_t* words, Mask<std::int32_t> mask) {
  return Bits(Bits::Raw{_mm512_maskz_expand_epi32(mask.raw.raw, widen(words).raw.raw)});
}
FEMTO_INLINE Bits compress(Bits values, Mask<std::int32_t> mask) {
  return Bits(simd::Compress(values.raw, mask.raw));
}
#else
static_assert(Bits::width <= 8);

FEMTO_INLINE const std::int32_t* row_for(Mask<std::int32_t> mask, const std::int32_t (&table)[256][8]) {
  std::uint8_t set[8];
  simd::StoreMaskBits(lane_tag<std::int32_t>, mask.raw, set);
  return table[set[0]];
}

// Hands the first of 8 words, in order, to the lanes that are set. Each half of the register gets all the
// words, since shuffles within halves are several times quicker than those across them.
FEMTO_INLINE Bits expand(const std::uint16_t* words, [[maybe_unused]] Mask<std::int32_t> mask) {
#if HWY_TARGET == HWY_SCALAR
  return widen(words);
#else
  const auto all = simd::LoadDup128(simd::ScalableTag<std::uint16_t>(), words);
  return Bits(
      simd::TableLookupBytesOr0(all, simd::Load(lane_tag<std::int32_t>, row_for(mask, mask_shuffles.word))));
#endif
}
// Highway 1.0's own Compress copies its table at every call.
FEMTO_INLINE Bits compress(Bits values, Mask<std::int32_t> mask) {
  return Bits(simd::TableLookupLanes(
      values.raw, simd::SetTableIndices(lane_tag<std::int32_t>, row_for(mask, mask_shuffles.lane))));
}
#endif

}  // namespace detail

/// Each call is a phase of the group over up to 64 lanes, of which some push or pop one word. The words of
/// one call lie in the order of their lanes. The memory needs `stack_slack` words above the top. `Word` is
/// `std::uint16_t` for pushing, and for popping a struct of two bytes with their `value()`, which needs no
/// alignment.
template <class Word>
class WordStack {
 public:
  FEMTO_INLINE WordStack(Group& /*group*/, Span<Word> words, std::size_t top) : words_(words), top_(top) {}

  FEMTO_INLINE std::size_t top() const { return top_; }
  FEMTO_INLINE bool ran_out() const { return ran_out_; }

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

  /// `wants(rows)` says which lanes pop, and `take(rows, mask, words)` gets their words. If too few are left,
  /// they get the lowest, and the stack has run out.
  template <class Wants, class Take>
  FEMTO_INLINE void pop(std::size_t lanes, Wants wants, Take take) {
    const Votes votes = vote(lanes, wants);
    std::size_t top = top_;
    if (top < stack_lanes) [[unlikely]] {
      std::size_t taken = 0;
      for (std::size_t vector = 0; vector < divide_up(lanes, Bits::width); ++vector)
        taken += simd::CountTrue(lane_tag<std::int32_t>, votes[vector].raw);
      if (top < taken) top = taken, ran_out_ = true;
    }
    constexpr std::size_t ahead = 512;  // hardware is slow to follow a stream backwards
    __builtin_prefetch(words_.address() + (top > ahead ? top - ahead : 0));
    for (std::size_t vector = divide_up(lanes, Bits::width); vector > 0; --vector) {
      const Mask<std::int32_t> mask = votes[vector - 1];
      top -= simd::CountTrue(lane_tag<std::int32_t>, mask.raw);
      std::uint16_t words[std::max<std::size_t>(Bits::width, 8)];
      std::memcpy(words, &words_.slice(top, std::size(words))[0], sizeof(words));
      take(vector_at(vector - 1, lanes), mask, detail::expand(words, mask));
    }
    top_ = top;
  }

 private:
  using Votes = std::array<Mask<std::int32_t>, stack_lanes / Bits::width>;

  // A loop of its own: short chains of dependent instructions overlap far better than one long one.
  template <class Wants>
  FEMTO_INLINE static Votes vote(std::size_t lanes, Wants wants) {
    Votes votes{};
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

  Span<Word> words_;
  std::size_t top_;
  bool ran_out_ = false;
};

/// A value for each of a stack's lanes, which lasts from phase to phase. Here it can stay in registers.
class LaneValues {
 public:
  FEMTO_INLINE explicit LaneValues(Group& /*group*/) {}
  FEMTO_INLINE Span<std::int32_t> operator()() { return {values_, stack_lanes}; }

 private:
  alignas(64) std::int32_t values_[stack_lanes];
};

}  // namespace femto::compute

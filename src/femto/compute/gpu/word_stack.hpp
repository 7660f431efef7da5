#pragma once

// cpu/word_stack.hpp documents the interface, which is the same.

#include "femto/compute/gpu/bit_lanes.hpp"

namespace femto::compute {

inline constexpr std::size_t stack_lanes = 64, stack_slack = 16;

/// The lanes vote in scratch memory, a byte each, so that no warp width is assumed.
template <class Word>
class WordStack {
 public:
  FEMTO_INLINE WordStack(Group& group, Span<Word> words, std::size_t top)
      : group_(group), votes_(group.scratch<std::uint8_t>(stack_lanes)), words_(words), top_(top) {
    // Votes are read by the word, also those of lanes that never cast one.
    group.for_each(stack_lanes, [&](std::size_t lane) { votes_[lane] = 0; });
  }

  FEMTO_INLINE std::size_t top() const { return top_; }
  FEMTO_INLINE bool ran_out() const { return ran_out_; }

  template <class Wants, class Give>
  FEMTO_INLINE void push(std::size_t lanes, Wants wants, Give give) {
    vote(lanes, wants);
    group_.for_vectors<float>(lanes, [&](BitRows rows) {
      const bool pushes = votes_[rows.first()] != 0;
      const Bits word = give(rows, Mask<std::int32_t>{pushes});
      if (pushes) words_[top_ + votes_before(rows.first())] = static_cast<std::uint16_t>(word.raw);
    });
    top_ += votes_before(lanes);
  }

  template <class Wants, class Take>
  FEMTO_INLINE void pop(std::size_t lanes, Wants wants, Take take) {
    vote(lanes, wants);
    const std::size_t taken = votes_before(lanes);
    if (top_ < taken) top_ = taken, ran_out_ = true;
    top_ -= taken;
    group_.for_vectors<float>(lanes, [&](BitRows rows) {
      take(rows, Mask<std::int32_t>{votes_[rows.first()] != 0},
           Bits(words_[top_ + votes_before(rows.first())].value()));
    });
  }

 private:
  template <class Wants>
  FEMTO_INLINE void vote(std::size_t lanes, Wants wants) {
    group_.for_vectors<float>(lanes, [&](BitRows rows) { votes_[rows.first()] = wants(rows).raw; });
  }

  // Adds eight votes at a time; a multiplication then sums the bytes.
  FEMTO_INLINE std::size_t votes_before(std::size_t lane) const {
    std::uint64_t sums = 0;
    for (std::size_t first = 0; first < lane; first += 8) {
      std::uint64_t eight = 0;
      __builtin_memcpy(&eight, __builtin_assume_aligned(&votes_[first], 8), 8);
      sums += lane - first < 8 ? eight << 8 * (8 - (lane - first)) : eight;
    }
    return sums * 0x0101010101010101 >> 56;
  }

  Group& group_;
  Span<std::uint8_t> votes_;
  Span<Word> words_;
  std::size_t top_;
  bool ran_out_ = false;
};

/// A value for each of a stack's lanes, which lasts from phase to phase. It takes scratch memory.
class LaneValues {
 public:
  FEMTO_INLINE explicit LaneValues(Group& group) : values_(group.scratch<std::int32_t>(stack_lanes)) {}
  FEMTO_INLINE Span<std::int32_t> operator()() { return values_; }

 private:
  Span<std::int32_t> values_;
};

}  // namespace femto::compute

#pragma once

// Interleaved rANS (J. Duda, arXiv:1311.2540). A group codes one block: value i goes to lane i mod 64, and
// the lanes share one stack of 16-bit words. docs/ftf.md defines the format.
//
// The coder's state is one integer x. A token has f of its table's M = 2^table_bits slots, starting at c.
// Then
//   encoding:  x -> (x / f) M + c + x mod f,
//   decoding:  the slot x mod M names the token, and x -> f (x / M) + x mod M - c.
// So x grows by about the factor M/f, which costs the ideal log2(M/f) bits. It is kept from 2^15 up to 2^31
// by moving words to and from the stack. Decoding undoes the last step first, so the encoder goes through the
// values backwards. The lanes need no markers in the stack, since the decoder takes a word exactly where the
// encoder shed one (F. Giesen, arXiv:1402.3392). A token may stand for a range of values, whose low bits are
// then stored as they are.

#include "femto/compute/view.hpp"
#include "femto/entropy/token.hpp"

namespace femto::entropy {

using compute::Span;

/// A word where it lies among a file's bytes.
struct StoredWord {
  std::uint8_t low, high;
  FEMTO_INLINE std::int32_t value() const { return low | high << 8; }
};

/// Each value's context, in one of the two, or in neither if there is only one.
struct ContextColumn {
  Span<const std::uint32_t> wide;
  Span<const std::uint8_t> narrow;
};

/// A column to encode, in one of the three. One kernel serves them all, so columns of any width can share a
/// launch.
struct ValueColumn {
  Span<const std::uint8_t> bytes{};
  Span<const std::uint16_t> halves{};
  Span<const std::uint32_t> words{};

  static ValueColumn of(Span<const std::uint8_t> values) { return {.bytes = values}; }
  static ValueColumn of(Span<const std::uint16_t> values) { return {.halves = values}; }
  static ValueColumn of(Span<const std::uint32_t> values) { return {.words = values}; }

  template <class Work>
  FEMTO_INLINE void visit(Work work) const {
    !bytes.empty() ? work(bytes) : !halves.empty() ? work(halves) : work(words);
  }
};

/// What encoder and decoder agree on.
struct BlockShape {
  static constexpr std::size_t lanes = 64;
  static constexpr int bits_per_round = 15;  ///< of a token's uncoded bits; a state has no more to spare
  static constexpr std::size_t slack = 16;   ///< words above a stack's top
  static constexpr std::size_t scratch_bytes = 16 * lanes;

  std::size_t values, block_size;
  int table_bits, rounds;

  FEMTO_INLINE std::size_t blocks() const { return compute::divide_up(values, block_size); }
  FEMTO_INLINE std::size_t size_of(std::size_t block) const {
    return block_size < values - block * block_size ? block_size : values - block * block_size;
  }
  FEMTO_INLINE std::size_t lanes_of(std::size_t block) const {
    return size_of(block) < lanes ? size_of(block) : lanes;
  }
  /// The most words that a block can take.
  FEMTO_INLINE std::size_t capacity() const { return size_of(0) * (1 + rounds) + 2 * lanes + slack; }
};

/// Every `step`th value.
template <class T>
struct TakeSample {
  Span<const T> values;
  std::size_t step;
  Span<std::uint32_t> sample;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// Finds each value's cell, which is its context's and token's place in the model, and counts the cells. A
/// group takes `chunk` values, with scratch for the counts. The last count is of values that have no token or
/// context.
struct FindCells {
  static constexpr std::size_t chunk = 1 << 16, listed = 4096;
  static constexpr std::uint16_t no_token = 0xffff;

  ValueColumn values;
  ContextColumn contexts;
  std::uint32_t context_count;
  Span<const Token> tokens;
  bool has_escape;
  Span<const std::uint16_t> token_of;  ///< for the values below `listed`
  Span<std::uint32_t> cells, counts;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

struct EncodeBlocks {
  BlockShape shape;
  ValueColumn values;
  Span<const std::uint32_t> cells;
  Span<const std::int32_t>
      codes;  ///< of each cell: its first slot | (its slots - 1) << 12 | its uncoded bits << 24
  Span<std::uint16_t> words;  ///< `capacity()` for each block
  Span<std::uint32_t> sizes;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Closes the gaps between the blocks' words. A group for each block.
struct PackBlocks {
  std::size_t capacity;
  Span<const std::uint16_t> words;
  Span<const std::uint64_t> starts;
  Span<std::uint16_t> packed;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// An item for each cell. A slot gets its token | its place among that token's slots << 8 | (their number -
/// 1) << 20.
struct FillSlots {
  Span<const Slots> slots;
  std::uint32_t tokens;
  int table_bits;
  Span<std::int32_t> table;
  FEMTO_DEVICE void operator()(compute::Item cell) const;
};

/// How a decoder finds the values that a token stands for.
struct Meanings {
  enum class Kind { tokens_are_values, logarithmic, below_2_to_26, any };
  Kind kind;
  std::int32_t precision;           ///< if logarithmic
  Span<const std::int32_t> listed;  ///< of each token: first << 6 | bits; then, from 256 on, `first` whole
};

/// The table of a model with one context and few tokens in use, or else empty. For each such token: its first
/// slot, and that slot's entry less the slot << 8.
struct ShortTable {
  static constexpr std::size_t size = 64;
  Span<const std::int32_t> first_slots, entries;
};

template <class T>
struct DecodeBlocks {
  BlockShape shape;
  Span<const StoredWord> words;      ///< with `slack` or more above each block's stack
  Span<const std::uint64_t> starts;  ///< of each block and one more
  ContextColumn contexts;
  std::int32_t last_context;
  Span<const std::int32_t> table;
  ShortTable short_table;
  Meanings meanings;
  Span<T> values;
  Span<std::uint32_t> damaged;  ///< set to 1 unless the block ends in the state where an encoder starts
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

template <class T>
struct NarrowValues {
  Span<const std::uint32_t> wide;
  Span<T> values;
  Span<std::uint32_t> overflowed;  ///< set to 1 if a value does not fit
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

}  // namespace femto::entropy

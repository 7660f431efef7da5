#pragma once

#include "femto/tensor/blocks/block_layout.hpp"

namespace femto::tensor {

/// `std::popcount` is a call of a function where the instruction is not assumed.
constexpr std::uint32_t count_bits(std::uint32_t bits) {
  bits -= bits >> 1 & 0x55555555;
  bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/// Finds where a layout keeps a row or a column, from the number of its tuple.
class ElementFinder {
 public:
  struct Row {
    std::int64_t offset;  ///< in its owner's memory
    std::int32_t owner, columns;
  };

  explicit ElementFinder(const BlockLayout& layout);

  /// Null if no block has it.
  const Row* row(std::uint32_t tuple) const {
    const std::int64_t rank = row_set_.rank(tuple);
    return rank < 0 ? nullptr : &rows_[rank];
  }
  /// In the order of their tuples' numbers.
  const std::vector<Row>& rows() const { return rows_; }
  /// Its position within its block, which must exist.
  std::uint32_t column(std::uint32_t tuple) const { return columns_[column_set_.rank(tuple)]; }

 private:
  // Two bits for each possible tuple, so that the set stays in cache where a table of places would not.
  class TupleSet {
   public:
    TupleSet(const Fusion& fusion, const std::vector<std::uint32_t>& channels);

    /// How many members are lower than this one, or -1 if it is none.
    std::int64_t rank(std::uint32_t tuple) const {
      const Word word = words_[tuple / 32];
      const std::uint32_t bit = 1U << tuple % 32;
      return (word.members & bit) == 0 ? -1
                                       : std::int64_t{word.before} + count_bits(word.members & (bit - 1));
    }

    std::uint32_t size = 0;

   private:
    struct Word {
      std::uint32_t members, before;
    };
    std::vector<Word> words_;
  };

  static std::vector<std::uint32_t> channels_of(const BlockLayout& layout,
                                                std::uint32_t BlockLayout::Block::* side);

  TupleSet row_set_, column_set_;
  std::vector<Row> rows_;
  std::vector<std::uint32_t> columns_;
};

}  // namespace femto::tensor

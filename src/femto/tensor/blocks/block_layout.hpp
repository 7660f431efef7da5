#pragma once

#include <span>

#include "femto/tensor/blocks/fusion.hpp"

namespace femto::tensor {

/// Which blocks a shape allows, and which rank keeps which rows of them where. Every rank has the same one.
struct BlockLayout {
  /// A row-major matrix.
  struct Block {
    std::uint32_t row_channel, column_channel;
    std::int64_t rows, columns;
    std::size_t first_piece, piece_count;
    std::int64_t piece_rows;
  };
  struct Piece {
    std::size_t block;
    std::int64_t first_row, rows;
    int owner;
    std::int64_t offset;  ///< in its owner's memory
  };

  /// Shares the fusions of the `related` layouts where it can. With `model`, whose row legs have the same
  /// spaces, each row is in the same piece on the same rank as there.
  BlockLayout(BlockShape given, int ranks, std::span<const BlockLayout* const> related = {},
              const BlockLayout* model = nullptr);

  /// The block that has this row or null, and a block's piece that has one.
  const Block* block_with_row(std::uint32_t tuple) const;
  const Piece& piece_at(const Block& block, std::int64_t row) const {
    return pieces[block.first_piece + row / block.piece_rows];
  }
  std::int64_t size() const;
  /// Calls `visit(states, i)` for the elements of a piece in turn, with the state on each leg.
  template <class Visit>
  void walk(const Piece& piece, Visit visit) const {
    const Block& block = blocks[piece.block];
    const std::size_t width = shape.columns.size();
    std::vector<std::uint32_t> across(block.columns * width);
    for (std::int64_t column = 0; column < block.columns; ++column) {
      columns->decode(columns->tuple(block.column_channel, column),
                      [&](std::size_t leg, std::uint32_t state) { across[column * width + leg] = state; });
    }
    Extents states(shape.legs.size());
    for (std::int64_t row = 0; row < piece.rows; ++row) {
      rows->decode(rows->tuple(block.row_channel, piece.first_row + row),
                   [&](std::size_t leg, std::uint32_t state) { states[shape.rows[leg]] = state; });
      for (std::int64_t column = 0; column < block.columns; ++column) {
        for (std::size_t leg = 0; leg < width; ++leg)
          states[shape.columns[leg]] = across[column * width + leg];
        visit(std::span<const std::int64_t>(states), row * block.columns + column);
      }
    }
  }

  BlockShape shape;
  std::shared_ptr<const Fusion> rows, columns;
  std::vector<Block> blocks;
  std::vector<Piece> pieces;
  std::vector<std::int64_t> held;  ///< elements on each rank

 private:
  void fuse_packed();
  void deal_by_cost(int ranks);

  std::vector<int> block_of_channel_;
};

}  // namespace femto::tensor

#pragma once

#include <functional>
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

    bool operator==(const Piece&) const = default;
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

  /// Consecutive elements of a piece, with a list of their states for each leg.
  struct Run {
    static constexpr std::size_t longest = 512;

    const std::int32_t* states(std::size_t leg) const { return lists + leg * longest; }

    std::int64_t first;
    std::size_t size;
    const std::int32_t* lists;
  };
  void walk_runs(const Piece& piece, const std::function<void(const Run&)>& visit) const;
  /// Calls `visit(states, i)` for the elements of a piece in turn, with the state on each leg.
  template <class Visit>
  void walk(const Piece& piece, Visit visit) const {
    Extents states(shape.legs.size());
    walk_runs(piece, [&](const Run& run) {
      for (std::size_t i = 0; i < run.size; ++i) {
        for (std::size_t leg = 0; leg < states.size(); ++leg) states[leg] = run.states(leg)[i];
        visit(std::span<const std::int64_t>(states), run.first + static_cast<std::int64_t>(i));
      }
    });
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

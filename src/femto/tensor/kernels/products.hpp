#pragma once

// Matrix products whose rows, columns and sums are each any set of axes.
//
// A complex product is done as a real one, by Van Zee's "1m" method (SIAM J. Sci. Comput. 42, C221 (2020)).
// The fastest column axis is the (re, im) pair of B and C, and the fastest summed axis is that of A. Where it
// meets A's imaginary part, B is taken times i. Alpha goes into B too, and beta must be real.
//
// That is (a + ib) (c + id) = a (c, d) + b (-d, c), so the micro-kernel needs no complex form.

#include "femto/tensor/kernels/nest.hpp"

namespace femto::tensor {

/// The registers of a CPU's micro-kernel: `rows` x `vectors` sums, and a few to spare for the factors. That
/// is 24 of AVX-512's 32 registers, and otherwise 12 of 16. Each load then feeds several multiply-adds.
struct RegisterTile {
  int width, rows, vectors;

  constexpr RegisterTile(int lanes, int real_bytes)
      : width(lanes), rows(lanes * real_bytes >= 64 ? 8 : 6), vectors(lanes * real_bytes >= 64 ? 3 : 2) {}
  constexpr int columns() const { return width * vectors; }
};

/// Where a factor's neighbours in memory are: `distance` apart, among its summed or its free indices.
struct Neighbours {
  bool in_sums;
  int distance;
};

struct Blocking {
  static constexpr int max_side = 2048, max_depth = 512;
  static constexpr int padding =
      16;  ///< after each panel and table: at least a vector, and whole cache lines
  static constexpr int max_lines_ahead = 12288;

  int rows, columns, depth;  ///< of the packed blocks; whole register tiles
  std::int64_t task_rows, task_columns;
  Neighbours a, b;
  bool may_stream;  ///< the output is too large for the caches, and tiles write whole lines of it

  constexpr std::size_t packed_size(int side, int panel) const {
    return compute::round_up(std::size_t(side / panel) * (panel * depth + padding), padding);
  }
  constexpr std::size_t scratch_bytes(RegisterTile tile, std::size_t real_bytes) const {
    return (packed_size(rows, tile.rows) + packed_size(columns, tile.columns())) * real_bytes +
           8 * (4 * std::size_t(rows + columns + depth + 3 * padding) + max_lines_ahead);
  }
};

/// For CPUs: permutes the factors while packing them for a micro-kernel. A group is one task.
template <class T>
struct PackedProduct {
  Operands operands;
  Nest nest;
  Blocking blocking;
  void operator()(compute::Group task) const;
};

struct SharedTile {
  static constexpr int rows = 32, columns = 64, depth = 16;
  static constexpr int side = 4;  ///< of the square that one thread sums in registers
  static constexpr int threads = rows * columns / (side * side);

  static constexpr std::size_t scratch_bytes(std::size_t real_bytes) {
    return (rows + columns + threads) * sizeof(Offsets) +
           (rows * columns + depth * (rows + columns + 2)) * real_bytes;
  }
};

/// For GPUs: permutes the factors on their way into shared memory. A group is one tile of the output.
template <class T>
struct TiledProduct {
  Operands operands;
  Nest nest;
  bool reads_a_along_sums, reads_b_along_sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tensor

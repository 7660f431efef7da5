#pragma once

// With n columns in B, each element of A takes part in only n multiply-adds, so the speed is that of reading
// A. The tiles of strips.hpp therefore ask for A's next cache lines while they work.

#include "femto/tensor/kernels/nest.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::tensor {

struct ThinBlocking {
  static constexpr int line = 16;  ///< numbers that make whole vectors and cache lines of either precision

  bool along_rows;  ///< A's neighbours in memory are in its m rows, and not in its k sums
  int rows, depth;  ///< of a task, and of a block of A
  int lead;         ///< how many tiles ahead A is prefetched

  /// Of a copy's rows. An odd number of lines spreads them over the cache's sets.
  static constexpr int pitch(int count) { return static_cast<int>(pieces_of(count, line) | 1) * line; }
  constexpr std::size_t sums_size(int n) const { return std::size_t(pitch(rows)) * pitch(n); }
  constexpr std::size_t packed_size(int n) const { return std::size_t(depth) * pitch(n); }
  /// A tile of A has at most four lines for each term, and the list is padded to twice its length.
  constexpr std::size_t lines_size() const { return 8 * std::size_t(depth + line); }
  constexpr std::size_t scratch_bytes(int n, std::size_t real_bytes) const {
    return (sums_size(n) + packed_size(n)) * real_bytes + lines_size() * sizeof(std::int64_t);
  }
};

/// For CPUs: a real product whose B has few columns. Each element of A is used too seldom to pay for packing,
/// so A is read once, where it lies. A group is some of the rows of one member.
template <class T>
struct ThinProduct {
  Operands operands;
  MatrixProduct product;
  Nest members;  ///< has only the batch indices
  ThinBlocking blocking;
  void operator()(compute::Group task) const;
};

}  // namespace femto::tensor

#pragma once

// Contractions that reuse no element, and so are limited by memory rather than by arithmetic. `Loops` is the
// plain definition, and serves any nest.

#include "femto/tensor/kernels/nest.hpp"

namespace femto::tensor {

/// An item for each element of the output, whose axes are all in the nest's batch.
template <class T>
struct Loops {
  Operands operands;
  Nest nest;
  FEMTO_DEVICE void operator()(compute::Item element) const;
};

struct PermuteTile {
  int row_bits, column_bits;  ///< the logarithms of its sides
  bool reads_along_rows;

  constexpr std::size_t scratch_bytes() const {
    const std::size_t rows = std::size_t{1} << row_bits, columns = std::size_t{1} << column_bits;
    return (rows + columns) * sizeof(Offsets) + (reads_along_rows ? rows * (columns + 1) * 16 : 0);
  }
};

/// Permutations, sums and element-wise products, a tile for each group. The columns are the output's fastest
/// axes and the rows are the input's, so that reads and writes are both contiguous.
template <class T>
struct Permute {
  Operands operands;
  Nest nest;
  PermuteTile tile;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// Numbers in (-0.5, 0.5) that depend on the seed and their place alone.
template <class T>
struct FillUniform {
  void* values;
  std::uint64_t seed;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::tensor

#pragma once

// A matrix product that took such a batch member by member would use one number of each cache line. So the
// vectors run along the batch, and the blocking is that of packed_product.cpp with a vector in the place of
// each number.

#include "femto/tensor/kernels/nest.hpp"

namespace femto::tensor {

struct InterleavedBlocking {
  static constexpr int max_side = 36;
  static constexpr int side_unit = 12;  ///< whole register tiles of every instruction set

  int members;  ///< that one task takes: whole vectors
  int rows, columns, depth;

  constexpr std::size_t packed_size(int side) const {
    return compute::round_up(side, side_unit) * depth * members;
  }
  constexpr std::size_t scratch_bytes(std::size_t real_bytes) const {
    return (packed_size(rows) + packed_size(columns)) * real_bytes;
  }
};

/// For CPUs: real products whose batch index is the fastest in all three arrays, as in `ikb,kjb->ijb`. Each
/// lane works on one member. A group is a block of the output for some of the members.
template <class T>
struct InterleavedProduct {
  Operands operands;
  std::int64_t members;  ///< along that index; the nest has any other batch indices
  Nest nest;
  InterleavedBlocking blocking;
  void operator()(compute::Group task) const;
};

}  // namespace femto::tensor

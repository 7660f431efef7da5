#pragma once

// The matrix of four-particle elements, from a tabulated force.
//
// The particle-particle ladder, ½ Σ_cd <ab||cd> t_ij^cd, is the dearest term of CCSD, and its matrix the
// largest. Where a force is tabulated, each element <ab||cd> = <ab|v|cd> - <ab|v|dc> is two look-ups. A place
// in the table is the sum of a part from the bra and a part from the ket, so the matrix need not be stored.

#include "femto/tensor/kernels/nest.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::cc {

/// A pair's part of a place in the table, in its own order and exchanged.
struct KetPlaces {
  std::int32_t direct, exchanged;
};

/// Writes the matrix, with an item for each element.
struct MakeLadder {
  compute::Span<const double> values;
  compute::Span<const std::int32_t> bras;
  compute::Span<const KetPlaces> kets;
  compute::Span<double> matrix;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

/// Rows whose places follow one another, so that one vector reads their values.
struct BraRun {
  std::int32_t first_row, rows, first_place;
};

/// For CPUs: adds the matrix's product to C, with an item for each run. Writing the elements would cost more
/// than using them. The values are padded with a vector.
template <class T>
struct MultiplyLadder {
  compute::Span<const T> values;
  compute::Span<const BraRun> runs;
  compute::Span<const KetPlaces> kets;
  tensor::MatrixProduct product;
  tensor::Operands operands;
  void operator()(compute::Item item) const;
};

}  // namespace femto::cc

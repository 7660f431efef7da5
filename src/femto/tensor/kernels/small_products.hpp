#pragma once

// Products for which packing would cost as much as multiplying, such as the blocks of a block-sparse tensor.
// A CPU multiplies them where they lie (strips.hpp), and copies only a factor whose layout does not suit its
// vectors.

#include "femto/tensor/kernels/nest.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::tensor {

/// A product too small to pack. If its indices do not fold into strides, a table lists the offsets of its m
/// rows, n columns and k sums.
struct SmallProduct : MatrixProduct {
  std::int32_t table = -1;

  FEMTO_INLINE Offsets row(const Offsets* tables, std::int64_t i) const {
    return table < 0 ? Offsets{i * a_m, 0, i * c_m} : tables[table + i];
  }
  FEMTO_INLINE Offsets column(const Offsets* tables, std::int64_t j) const {
    return table < 0 ? Offsets{0, j * b_n, j * c_n} : tables[table + j + m];
  }
  FEMTO_INLINE Offsets sum(const Offsets* tables, std::int64_t l) const {
    return table < 0 ? Offsets{l * a_k, l * b_k, 0} : tables[table + l + m + n];
  }
};

/// For CPUs: an item for each product.
template <class T>
struct SmallBatch {
  Operands operands;
  compute::Span<const SmallProduct> products;
  const Offsets* tables;
  void operator()(compute::Item item) const;
};

/// For CPUs: one product, repeated along an axis.
template <class T>
struct Small {
  Operands operands;
  SmallProduct product;
  Axis repeats;
  void operator()(compute::Item item) const;
};

/// For GPUs: a group for each product, and a thread for each element of its output.
template <class T>
struct GroupBatch {
  static constexpr int side = 16;
  static constexpr std::size_t scratch_bytes = 3 * side * side * sizeof(Complex<T>);

  Operands operands;
  compute::Span<const SmallProduct> products;
  const Offsets* tables;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tensor

#pragma once

// The one form that every request is reduced to: c(batch, m, n) = sum over k of a(batch, m, k) b(batch, k,
// n).

#include <optional>

#include "femto/tensor/expression.hpp"
#include "femto/tensor/kernels/nest.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::tensor {

using Axes = std::vector<Axis>;
using Stride = std::int64_t Axis::*;

/// An operand of a step.
struct Indexed {
  const Indices& indices;
  const Layout& layout;
};

struct Problem {
  Type type;
  bool has_b;
  Axes batch, m, n, k;  ///< with strides in elements; a diagonal is one axis, and an extent of 1 is none

  static Problem of(Type type, Indexed a, std::optional<Indexed> b, Indexed c);
  static Problem of(Type type, const MatrixProduct& product);
  /// c = a, or with `sums` their sum; `outputs` need no strides for b.
  static Problem copy(Type type, Axes outputs, Axes sums = {}) {
    return {type, false, {}, std::move(outputs), {}, std::move(sums)};
  }

  Axes outputs() const;
  double terms() const;
  double flops() const;
  double bytes() const;
  /// The same product with the factors exchanged.
  Problem swapped() const;
  /// Its m, n and k as single strides, if they fold into such and are small enough.
  std::optional<MatrixProduct> as_matrices() const;
};

std::int64_t size_of(const Axes& axes);
/// By the size of one array's strides, the smallest first, and zero last.
Axes sorted(Axes axes, Stride stride);
/// Joins neighbours that step through every array as one axis would.
Axes folded(const Axes& axes);
/// The size of the smallest stride that is not zero, or a huge number.
std::int64_t least_stride(const Axes& axes, Stride stride);
/// From strides in elements to strides in real numbers.
Axes in_reals(Axes axes, Type type);

Nest make_nest(const Axes& batch, const Axes& rows, const Axes& columns, const Axes& sums);

}  // namespace femto::tensor

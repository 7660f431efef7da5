#pragma once

// A contraction as kernels see it: a nest of loops over three arrays.
//
// Every contraction of two tensors is a batch of matrix products, C[batch, rows, columns] = Σ A[batch, rows,
// sums] B[batch, sums, columns], in which each index stands for a group of axes. An element's offset is the
// sum of a part from each group. So kernels can read any layout through small tables of offsets, and need no
// transposed copy.

#include <cstdint>

#include "femto/compute/view.hpp"

namespace femto::tensor {

/// One loop, with its stride in each array; 0 where an array lacks the index.
struct Axis {
  std::int64_t extent, a, b, c;
};

struct Offsets {
  std::int64_t a = 0, b = 0, c = 0;
};

FEMTO_INLINE constexpr std::int64_t lesser(std::int64_t x, std::int64_t y) { return x < y ? x : y; }
FEMTO_INLINE constexpr std::int64_t pieces_of(std::int64_t count, std::int64_t step) {
  return (count + step - 1) / step;
}

/// Four groups of axes, each counted through as one index with its first axis fastest. No group is empty, and
/// strides count real numbers, so that a complex element takes two.
struct Nest {
  enum Part { batch, rows, columns, sums };
  static constexpr int max_axes = 44;

  Axis axes[max_axes];
  std::int64_t size[4];
  int first[5];

  FEMTO_INLINE const Axis& fastest(Part part) const { return axes[first[part]]; }

  FEMTO_INLINE Offsets locate(Part part, std::int64_t index) const {
    Offsets at;
    for (int i = first[part]; index > 0; ++i) {
      const std::int64_t rest = index < axes[i].extent ? 0 : index / axes[i].extent;
      const std::int64_t step = index - rest * axes[i].extent;
      at = {at.a + step * axes[i].a, at.b + step * axes[i].b, at.c + step * axes[i].c};
      index = rest;
    }
    return at;
  }
};

template <class T>
struct Complex {
  T re = 0, im = 0;

  FEMTO_INLINE friend Complex operator+(Complex x, Complex y) { return {x.re + y.re, x.im + y.im}; }
  FEMTO_INLINE friend Complex operator*(Complex x, Complex y) {
    return {x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
  }
  FEMTO_INLINE bool is_zero() const { return re == 0 && im == 0; }
};

/// c = alpha a b + beta c. Without `b` it is c = alpha a + beta c.
struct Operands {
  const void* a;
  const void* b;
  void* c;
  Complex<double> alpha, beta;
  bool is_complex;

  /// Writes one element, and reads it only if beta is not zero.
  template <class T>
  FEMTO_INLINE void update(std::int64_t offset, Complex<double> sum) const {
    T* const to = static_cast<T*>(c) + offset;
    if (is_complex) {
      Complex<double> value = alpha.re == 1 && alpha.im == 0 ? sum : alpha * sum;
      if (!beta.is_zero()) value = value + beta * Complex<double>{to[0], to[1]};
      to[0] = static_cast<T>(value.re);
      to[1] = static_cast<T>(value.im);
    } else {
      *to = static_cast<T>(beta.re == 0 ? alpha.re * sum.re : alpha.re * sum.re + beta.re * *to);
    }
  }
};

}  // namespace femto::tensor

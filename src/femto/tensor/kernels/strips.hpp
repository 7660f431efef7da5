#pragma once

// The micro-kernel for matrices that are multiplied where they lie.

#include <algorithm>
#include <array>
#include <utility>

#include "femto/compute/vectors.hpp"
#include "femto/tensor/kernels/products.hpp"
#include "femto/tensor/kernels/unrolled.hpp"

namespace femto::tensor {

/// C = alpha A B + beta C, tile by tile in registers. A is read number by number, so it may have any strides.
/// B and C have contiguous rows.
template <class T>
struct Strips {
  using Vectors = compute::Vectors<T>;
  using Lanes = compute::Lanes<T>;
  static constexpr RegisterTile shape{Vectors::width, sizeof(T)};
  static constexpr int width = shape.width, height = shape.rows, columns = shape.columns();

  /// The cache lines that tiles ask for as they work: `burst` of them before every `steps` terms of the sum.
  /// The list is padded for a whole last burst.
  struct Ahead {
    static constexpr int steps = 4;
    const T* origin = nullptr;
    const std::int64_t *next = nullptr, *end = nullptr;
    int burst = 0;

    /// Returns how many of the terms that are left come before the next burst.
    int ask(int left_to_sum) {
      FEMTO_UNROLL(1)
      for (int i = 0; i < burst; ++i) Vectors::prefetch_for_later(origin + next[i]);
      next += burst;
      return left_to_sum < steps ? left_to_sum : steps;
    }
  };

  std::int64_t a_m, a_k, b_k, c_m;
  int depth;
  T alpha, beta;
  Ahead ahead = {};

  /// One tile, of up to `height` rows and `columns` columns.
  void multiply_tile(const T* a, const T* b, T* c, int m, int n) {
    static constexpr auto tiles = []<int... i>(std::integer_sequence<int, i...>) {
      return std::array{&tile<i / shape.vectors + 1, i % shape.vectors + 1>...};
    }(std::make_integer_sequence<int, shape.vectors * height>{});
    const int whole_vectors = (n - 1) / width;
    tiles[shape.vectors * (m - 1) + whole_vectors](*this, a, b, c, n - whole_vectors * width);
  }

  void multiply(const T* a, const T* b, T* c, int m, int n) {
    for (int left = 0; left < n;) {
      const int across = strip_width(n - left);
      for (int top = 0; top < m; top += height)
        multiply_tile(a + top * a_m, b + left, c + top * c_m + left, std::min(m - top, +height), across);
      left += across;
    }
  }

  /// The next strip of the columns that are left. A strip of one vector needs a load for each multiply-add,
  /// so four vectors go as two and two.
  static int strip_width(int rest) {
    if (rest <= columns) return rest;
    return shape.vectors > 2 && rest <= columns + width ? columns - width : columns;
  }

 private:
  // The last vector has `tail` lanes.
  template <int rows, int vectors>
  __attribute__((flatten)) static void tile(Strips& s, const T* a, const T* b, T* c, int tail) {
    Lanes sums[rows][vectors];
    unrolled<rows, vectors>([&](int i, int v) { sums[i][v] = T(0); });
    const auto load = [tail](const T* from, int v) {
      return v + 1 < vectors ? Vectors::load(from + v * width) : Vectors::load_first(from + v * width, tail);
    };
    const std::int64_t a_m = s.a_m, a_k = s.a_k, b_k = s.b_k;
    for (int left_to_sum = s.depth; left_to_sum > 0;) {
      int steps = s.ahead.next < s.ahead.end ? s.ahead.ask(left_to_sum) : left_to_sum;
      left_to_sum -= steps;
      FEMTO_UNROLL(1)
      for (; steps > 0; --steps, a += a_k, b += b_k) {
        Lanes factors[vectors];
        unrolled<1, vectors>([&](int, int v) { factors[v] = load(b, v); });
        unrolled<rows, vectors>(
            [&](int i, int v) { sums[i][v] = fma(Lanes(a[i * a_m]), factors[v], sums[i][v]); });
      }
    }

    const std::int64_t c_m = s.c_m;
    const Lanes alpha(s.alpha), beta(s.beta);
    if (s.alpha != 1) unrolled<rows, vectors>([&](int i, int v) { sums[i][v] *= alpha; });
    if (s.beta != 0)
      unrolled<rows, vectors>([&](int i, int v) { sums[i][v] += beta * load(c + i * c_m, v); });
    unrolled<rows, vectors>([&](int i, int v) {
      T* const to = c + i * c_m + v * width;
      v + 1 < vectors ? Vectors::store(sums[i][v], to) : Vectors::store_first(sums[i][v], to, tail);
    });
  }
};

/// Reads a matrix of any strides in vectors along its rows: `use(row, column, count, values)` gets the
/// `count` elements that start there.
template <class T, class Use>
void read_rows(const T* from, std::int64_t row_stride, std::int64_t column_stride, int rows, int columns,
               Use use) {
  using Vectors = compute::Vectors<T>;
  constexpr int width = Vectors::width;
  if (column_stride == 1) {
    for (int row = 0; row < rows; ++row) {
      for (int left = 0; left < columns; left += width) {
        const int count = std::min(columns - left, +width);
        use(row, left, count, Vectors::load_first(from + row * row_stride + left, count));
      }
    }
    return;
  }
  for (int left = 0; left < columns; left += width) {
    const int count = std::min(columns - left, +width);
    const T* starts[width];
    for (int lane = 0; lane < width; ++lane)
      starts[lane] = from + (left + std::min(lane, count - 1)) * column_stride;
    for (int top = 0; row_stride == 1 && top < rows; top += width) {
      const int height = std::min(rows - top, +width);
      compute::Lanes<T> square[width];
      unrolled<width, 1>(
          [&](int lane, int) { square[lane] = Vectors::load_first(starts[lane] + top, height); });
      Vectors::transpose(square);
      unrolled<width, 1>([&](int i, int) {
        if (i < height) use(top + i, left, count, square[i]);
      });
    }
    for (int row = 0; row_stride != 1 && row < rows; ++row) {
      T gathered[width];
      for (int lane = 0; lane < width; ++lane) gathered[lane] = starts[lane][row * row_stride];
      use(row, left, count, Vectors::load(gathered));
    }
  }
}

/// Copies such a matrix into rows that are `pitch` apart, and have room for whole vectors.
template <class T>
__attribute__((noinline)) void copy_rows(const T* from, std::int64_t row_stride, std::int64_t column_stride,
                                         int rows, int columns, T* to, int pitch) {
  read_rows(from, row_stride, column_stride, rows, columns,
            [to, pitch](int row, int column, int, compute::Lanes<T> values) {
              compute::Vectors<T>::store(values, to + row * pitch + column);
            });
}

}  // namespace femto::tensor

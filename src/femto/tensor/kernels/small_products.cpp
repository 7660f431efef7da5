#include "femto/tensor/kernels/small_products.hpp"

#include <algorithm>

#include "femto/tensor/kernels/strips.hpp"

namespace femto::tensor {
namespace {

// Any strides, tables and complex numbers, through copies on the stack. Complex products are expanded as
// products.hpp describes.
template <class T>
__attribute__((noinline)) void multiply_staged(const Operands& operands, const SmallProduct& p,
                                               const Offsets* tables) {
  constexpr int side = 48;
  const int reals = operands.is_complex ? 2 : 1, step = side / reals;
  const T* const a = static_cast<const T*>(operands.a) + reals * p.a;
  const T* const b = static_cast<const T*>(operands.b) + reals * p.b;
  T staged_a[side][side], staged_b[side][side], staged_c[side][side];
  Offsets row_at[side], column_at[side];
  for (int top = 0; top < p.m; top += side) {
    const int rows = std::min(p.m - top, +side);
    for (int i = 0; i < rows; ++i) row_at[i] = p.row(tables, top + i);
    for (int left = 0; left < p.n; left += step) {
      const int columns = std::min(p.n - left, step);
      for (int j = 0; j < columns; ++j) column_at[j] = p.column(tables, left + j);
      for (int start = 0; start == 0 || start < p.k; start += step) {
        const int depth = std::min(p.k - start, step);
        for (int l = 0; l < depth; ++l) {
          const Offsets at = p.sum(tables, start + l);
          for (int part = 0; part < reals; ++part) {
            for (int i = 0; i < rows; ++i)
              staged_a[i][reals * l + part] = a[reals * (row_at[i].a + at.a) + part];
          }
          for (int j = 0; j < columns; ++j) {
            const T* const from = b + reals * (column_at[j].b + at.b);
            staged_b[reals * l][reals * j] = from[0];
            if (!operands.is_complex) continue;
            staged_b[2 * l][2 * j + 1] = from[1];
            staged_b[2 * l + 1][2 * j] = -from[1];
            staged_b[2 * l + 1][2 * j + 1] = from[0];
          }
        }
        Strips<T>{side, 1, side, side, reals * depth, 1, start == 0 ? T(0) : T(1)}.multiply(
            reinterpret_cast<T*>(staged_a), reinterpret_cast<T*>(staged_b), reinterpret_cast<T*>(staged_c),
            rows, reals * columns);
      }
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) {
          const T* const sum = &staged_c[i][reals * j];
          operands.update<T>(reals * (p.c + row_at[i].c + column_at[j].c), {sum[0], sum[reals - 1]});
        }
      }
    }
  }
}

// Only B is copied, since its rows are not contiguous.
template <class T>
__attribute__((noinline)) void multiply_turned(Strips<T> strips, const T* a, const T* b, std::int64_t b_n,
                                               T* c, int m, int n) {
  constexpr int most_depth = 64, pitch = Strips<T>::columns;
  alignas(64) T rows_of_b[most_depth * pitch];
  const std::int64_t b_k = std::exchange(strips.b_k, pitch);
  for (int start = 0, k = strips.depth; start == 0 || start < k; start += most_depth, strips.beta = 1) {
    strips.depth = std::min(k - start, +most_depth);
    for (int left = 0; left < n;) {
      const int columns = Strips<T>::strip_width(n - left);
      copy_rows(b + start * b_k + left * b_n, b_k, b_n, strips.depth, columns, rows_of_b, pitch);
      strips.multiply(a + start * strips.a_k, rows_of_b, c + left, m, columns);
      left += columns;
    }
  }
}

template <class T>
void multiply_small(const Operands& operands, const SmallProduct& p, const Offsets* tables) {
  if (operands.is_complex || p.table >= 0 || (p.c_n != 1 && p.c_m != 1))
    return multiply_staged<T>(operands, p, tables);
  const T* const a = static_cast<const T*>(operands.a) + p.a;
  const T* const b = static_cast<const T*>(operands.b) + p.b;
  T* const c = static_cast<T*>(operands.c) + p.c;
  const auto alpha = static_cast<T>(operands.alpha.re), beta = static_cast<T>(operands.beta.re);
  if (p.c_n == 1 && (p.b_n == 1 || p.c_m != 1)) {
    Strips<T> strips{p.a_m, p.a_k, p.b_k, p.c_m, p.k, alpha, beta};
    p.b_n == 1 ? strips.multiply(a, b, c, p.m, p.n) : multiply_turned(strips, a, b, p.b_n, c, p.m, p.n);
  } else {
    Strips<T> strips{p.b_n, p.b_k, p.a_k, p.c_n, p.k, alpha, beta};
    p.a_m == 1 ? strips.multiply(b, a, c, p.n, p.m) : multiply_turned(strips, b, a, p.a_m, c, p.n, p.m);
  }
}

// Tiles cross a matrix in several rows at once, which the hardware's prefetcher follows badly.
template <class T>
void ask_for_matrix(const T* first, std::int64_t rows, std::int64_t row_stride, std::int64_t columns,
                    std::int64_t column_stride) {
  constexpr std::int64_t least = 512, most = 128 * 128, line = 64 / sizeof(T);  // by measurement
  if (rows * columns < least || rows * columns > most) return;
  if (row_stride == 1 ? column_stride != rows : column_stride != 1 || row_stride != columns) return;
  for (std::int64_t i = 0; i < rows * columns; i += line) compute::Vectors<T>::prefetch_for_later(first + i);
}

}  // namespace

template <class T>
void SmallBatch<T>::operator()(compute::Item item) const {
  // A fixed number of lines, about a 10 x 10 matrix's, spares the branches that would be mispredicted. Such
  // small inputs are left to the hardware, which is quicker at them.
  constexpr int products_ahead = 4, lines = 12, line = 64 / sizeof(T);
  const SmallProduct& later = products[std::min(item.index + products_ahead, products.size() - 1)];
  const T* const output = static_cast<const T*>(operands.c) + (operands.is_complex ? 2 : 1) * later.c;
  for (int i = 0; i < lines * line; i += line) compute::Vectors<T>::prefetch(output + i);
  const SmallProduct& now = products[item.index];
  if (!operands.is_complex && now.table < 0) {
    ask_for_matrix(static_cast<const T*>(operands.a) + now.a, now.m, now.a_m, now.k, now.a_k);
    ask_for_matrix(static_cast<const T*>(operands.b) + now.b, now.k, now.b_k, now.n, now.b_n);
  }
  multiply_small<T>(operands, now, tables);
}
FEMTO_CPU_KERNEL(SmallBatch<float>);
FEMTO_CPU_KERNEL(SmallBatch<double>);

template <class T>
void Small<T>::operator()(compute::Item item) const {
  if (item.index == 0) return multiply_small<T>(operands, product, nullptr);
  const auto turn = static_cast<std::int64_t>(item.index);
  SmallProduct moved = product;
  moved.a = turn * repeats.a;
  moved.b = turn * repeats.b;
  moved.c = turn * repeats.c;
  multiply_small<T>(operands, moved, nullptr);
}
FEMTO_CPU_KERNEL(Small<float>);
FEMTO_CPU_KERNEL(Small<double>);

template <class T>
FEMTO_DEVICE void GroupBatch<T>::operator()(compute::Group group) const {
  const SmallProduct p = products[group.index()];
  const int reals = operands.is_complex ? 2 : 1;
  const auto read = [&](const void* array, std::int64_t offset) {
    const T* const from = static_cast<const T*>(array) + reals * offset;
    return Complex<T>{from[0], reals == 2 ? from[1] : T(0)};
  };
  const auto tile_a = group.scratch<Complex<T>>(side * side), tile_b = group.scratch<Complex<T>>(side * side);
  const auto sums = group.scratch<Complex<T>>(side * side);
  for (int top = 0; top < p.m; top += side) {
    for (int left = 0; left < p.n; left += side) {
      const auto rows = static_cast<int>(lesser(side, p.m - top));
      const auto columns = static_cast<int>(lesser(side, p.n - left));
      for (int start = 0; start == 0 || start < p.k; start += side) {
        const auto depth = static_cast<int>(lesser(side, p.k - start));
        group.for_each(depth * (rows + columns), [&](int i) {
          if (const int j = i - depth * rows; j < 0) {
            tile_a[i] =
                read(operands.a, p.a + p.row(tables, top + i / depth).a + p.sum(tables, start + i % depth).a);
          } else {
            tile_b[j] = read(operands.b, p.b + p.sum(tables, start + j / columns).b +
                                             p.column(tables, left + j % columns).b);
          }
        });
        group.for_each(rows * columns, [&](int i) {
          const int row = i / columns, column = i % columns;
          Complex<T> sum = start == 0 ? Complex<T>{} : sums[i];
          for (int l = 0; l < depth; ++l) {
            const Complex<T> x = tile_a[row * depth + l], y = tile_b[l * columns + column];
            sum = reals == 2 ? sum + x * y : Complex<T>{sum.re + x.re * y.re, 0};
          }
          sums[i] = sum;
          if (start + side < p.k) return;
          operands.update<T>(reals * (p.c + p.row(tables, top + row).c + p.column(tables, left + column).c),
                             {sum.re, sum.im});
        });
      }
    }
  }
}
FEMTO_GPU_KERNEL(GroupBatch<float>);
FEMTO_GPU_KERNEL(GroupBatch<double>);

}  // namespace femto::tensor

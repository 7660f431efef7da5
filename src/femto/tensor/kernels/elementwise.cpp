#include "femto/tensor/kernels/elementwise.hpp"

#include "femto/compute/kernel.hpp"
#include "femto/core/random.hpp"

namespace femto::tensor {
namespace {

template <class T>
FEMTO_INLINE Complex<double> term_at(const Operands& operands, std::int64_t in_a, std::int64_t in_b) {
  const T* const a = static_cast<const T*>(operands.a) + in_a;
  if (operands.b == nullptr) return {a[0], operands.is_complex ? a[1] : T(0)};
  const T* const b = static_cast<const T*>(operands.b) + in_b;
  if (!operands.is_complex) return {double{a[0]} * b[0], 0};
  return Complex<double>{a[0], a[1]} * Complex<double>{b[0], b[1]};
}

template <class T>
FEMTO_DEVICE Complex<double> sum_terms(const Operands& operands, const Nest& nest, std::int64_t in_a,
                                       std::int64_t in_b) {
  const Axis& run = nest.fastest(Nest::sums);
  Complex<double> sum;
  for (std::int64_t start = 0; start < nest.size[Nest::sums]; start += run.extent) {
    const Offsets at = nest.locate(Nest::sums, start);
    for (std::int64_t i = 0; i < run.extent; ++i)
      sum = sum + term_at<T>(operands, in_a + at.a + i * run.a, in_b + at.b + i * run.b);
  }
  return sum;
}

}  // namespace

template <class T>
FEMTO_DEVICE void Loops<T>::operator()(compute::Item element) const {
  const Offsets at = nest.locate(Nest::batch, static_cast<std::int64_t>(element.index));
  operands.update<T>(at.c, sum_terms<T>(operands, nest, at.a, at.b));
}
FEMTO_KERNEL(Loops<float>);
FEMTO_KERNEL(Loops<double>);

template <class T>
FEMTO_DEVICE void Permute<T>::operator()(compute::Group group) const {
  const int row_bits = tile.row_bits, column_bits = tile.column_bits;
  const std::int64_t height = 1 << row_bits, width = 1 << column_bits;
  const std::int64_t across = pieces_of(nest.size[Nest::columns], width);
  const auto index = static_cast<std::int64_t>(group.index());
  const std::int64_t top = index / across * height, left = index % across * width;
  const std::int64_t rows = lesser(height, nest.size[Nest::rows] - top);
  const std::int64_t columns = lesser(width, nest.size[Nest::columns] - left);

  const auto row_at = group.scratch<Offsets>(height), column_at = group.scratch<Offsets>(width);
  group.for_each(rows + columns, [&](std::int64_t i) {
    if (i < rows) {
      row_at[i] = nest.locate(Nest::rows, top + i);
    } else {
      column_at[i - rows] = nest.locate(Nest::columns, left + i - rows);
    }
  });
  const Operands arrays = operands;
  const bool has_one_term = nest.size[Nest::sums] == 1;
  const auto value = [&](std::int64_t row, std::int64_t column) {
    const std::int64_t in_a = row_at[row].a + column_at[column].a, in_b = row_at[row].b + column_at[column].b;
    return has_one_term ? term_at<T>(arrays, in_a, in_b) : sum_terms<T>(operands, nest, in_a, in_b);
  };
  const auto write = [&](auto source) {
    group.for_each(rows * width, [&](std::int64_t i) {
      const std::int64_t row = i >> column_bits, column = i & (width - 1);
      if (column < columns) arrays.update<T>(row_at[row].c + column_at[column].c, source(row, column));
    });
  };
  if (!tile.reads_along_rows) return write(value);

  // The spare column spreads a column's values over the banks of a GPU's shared memory.
  const auto turned = group.scratch<Complex<double>>(height * (width + 1));
  group.for_each(height * columns, [&](std::int64_t i) {
    const std::int64_t row = i & (height - 1), column = i >> row_bits;
    if (row < rows) turned[row * (width + 1) + column] = value(row, column);
  });
  write([&](std::int64_t row, std::int64_t column) { return turned[row * (width + 1) + column]; });
}
FEMTO_KERNEL(Permute<float>);
FEMTO_KERNEL(Permute<double>);

template <class T>
FEMTO_DEVICE void FillUniform<T>::operator()(compute::Item item) const {
  static_cast<T*>(values)[item.index] =
      static_cast<T>(RandomStream{seed}.uniform_pair(item.index, 0).first - 0.5);
}
FEMTO_KERNEL(FillUniform<float>);
FEMTO_KERNEL(FillUniform<double>);

}  // namespace femto::tensor

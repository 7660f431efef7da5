#include "femto/cc/kernels/ladder.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "femto/compute/vectors.hpp"
#include "femto/tensor/kernels/unrolled.hpp"

namespace femto::cc {
namespace {

template <class T, int columns>
__attribute__((flatten)) void multiply_run(const MultiplyLadder<T>& ladder, BraRun run, int first_column) {
  using Vectors = compute::Vectors<T>;
  using Lanes = compute::Lanes<T>;
  const tensor::MatrixProduct p = ladder.product;
  const T* const values = &ladder.values[run.first_place];
  const T* b = static_cast<const T*>(ladder.operands.b) + p.b + std::int64_t{first_column} * p.b_n;
  Lanes sums[columns];
  tensor::unrolled<1, columns>([&](int, int j) { sums[j] = T(0); });
  for (const KetPlaces ket : ladder.kets) {
    const Lanes elements = Vectors::load(values + ket.direct) - Vectors::load(values + ket.exchanged);
    tensor::unrolled<1, columns>([&](int, int j) { sums[j] = fma(elements, Lanes(b[j * p.b_n]), sums[j]); });
    b += p.b_k;
  }
  T turned[columns][Vectors::width];
  tensor::unrolled<1, columns>([&](int, int j) { Vectors::store(sums[j], turned[j]); });
  for (int i = 0; i < std::min<int>(run.rows, Vectors::width); ++i) {
    T* const row =
        static_cast<T*>(ladder.operands.c) + p.c + std::int64_t{run.first_row + i} * p.c_m + first_column;
    for (int j = 0; j < columns; ++j) row[j] += ladder.operands.alpha.re * turned[j][i];
  }
}

}  // namespace

FEMTO_DEVICE void MakeLadder::operator()(compute::Item item) const {
  const auto element = static_cast<std::uint32_t>(item.index),
             columns = static_cast<std::uint32_t>(kets.size());
  const std::int32_t bra = bras[element / columns];
  const KetPlaces ket = kets[element % columns];
  matrix[element] = values[bra + ket.direct] - values[bra + ket.exchanged];
}
FEMTO_KERNEL(MakeLadder);

template <class T>
void MultiplyLadder<T>::operator()(compute::Item item) const {
  constexpr int widest = 12;  // sums that stay in registers
  static constexpr auto by_columns = []<int... i>(std::integer_sequence<int, i...>) {
    return std::array{&multiply_run<T, i + 1>...};
  }(std::make_integer_sequence<int, widest>{});
  const auto each = static_cast<int>(tensor::pieces_of(product.n, tensor::pieces_of(product.n, widest)));
  for (int first = 0; first < product.n; first += each)
    by_columns[std::min(each, product.n - first) - 1](*this, runs[item.index], first);
}
FEMTO_CPU_KERNEL(MultiplyLadder<double>);

}  // namespace femto::cc

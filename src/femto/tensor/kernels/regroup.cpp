#include "femto/tensor/kernels/regroup.hpp"

#include "femto/compute/vectors.hpp"

namespace femto::tensor {

template <class T>
FEMTO_DEVICE void GatherPatches<T>::operator()(compute::Group group) const {
  const Patch patch = patches[group.index()];
  const int reals = operands.is_complex ? 2 : 1;
  group.for_each(patch.rows * patch.columns, [&](std::uint32_t i) {
    const std::uint32_t row = i / patch.columns, column = i % patch.columns;
    const TupleShare down = row_shares[patch.first_row + row],
                     across = column_shares[patch.first_column + column];
    const TuplePlace place = row_places[down.row + across.row];
    const ChannelStart start = starts[place.channel];
    const T* const from =
        static_cast<const T*>(operands.a) + reals * (start.offset + place.position * start.row_stride +
                                                     column_places[down.column + across.column].position);
    operands.update<T>(reals * (patch.offset + row * patch.row_stride + column), {from[0], from[reals - 1]});
  });
}
FEMTO_KERNEL(GatherPatches<float>);
FEMTO_KERNEL(GatherPatches<double>);

template <class T, bool prefetches>
FEMTO_DEVICE void GatherListed<T, prefetches>::operator()(compute::Group group) const {
  const std::size_t start = group.index() * chunk, size = lesser(chunk, count - start);
  const T* const from = static_cast<const T*>(operands.a);
  const std::uint32_t* const own = list == nullptr ? nullptr : list + start * terms;
  // The signs follow no pattern, so they are factors and not branches.
  const T signs[2] = {1, -1};
  const auto listed = [&signs, from, own](std::size_t at, std::size_t reals, int part) {
    if constexpr (prefetches) {
      if (own[at + ahead] != no_element) compute::Vectors<T>::prefetch(from + reals * (own[at + ahead] >> 1));
    }
    return own[at] == no_element ? T(0) : from[reals * (own[at] >> 1) + part] * signs[own[at] & 1];
  };
  if (operands.is_complex) {
    group.for_each(size, [&](std::size_t i) {
      Complex<double> sum;
      if (own == nullptr) sum = {from[2 * (start + i)], from[2 * (start + i) + 1]};
      for (int term = 0; own != nullptr && term < terms; ++term)
        sum = sum + Complex<double>{listed(i * terms + term, 2, 0), listed(i * terms + term, 2, 1)};
      operands.update<T>(2 * (targets == nullptr ? start + i : targets[start + i]), sum);
    });
    return;
  }

  T* const to = static_cast<T*>(operands.c) + start;
  const auto alpha = static_cast<T>(operands.alpha.re), beta = static_cast<T>(operands.beta.re);
  const auto write = [&](auto value) {
    if (beta == 0) return group.for_each(size, [=](std::size_t i) { to[i] = alpha * value(i); });
    group.for_each(size, [=](std::size_t i) { to[i] = alpha * value(i) + beta * to[i]; });
  };
  if (own == nullptr) return write([=](std::size_t i) { return from[start + i]; });
  if (terms == 1) return write([=](std::size_t i) { return listed(i, 1, 0); });
  const auto sum_of = [=, each = terms](std::size_t i) {
    T sum = 0;
    for (int term = 0; term < each; term += 2)
      sum += listed(i * each + term, 1, 0) + listed(i * each + term + 1, 1, 0);
    return sum;
  };
  if (targets == nullptr) return write(sum_of);
  group.for_each(size, [=, whole = static_cast<T*>(operands.c), places = targets + start](std::size_t i) {
    T& target = whole[places[i]];
    target = beta == 0 ? alpha * sum_of(i) : alpha * sum_of(i) + beta * target;
  });
}
FEMTO_CPU_KERNEL(GatherOnCpu<float>);
FEMTO_CPU_KERNEL(GatherOnCpu<double>);
FEMTO_GPU_KERNEL(GatherOnGpu<float>);
FEMTO_GPU_KERNEL(GatherOnGpu<double>);

template <class T>
FEMTO_DEVICE void ScatterListed<T>::operator()(compute::Item item) const {
  const std::int64_t reals = operands.is_complex ? 2 : 1;
  const T* const from = static_cast<const T*>(operands.a) + reals * item.index;
  if (offsets[item.index] != no_element)
    operands.update<T>(reals * offsets[item.index], {from[0], from[reals - 1]});
}
FEMTO_KERNEL(ScatterListed<float>);
FEMTO_KERNEL(ScatterListed<double>);

}  // namespace femto::tensor

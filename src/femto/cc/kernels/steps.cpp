#include "femto/cc/kernels/steps.hpp"

#include <cmath>

#include "femto/cc/kernels/group_sum.hpp"

namespace femto::cc {

template <class T>
FEMTO_DEVICE void Divide<T>::operator()(compute::Item item) const {
  const double above = numerators[item.index], below = denominators[item.index];
  quotients[item.index] = static_cast<T>(above / (above == 0 ? 1 : below));
}
FEMTO_KERNEL(Divide<float>);
FEMTO_KERNEL(Divide<double>);

FEMTO_DEVICE void Multiply::operator()(compute::Item item) const {
  products[item.index] = first[item.index] * second[item.index];
}
FEMTO_KERNEL(Multiply);

FEMTO_DEVICE void Overlaps::operator()(compute::Group group) const {
  const Chunk chunk = chunks[group.index()];
  const compute::Span<double> sums = group.scratch<double>(lanes);
  const float* const last = list.vectors[list.count - 1] + chunk.start;
  for (int k = 0; k < list.count; ++k) {
    const float* const other = list.vectors[k] + chunk.start;
    group_sum(group, sums, chunk.size, shares[group.index() * list.count + k],
              [=](std::size_t i) { return static_cast<double>(last[i]) * other[i]; });
  }
}
FEMTO_KERNEL(Overlaps);

FEMTO_DEVICE void SumProducts::operator()(compute::Group group) const {
  const Chunk chunk = chunks[group.index()];
  group_sum(group, group.scratch<double>(lanes), chunk.size, sums[group.index()],
            [&](std::size_t i) { return first[chunk.start + i] * second[chunk.start + i]; });
}
FEMTO_KERNEL(SumProducts);

FEMTO_DEVICE void Precondition::operator()(compute::Item item) const {
  const double gap = std::fabs(diagonal[item.index] - eigenvalue);
  residual[item.index] /= gap < least_gap ? least_gap : gap;
}
FEMTO_KERNEL(Precondition);

FEMTO_DEVICE void Advance::operator()(compute::Group group) const {
  const Chunk chunk = chunks[group.index()];
  const compute::Span<double> sums = group.scratch<double>(Chunk::longest);
  group.for_each(chunk.size, [&](std::size_t i) { sums[i] = 0; });
  for (int k = 0; k < list.count; ++k) {
    const float* const vector = list.vectors[k] + chunk.start;
    const double weight = weights[k];
    group.for_each(chunk.size, [=](std::size_t i) { sums[i] += weight * vector[i]; });
  }
  group.for_each(chunk.size, [&](std::size_t i) {
    const auto rounded = static_cast<float>(sums[i]);
    move[chunk.start + i] = rounded;
    amplitudes[chunk.start + i] += rounded;
  });
}
FEMTO_KERNEL(Advance);

}  // namespace femto::cc

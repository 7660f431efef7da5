#pragma once

// Sums over a group in a fixed tree, so that an energy has the same bits for any number of threads.

#include "femto/compute/kernel.hpp"

namespace femto::cc {

/// Writes the sum of the `lanes`, which are scratch memory, to `result`. Their number is a power of two.
FEMTO_INLINE void sum_lanes(compute::Group& group, compute::Span<double> lanes, double& result) {
  double* const sums = lanes.address();
  for (std::size_t half = lanes.size() / 2; half > 0; half /= 2)
    group.for_each(half, [&](std::size_t i) { sums[i] += sums[i + half]; });
  group.once([&] { result = sums[0]; });
}

/// The same for the sum of `term(i)` over [0, count), in an order that depends on nothing else.
template <class Term>
FEMTO_INLINE void group_sum(compute::Group& group, compute::Span<double> lanes, std::size_t count,
                            double& result, Term term) {
  double* const sums = lanes.address();
  const std::size_t width = lanes.size();
  group.for_each(width, [&](std::size_t i) { sums[i] = 0; });
  for (std::size_t start = 0; start < count; start += width)
    group.for_each(count - start < width ? count - start : width,
                   [&](std::size_t i) { sums[i] += term(start + i); });
  sum_lanes(group, lanes, result);
}

}  // namespace femto::cc

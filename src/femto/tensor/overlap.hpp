#pragma once

#include "femto/tensor/tensor.hpp"

namespace femto::tensor {

/// The offsets [low, high) that enclose a tensor's elements; empty if it has none.
struct Reach {
  std::int64_t low = 0, high = 0;

  static Reach of(const Layout& layout);
  Reach moved(std::int64_t offset) const { return {low + offset, high + offset}; }
  bool empty() const { return low == high; }
  bool meets(Reach other) const { return !empty() && !other.empty() && low < other.high && other.low < high; }
};

/// Whether two tensors share an element, when the second starts `distance` elements after the first. Slices
/// that interleave do not. Strides so tangled that a long search cannot tell count as overlapping.
bool overlap(const Layout& first, const Layout& second, std::int64_t distance);

/// Whether a tensor has two elements in one place.
bool overlaps_itself(const Layout& layout);

/// Throws `InputError` if it has.
void require_writable(const Layout& output);

}  // namespace femto::tensor

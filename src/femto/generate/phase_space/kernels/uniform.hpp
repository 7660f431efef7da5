#pragma once

// Counter-based random numbers (Philox: Salmon, Moraes, Dror and Shaw, SC11 (2011)). A number is a function
// of the seed, the stream, the point and the draw, so an event does not depend on the batch or the thread
// that makes it.

#include "femto/compute/view.hpp"

namespace femto::generate {

/// Which random numbers a set of rows gets: row i is the point `first + points[i]`, or `first + i` without
/// `points`.
struct PointKeys {
  std::uint64_t seed = 0;
  std::uint32_t stream = 0;
  std::uint64_t first = 0;
  compute::Span<const std::uint32_t> points;
};

/// Fills two columns with the pair of uniform numbers of one draw. The compiler vectorises this loop.
struct DrawUniforms {
  PointKeys keys;
  std::uint32_t draw;
  compute::Span<double> first;
  compute::Span<double> second;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

}  // namespace femto::generate

#pragma once

// CLUE's last step: each point takes the cluster of the seed at the end of its chain of nearest highers, or
// none if that is an outlier. A chain can be as long as the input, so the walks shorten it for each other
// (pointer jumping).

#include "femto/clue/device_tables.hpp"

namespace femto::clue {

/// Puts the results of the search back in row order, and starts each point's walk at its parent.
template <class T>
struct Unsort {
  Span<const std::uint32_t> row;
  Span<const T> sorted_density;
  Span<const Whole<T>> parent;
  Span<std::uint32_t> ancestor;  ///< a point without a parent is its own
  Span<T> density;
  Span<std::int32_t> nearest_higher;
  Span<std::uint32_t> is_seed;
  FEMTO_DEVICE void operator()(compute::Item point) const;
};

/// Walks to the end of each chain, shortening it for the others on the way.
struct FollowChains {
  Span<const std::uint32_t> row;
  Span<std::uint32_t> ancestor;
  Span<const std::uint32_t> seeds_before;  ///< by row
  Span<std::int32_t> cluster;
  Span<std::uint32_t> seeds;
  FEMTO_DEVICE void operator()(compute::Item point) const;
};

}  // namespace femto::clue

#pragma once

// ECL-CC (Jaiganesh and Burtscher, HPDC 2018): connected components by a lock-free union-find. A node only
// ever points to a smaller one, so its final label is its component's smallest node, in any order of threads.

#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

struct PointToSmallerNeighbour {
  Columns<const std::int32_t> neighbour;
  Span<std::uint32_t> label;
  FEMTO_DEVICE void operator()(compute::Item node) const;
};

struct HookRoots {
  Columns<const std::int32_t> neighbour;
  Span<std::uint32_t> label;
  FEMTO_DEVICE void operator()(compute::Item node) const;
};

struct PointToRoot {
  Span<std::uint32_t> label;
  FEMTO_DEVICE void operator()(compute::Item node) const;
};

}  // namespace femto::pflow

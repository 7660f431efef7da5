#pragma once

#include "femto/clue/clusterer.hpp"

namespace femto::clue {

/// Rows with the same run, event and layer are one set, wherever they stand. Any column may be empty.
struct SetKeys {
  std::span<const std::int64_t> event;
  std::span<const std::int64_t> layer;
  std::span<const std::int64_t> run;
};

/// Clusters sets that are given by keys instead of by `points.set_sizes`.
template <class T>
void cluster_by_keys(Clusterer& clusterer, Points<T> points, SetKeys keys, Clustering<T>& result);

}  // namespace femto::clue

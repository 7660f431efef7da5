#pragma once

#include "femto/clue/clusterer.hpp"

namespace femto::clue {

/// Rows that agree in all these columns are one set, wherever they stand. A column may be empty.
using SetKeys = std::vector<std::span<const std::int64_t>>;

/// Clusters sets that are given by keys instead of by `points.set_sizes`.
template <class T>
void cluster_by_keys(const Clusterer& clusterer, Points<T> points, SetKeys keys, Clustering<T>& result);

/// Tags in the order of 64-bit identifiers, which is all that a tie asks of them, and then of the rows.
std::vector<std::uint32_t> tags_for(std::span<const std::uint64_t> identifiers);

}  // namespace femto::clue

#pragma once

#include <cstdint>
#include <vector>

#include "femto/clue/config.hpp"
#include "femto/clue/points.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::clue {

/// A value for each cluster.
struct Summary {
  std::vector<std::uint32_t> size;
  std::vector<double> weight;
  /// Of each coordinate: the mean by weight, or the plain mean where the weights do not add to more than
  /// zero. Along a periodic one the mean is taken around the seed, and lies within half a period of it.
  std::vector<std::vector<double>> centroid;
  std::vector<std::vector<double>> plain_centroid;
};

template <class T>
Summary summarise(const Metric& metric, const Points<T>& points, const Clustering<T>& clustering);

/// The rows of cluster c, in ascending order, are `rows[start[c]]` to `rows[start[c + 1] - 1]`.
struct Members {
  std::vector<std::uint32_t> start;
  std::vector<std::uint32_t> rows;
};

Members list_members(std::span<const std::int32_t> cluster, std::size_t clusters);

/// Each point's silhouette (b - a) / max(a, b), where a is its mean distance to the rest of its cluster and b
/// the least mean distance to another cluster of its set. It is 0 for noise and where a or b does not exist.
/// The time grows as the square of a set's size.
template <class T>
std::vector<double> silhouettes(const ThreadPool& threads, const Metric& metric, const Points<T>& points,
                                std::span<const std::int32_t> cluster);

}  // namespace femto::clue

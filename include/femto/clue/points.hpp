#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "femto/core/timing.hpp"

namespace femto::clue {

/// Views of the caller's arrays, a value for each point. All but the first two may be left empty.
template <class T>
struct Points {
  std::vector<std::span<const T>> coordinates;
  std::span<const T> weight;
  std::span<const T> sigma;            ///< multiplies the minimum density
  std::span<const std::uint32_t> tag;  ///< the larger wins a tie; by default the row
  /// Splits consecutive rows into sets that are clustered apart.
  std::span<const std::size_t> set_sizes;
  /// Of each coordinate, for the Mahalanobis distance.
  std::vector<std::span<const T>> uncertainties;

  std::size_t size() const { return weight.size(); }
};

template <class T>
struct Clustering {
  // For each row.
  std::vector<T> density;
  std::vector<std::int32_t> nearest_higher;  ///< a row, or -1
  std::vector<std::int32_t> cluster;         ///< -1 for noise

  std::vector<std::uint32_t> seeds;  ///< the row of each cluster's seed; ascending
  StageTimes stages;

  void resize(std::size_t rows) {
    density.resize(rows);
    nearest_higher.resize(rows);
    cluster.resize(rows);
  }
  bool is_seed(std::size_t row) const { return nearest_higher[row] < 0 && cluster[row] >= 0; }
};

}  // namespace femto::clue

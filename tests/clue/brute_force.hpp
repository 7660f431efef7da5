#pragma once

// CLUE straight from its definition, with every pair of points.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "femto/clue/config.hpp"
#include "femto/clue/points.hpp"

namespace femto::clue {

template <class T>
class BruteForce {
 public:
  BruteForce(const Config& config, const Points<T>& points) : config_(config), points_(points) {
    for (std::size_t set = 0; set < points.set_sizes.size(); ++set)
      set_.insert(set_.end(), points.set_sizes[set], set);
    set_.resize(points.size());
  }

  double density(std::size_t i) const {
    const auto [shape, amplitude, parameter] = config_.kernel;
    double sum = 0;
    for (std::size_t j = 0; j < points_.size(); ++j) {
      if (j == i || set_[j] != set_[i]) continue;
      const double d = distance(i, j);
      if (d > static_cast<T>(config_.density_radius)) continue;
      const double exponent =
          shape == Kernel::Shape::gaussian ? d * d / (2 * parameter * parameter) : d * parameter;
      sum += std::exp(-exponent) * points_.weight[j];
    }
    return points_.weight[i] + amplitude * sum;
  }

  /// The rest of the algorithm, for densities whose last bits are given.
  Clustering<T> link(const std::vector<T>& density) const {
    Clustering<T> result{density};
    result.nearest_higher.assign(points_.size(), -1);
    result.cluster.assign(points_.size(), -1);
    for (std::uint32_t i = 0; i < points_.size(); ++i) {
      const bool dense =
          density[i] >= static_cast<T>(config_.min_density) * (points_.sigma.empty() ? 1 : points_.sigma[i]);
      const auto reach = static_cast<T>(dense ? config_.seeding_reach() : config_.outlier_reach());
      std::tuple<T, T, std::uint32_t> best;
      for (std::uint32_t j = 0; j < points_.size(); ++j) {
        const bool higher =
            density[j] > density[i] || (density[j] == density[i] && density[i] > 0 && tag(j) > tag(i));
        if (!higher || set_[j] != set_[i]) continue;
        const T d = distance(i, j);
        if (d > reach || (result.nearest_higher[i] >= 0 && std::tuple(-d, density[j], tag(j)) < best))
          continue;
        best = {-d, density[j], tag(j)};
        result.nearest_higher[i] = static_cast<std::int32_t>(j);
      }
      if (result.nearest_higher[i] >= 0 || !dense) continue;
      result.cluster[i] = static_cast<std::int32_t>(result.seeds.size());
      result.seeds.push_back(i);
    }
    for (std::size_t i = 0; i < points_.size(); ++i) {
      std::size_t top = i;
      while (result.nearest_higher[top] >= 0) top = result.nearest_higher[top];
      result.cluster[i] = result.cluster[top];
    }
    return result;
  }

 private:
  std::uint32_t tag(std::uint32_t row) const { return points_.tag.empty() ? row : points_.tag[row]; }

  T distance(std::size_t i, std::size_t j) const {
    const Metric& metric = config_.metric;
    T total = 0;
    for (std::size_t k = 0; k < points_.coordinates.size(); ++k) {
      T gap = std::abs(points_.coordinates[k][i] - points_.coordinates[k][j]);
      if (metric.period(k) > 0) gap = std::min(gap, static_cast<T>(metric.period(k)) - gap);
      const T term = static_cast<T>(metric.weight(k)) * gap;
      if (metric.norm == Norm::euclidean) total += term * gap;
      if (metric.norm == Norm::manhattan) total += term;
      if (metric.norm == Norm::chebyshev) total = std::max(total, term);
      if (metric.norm == Norm::mahalanobis) {
        const auto sigma = points_.uncertainties[k];
        total += term * gap / (sigma[i] * sigma[i] + sigma[j] * sigma[j]);
      }
    }
    return metric.norm == Norm::manhattan || metric.norm == Norm::chebyshev ? total : std::sqrt(total);
  }

  const Config& config_;
  const Points<T>& points_;
  std::vector<std::size_t> set_;
};

}  // namespace femto::clue

#include "femto/clue/summary.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "femto/clue/bounds.hpp"
#include "femto/core/error.hpp"

namespace femto::clue {
namespace {

template <class T>
double distance(const Metric& metric, const Points<T>& points, std::size_t i, std::size_t j) {
  double total = 0;
  for (std::size_t k = 0; k < points.coordinates.size(); ++k) {
    double gap = std::abs(static_cast<double>(points.coordinates[k][i]) - points.coordinates[k][j]);
    if (metric.period(k) > 0) gap = std::min(gap, std::abs(metric.period(k) - gap));
    const double weighted = metric.weight(k) * gap;
    switch (metric.norm) {
      case Norm::euclidean:
        total += weighted * gap;
        break;
      case Norm::manhattan:
        total += weighted;
        break;
      case Norm::chebyshev:
        total = std::max(total, weighted);
        break;
      case Norm::mahalanobis:
        total +=
            weighted * gap / std::pow(std::hypot(points.uncertainties[k][i], points.uncertainties[k][j]), 2);
        break;
    }
  }
  return metric.takes_root() ? std::sqrt(total) : total;
}

}  // namespace

template <class T>
Summary summarise(const Metric& metric, const Points<T>& points, const Clustering<T>& clustering) {
  const std::size_t clusters = clustering.seeds.size();
  Summary summary{std::vector<std::uint32_t>(clusters), std::vector<double>(clusters)};
  for (std::size_t row = 0; row < points.size(); ++row) {
    const std::int32_t cluster = clustering.cluster[row];
    if (cluster < 0) continue;
    ++summary.size[cluster];
    summary.weight[cluster] += points.weight[row];
  }
  for (std::size_t k = 0; k < points.coordinates.size(); ++k) {
    const std::span<const T> x = points.coordinates[k];
    const double period = metric.period(k);
    std::vector<double>& weighted = summary.centroid.emplace_back(clusters);
    std::vector<double>& plain = summary.plain_centroid.emplace_back(clusters);
    for (std::size_t row = 0; row < points.size(); ++row) {
      const std::int32_t cluster = clustering.cluster[row];
      if (cluster < 0) continue;
      double offset = static_cast<double>(x[row]) - x[clustering.seeds[cluster]];
      if (period > 0) offset = std::remainder(offset, period);
      weighted[cluster] += offset * points.weight[row];
      plain[cluster] += offset;
    }
    for (std::size_t cluster = 0; cluster < clusters; ++cluster) {
      const double seed = x[clustering.seeds[cluster]];
      plain[cluster] = seed + plain[cluster] / summary.size[cluster];
      weighted[cluster] =
          summary.weight[cluster] > 0 ? seed + weighted[cluster] / summary.weight[cluster] : plain[cluster];
    }
  }
  return summary;
}

template Summary summarise(const Metric&, const Points<float>&, const Clustering<float>&);
template Summary summarise(const Metric&, const Points<double>&, const Clustering<double>&);

Members list_members(std::span<const std::int32_t> cluster, std::size_t clusters) {
  Members members{std::vector<std::uint32_t>(clusters + 1), {}};
  for (const std::int32_t label : cluster) {
    if (label >= 0) ++members.start.at(label + 1);
  }
  std::partial_sum(members.start.begin(), members.start.end(), members.start.begin());
  members.rows.resize(members.start.back());
  std::vector<std::uint32_t> next = members.start;
  for (std::uint32_t row = 0; row < cluster.size(); ++row) {
    if (cluster[row] >= 0) members.rows[next[cluster[row]]++] = row;
  }
  return members;
}

template <class T>
std::vector<double> silhouettes(const ThreadPool& threads, const Metric& metric, const Points<T>& points,
                                std::span<const std::int32_t> cluster) {
  check_shape({.density_radius = 1, .metric = metric}, points);
  if (cluster.size() != points.size()) throw InputError("the labels and the points differ in number");
  std::vector<double> scores(points.size());
  const std::size_t all = points.size();
  std::size_t begin = 0;
  for (const std::size_t size : points.set_sizes.empty() ? std::span(&all, 1) : points.set_sizes) {
    std::vector<std::size_t> rows;  // by cluster
    for (std::size_t row = begin; row < begin + size; ++row) {
      if (cluster[row] >= 0) rows.push_back(row);
    }
    std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return cluster[row]; });
    threads.for_each(rows.size(), [&](std::size_t place) {
      const std::size_t row = rows[place];
      double own = -1;
      double other = HUGE_VAL;
      for (std::size_t first = 0, last = 0; first < rows.size(); first = last) {
        double sum = 0;
        for (; last < rows.size() && cluster[rows[last]] == cluster[rows[first]]; ++last)
          sum += distance(metric, points, row, rows[last]);
        const auto count = static_cast<double>(last - first);
        if (cluster[rows[first]] != cluster[row])
          other = std::min(other, sum / count);
        else if (count > 1)
          own = sum / (count - 1);
      }
      if (own >= 0 && other < HUGE_VAL && own != other) scores[row] = (other - own) / std::max(own, other);
    });
    begin += size;
  }
  return scores;
}

template std::vector<double> silhouettes(const ThreadPool&, const Metric&, const Points<float>&,
                                         std::span<const std::int32_t>);
template std::vector<double> silhouettes(const ThreadPool&, const Metric&, const Points<double>&,
                                         std::span<const std::int32_t>);

}  // namespace femto::clue

#pragma once

// Whether a type of floating point resolves the radii.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "femto/clue/point_columns.hpp"
#include "femto/core/text.hpp"

namespace femto::clue {

template <class T>
double largest_size(std::span<const T> values) {
  T largest = 0;
  for (const T value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Whether float is too coarse for the k-th coordinate. Throws `InputError` if double is too.
template <class T>
bool coordinate_needs_double(const Config& config, const io::TableHeader& header, const PointColumns& columns,
                             std::size_t k, std::span<const T> values, std::span<const T> uncertainties) {
  constexpr double most_rounding = 1e-3, epsilon = std::numeric_limits<double>::epsilon();
  constexpr double beyond_whole_numbers = 0x1p64;
  double scale = config.metric.takes_root() ? std::sqrt(config.metric.weight(k)) : config.metric.weight(k);
  if (!uncertainties.empty()) scale /= std::ranges::min(uncertainties);
  const auto [least_radius, most_radius] =
      std::minmax({config.density_radius, config.outlier_reach(), config.seeding_reach()});
  const double largest_rounding = most_rounding * least_radius / scale;
  if (largest_size(values) * std::numeric_limits<float>::epsilon() <= largest_rounding) return false;

  // Whole numbers, such as timestamps, are exact until the steps between doubles exceed 1.
  const double most_offset = std::max(2.0, largest_rounding) / epsilon;
  std::vector<double> coarse;
  std::ranges::copy_if(values, std::back_inserter(coarse),
                       [&](double one) { return std::abs(one) > most_offset; });
  // Among good values, a stray does no harm while it has no neighbour, nor does a mark such as 1e30.
  std::ranges::sort(coarse);
  const auto may_be_neighbours = [&, reach = most_radius / scale](double one, double next) {
    return std::abs(one) < beyond_whole_numbers && next - one <= reach + epsilon * std::abs(one);
  };
  if (coarse.size() == values.size() ||
      std::ranges::adjacent_find(coarse, may_be_neighbours) != coarse.end()) {
    header.fail("even double is too coarse for " + quote(header.names()[columns.coordinates[k]]) +
                "; subtract its offset");
  }
  return true;
}

}  // namespace femto::clue

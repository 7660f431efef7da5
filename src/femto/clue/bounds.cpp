#include "femto/clue/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include "femto/clue/kernels/extremes.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/error.hpp"

namespace femto::clue {
namespace {

template <class T>
struct Range {
  T low;
  T high;
  bool finite;
};

// Compilers do not vectorise a floating-point minimum by themselves, so this uses their portable vector
// types.
template <class T>
Range<T> range_of(std::span<const T> values) {
  using Vector [[gnu::vector_size(16)]] = T;
  constexpr std::size_t width = sizeof(Vector) / sizeof(T);
  Vector low = Vector{} + values[0];
  Vector high = low;
  Vector zero_unless_infinite = {};
  std::size_t i = 0;
  for (; i + 2 * width <= values.size(); i += 2 * width) {
    Vector a, b;
    std::memcpy(&a, &values[i], sizeof a);
    std::memcpy(&b, &values[i + width], sizeof b);
    const Vector lesser = a < b ? a : b;
    const Vector greater = a > b ? a : b;
    low = low < lesser ? low : lesser;
    high = high > greater ? high : greater;
    zero_unless_infinite += a * 0 * b;
  }
  Range<T> range{values[0], values[0], true};
  for (std::size_t lane = 0; lane < width; ++lane)
    range = {std::min<T>(range.low, low[lane]), std::max<T>(range.high, high[lane]),
             range.finite && zero_unless_infinite[lane] == 0};
  for (; i < values.size(); ++i)
    range = {std::min(range.low, values[i]), std::max(range.high, values[i]),
             range.finite && std::isfinite(values[i])};
  return range;
}

// The rows may be a sample of the set.
template <class T>
SetBounds bounds_of(const Config& config, const Points<T>& points, std::size_t begin, std::size_t end,
                    std::size_t set_size) {
  constexpr double largest = std::numeric_limits<T>::max();
  const auto checked = [&](std::span<const T> column, std::string_view name, double least, double most) {
    const Range<T> range = range_of(column.subspan(begin, end - begin));
    if (range.finite && range.low >= least && range.high <= most) return range;
    std::size_t row = begin;
    while (column[row] >= least && column[row] <= most) ++row;
    if (!std::isfinite(column[row])) throw RowError(row, fmt::format("the {} is not a finite number", name));
    throw RowError(
        row, fmt::format("the {} must be between {:.3g} and {:.3g}, not {}", name, least, most, column[row]));
  };

  SetBounds bounds{.points = set_size};
  for (std::size_t k = 0; k < points.coordinates.size(); ++k) {
    const std::span<const T> column = points.coordinates[k];
    const Range<T> range = checked(column, "coordinate", -largest / 4, largest / 4);
    bounds.low[k] = range.low;
    bounds.high[k] = range.high;
    const double period = config.metric.period(k);
    if (period > 0 && bounds.high[k] - bounds.low[k] > period * (1 + 1e-5)) {
      throw RowError(std::find(&column[begin], column.data() + end, range.high) - column.data(),
                     fmt::format("{} is more than one period ({}) above {}", range.high, period, range.low));
    }
    if (!points.uncertainties.empty())
      bounds.max_uncertainty[k] = checked(points.uncertainties[k], "uncertainty", 1e-15, 1e15).high;
  }
  // Within this no density can overflow.
  const double heaviest = largest / (2 * static_cast<double>(set_size) * (1 + config.kernel.amplitude));
  checked(points.weight, "weight", -heaviest, heaviest);
  if (!points.sigma.empty()) checked(points.sigma, "sigma", 0, largest);
  return bounds;
}

}  // namespace

template <class T>
void check_shape(const Config& config, const Points<T>& points) {
  config.check(points.coordinates.size());
  if (points.size() > std::numeric_limits<std::int32_t>::max())
    throw InputError("more than 2^31 - 1 points at once");
  if (points.uncertainties.size() !=
      (config.metric.norm == Norm::mahalanobis ? points.coordinates.size() : 0))
    throw InputError("the Mahalanobis distance, and no other, needs an uncertainty for each coordinate");
  const auto differs = [&](const auto& column) { return column.size() != points.size(); };
  if (std::ranges::any_of(points.coordinates, differs) ||
      std::ranges::any_of(points.uncertainties, differs) ||
      (!points.sigma.empty() && differs(points.sigma)) || (!points.tag.empty() && differs(points.tag))) {
    throw InputError("the points' arrays differ in length");
  }
  std::size_t rows = 0;
  for (const std::size_t size : points.set_sizes) rows += std::min(size, points.size() + 1);
  if (!points.set_sizes.empty() && rows != points.size())
    throw InputError("the sizes of the sets do not add up to the number of points");
}

template <class T>
SetBounds checked_bounds(const Config& config, const Points<T>& points, std::size_t begin, std::size_t end) {
  return bounds_of(config, points, begin, end, end - begin);
}

template <class T>
SetBounds checked_bounds(compute::Queue& queue, const Config& config, const DevicePoints<T>& points) {
  std::vector<Span<const T>> columns = {points.weight, points.sigma};
  for (std::size_t k = 0; k < points.position.count(); ++k) columns.push_back(points.position[k]);
  for (std::size_t k = 0; k < points.uncertainty.count(); ++k) columns.push_back(points.uncertainty[k]);
  const std::size_t count = points.weight.size();
  const auto check_on_host = [&](const std::vector<Span<const T>>& chosen) {
    std::vector<std::vector<T>> values(chosen.size());
    queue.side_by_side([&] {
      for (std::size_t i = 0; i < chosen.size(); ++i) values[i] = queue.download(chosen[i]);
    });
    const auto positions = values.begin() + 2, uncertainties = positions + points.position.count();
    const Points<T> on_host{.coordinates = {positions, uncertainties},
                            .weight = values[0],
                            .sigma = values[1],
                            .uncertainties = {uncertainties, values.end()}};
    return bounds_of(config, on_host, 0, on_host.size(), count);
  };

  // The extremes of some parts have the same bounds as the whole, and pass the same checks.
  constexpr std::size_t values_in_a_part = 256;
  const std::size_t parts = compute::divide_up(count, values_in_a_part);
  const compute::Matrix<T> extremes(queue, 2 * parts, columns.size());
  std::vector<Span<const T>> found(columns.size());
  queue.side_by_side([&] {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (!columns[i].empty())
        queue.launch(parts, FindExtremes<T>{columns[i], extremes[i]}), found[i] = extremes[i];
    }
  });
  try {
    return check_on_host(found);
  } catch (const RowError&) {  // NOLINT(bugprone-empty-catch): only all the values can tell its row
  }
  return check_on_host(columns);
}

template SetBounds checked_bounds(compute::Queue&, const Config&, const DevicePoints<float>&);
template SetBounds checked_bounds(compute::Queue&, const Config&, const DevicePoints<double>&);
template void check_shape(const Config&, const Points<float>&);
template void check_shape(const Config&, const Points<double>&);
template SetBounds checked_bounds(const Config&, const Points<float>&, std::size_t, std::size_t);
template SetBounds checked_bounds(const Config&, const Points<double>&, std::size_t, std::size_t);

}  // namespace femto::clue

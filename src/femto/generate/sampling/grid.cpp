#include "femto/generate/sampling/grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace femto::generate {
namespace {

constexpr std::size_t intervals = GridShape::intervals, knots = GridShape::knots;
using AtKnots = std::array<double, knots>;

// No part of a grid gets less, however empty it has looked: a rare point there must not get a huge weight.
constexpr double least_density = 2e-3;

void write_grid(std::span<double> grid, const AtKnots& position, const AtKnots& density) {
  AtKnots integral{};
  for (std::size_t i = 0; i < intervals; ++i)
    integral[i + 1] = integral[i] + (position[i + 1] - position[i]) * (density[i] + density[i + 1]) / 2;
  for (std::size_t i = 0; i < knots; ++i) {
    const double slope = i < intervals ? (density[i + 1] - density[i]) / (position[i + 1] - position[i]) : 0;
    grid[GridShape::position * knots + i] = position[i];
    grid[GridShape::density * knots + i] = density[i] / integral.back();
    grid[GridShape::slope * knots + i] = slope / integral.back();
    grid[GridShape::integral * knots + i] = integral[i] / integral.back();
  }
}

// Spaces the knots evenly in the integral of the density's square root, which serves peaks and tails alike.
void respace(AtKnots& position, AtKnots& density) {
  AtKnots measure{};
  for (std::size_t i = 0; i < intervals; ++i)
    measure[i + 1] = measure[i] + (position[i + 1] - position[i]) * std::sqrt(density[i] + density[i + 1]);
  const AtKnots old_position = position, old_density = density;
  for (std::size_t i = 1, j = 0; i < intervals; ++i) {
    const double wanted = measure.back() * static_cast<double>(i) / intervals;
    while (measure[j + 1] < wanted) ++j;
    const double fraction = (wanted - measure[j]) / (measure[j + 1] - measure[j]);
    position[i] = std::lerp(old_position[j], old_position[j + 1], fraction);
    density[i] = std::lerp(old_density[j], old_density[j + 1], fraction);
  }
}

// Blends each value with its neighbours.
void smooth(AtKnots& values) {
  const AtKnots old = values;
  for (std::size_t i = 0; i < knots; ++i)
    values[i] = ((i > 0 ? old[i - 1] : old[i]) + 2 * old[i] + (i < intervals ? old[i + 1] : old[i])) / 4;
}

}  // namespace

double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

void normalise(std::span<double> values) {
  const double total = sum_of(values);
  for (double& value : values) value /= total;
}

std::vector<double> flat_grids(std::size_t count) {
  std::vector<double> grids(count * GridShape::size);
  AtKnots position, density;
  for (std::size_t i = 0; i < knots; ++i) position[i] = static_cast<double>(i) / intervals, density[i] = 1;
  for (std::size_t start = 0; start < grids.size(); start += GridShape::size)
    write_grid(std::span(grids).subspan(start), position, density);
  return grids;
}

double effort(double drawn, double passed) {
  constexpr double cost_of_failing = 0.2;
  return std::lerp(passed, drawn, cost_of_failing);
}

void adapt_grid(std::span<double> grid, const KnotSums& sums, double points, double exponent) {
  const double total = sum_of(sums.weights);
  // So many points of equal weight would give the same relative error.
  const double effective_points = total * total / sums.weights2;
  if (!(effective_points > 0 && std::isfinite(effective_points))) return;

  AtKnots position, density, found, expected{};
  for (std::size_t i = 0; i < knots; ++i) {
    position[i] = grid[GridShape::position * knots + i];
    density[i] = grid[GridShape::density * knots + i];
    found[i] = sums.weights[i] / total;
  }
  // The integral of the density times each knot's triangle, by which `SumOnKnots` spreads the points.
  for (std::size_t i = 0; i < intervals; ++i) {
    const double length = position[i + 1] - position[i];
    expected[i] += length * (2 * density[i] + density[i + 1]) / 6;
    expected[i + 1] += length * (density[i] + 2 * density[i + 1]) / 6;
  }
  const double all_effort = effort(points, sum_of(sums.points));
  for (std::size_t i = 0; i < knots; ++i)
    expected[i] = effort(points * expected[i], sums.points[i]) / all_effort;
  // The fewer the points, the more they are smoothed, and the more a few imagined ones hold the grid where it
  // is.
  constexpr double needs_no_smoothing = 20000, last_level = 20, imagined_points = 2;
  constexpr double least_ratio = 0.05, most_ratio = 20;
  for (double enough = needs_no_smoothing; effective_points < enough && enough > last_level; enough /= 4)
    smooth(found), smooth(expected);
  const double imagined = imagined_points / effective_points;
  for (std::size_t i = 0; i < knots; ++i) {
    const double ratio =
        std::clamp((found[i] + imagined) / (expected[i] + imagined), least_ratio, most_ratio);
    density[i] = std::max(density[i] * std::pow(ratio, exponent), least_density);
  }
  respace(position, density);
  write_grid(grid, position, density);
}

}  // namespace femto::generate

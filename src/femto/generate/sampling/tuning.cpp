#include "femto/generate/sampling/tuning.hpp"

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

void normalise(std::vector<double>& values) {
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
}

bool have_one_form(const Channel& a, const Channel& b) {
  const auto form_of = [](const Channel& channel) {
    std::vector<int> form = {channel.core};
    for (int i = 0; i < channel.cluster_count; ++i) {
      const Cluster& cluster = channel.clusters[i];
      form.insert(form.end(), {cluster.first, cluster.second, static_cast<int>(cluster.axis),
                               static_cast<int>(cluster.mass2.kind), channel.mass_order[i]});
    }
    for (const Emission& emission : std::span(channel.emissions, channel.emission_count))
      form.insert(form.end(), {emission.node, emission.partner});
    return form;
  };
  return form_of(a) == form_of(b);
}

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

double sum_of(std::span<const double> values) { return std::accumulate(values.begin(), values.end(), 0.0); }

// Effort should go where the weight is. A point that fails the cuts takes only a fraction of the effort of
// one that passes, so a region is not starved merely because many of its points fail.
double effort(double drawn, double passed) { return std::lerp(passed, drawn, 0.2); }

void adapt_grid(std::span<double> grid, const KnotSums& sums, double points, double exponent) {
  const double total = sum_of(sums.weights);
  const double effective_points = total * total / sums.weights2;
  if (!(effective_points > 0 && std::isfinite(effective_points))) return;

  AtKnots position, density, found, expected{};
  for (std::size_t i = 0; i < knots; ++i) {
    position[i] = grid[GridShape::position * knots + i];
    density[i] = grid[GridShape::density * knots + i];
    found[i] = sums.weights[i] / total;
  }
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
  for (double enough = 20000; effective_points < enough && enough > 20; enough /= 4)
    smooth(found), smooth(expected);
  const double imagined = 2 / effective_points;
  for (std::size_t i = 0; i < knots; ++i) {
    const double ratio = std::clamp((found[i] + imagined) / (expected[i] + imagined), 0.05, 20.0);
    density[i] = std::max(density[i] * std::pow(ratio, exponent), least_density);
  }
  respace(position, density);
  write_grid(grid, position, density);
}

}  // namespace

Mixture Mixture::untrained(std::vector<Channel> channels, int dimensions) {
  const std::size_t count = channels.size();
  Mixture mixture{1, std::move(channels), std::vector(count, 1.0),
                  std::vector<double>(count * dimensions * GridShape::size)};
  normalise(mixture.channel_probabilities);
  AtKnots position, density;
  for (std::size_t i = 0; i < knots; ++i) position[i] = static_cast<double>(i) / intervals, density[i] = 1;
  for (std::size_t start = 0; start < mixture.grids.size(); start += GridShape::size)
    write_grid(std::span(mixture.grids).subspan(start), position, density);
  return mixture;
}

bool Mixture::inherit(const Mixture& earlier) {
  constexpr double share_of_new_channels = 0.2;  // new parameters may need channels that were pruned
  if (earlier.dimensions() != dimensions()) return false;
  const std::size_t size = dimensions() * GridShape::size;
  std::vector<bool> is_taken(earlier.channels.size());
  double inherited = 0;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    channel_probabilities[c] *= share_of_new_channels;
    std::size_t old = 0;
    while (old < is_taken.size() && (is_taken[old] || !have_one_form(channels[c], earlier.channels[old])))
      ++old;
    if (old == is_taken.size()) continue;
    is_taken[old] = true;
    inherited += earlier.channel_probabilities[old];
    channel_probabilities[c] += earlier.channel_probabilities[old];
    std::ranges::copy(std::span(earlier.grids).subspan(old * size, size),
                      std::span(grids).subspan(c * size).begin());
  }
  normalise(channel_probabilities);
  return inherited > 0.9;
}

// For magnitudes this is a step of expectation maximisation; for squares, of Kleiss and Pittau's variance
// reduction.
void Mixture::adapt(std::span<const KnotSums> sums, double points, bool squared) {
  const double exponent = squared ? 0.5 : 1;
  const std::size_t per_channel = dimensions();
  std::vector<double> found, expected;
  double squares = 0;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const double drawn = points * channel_probabilities[c];
    for (std::size_t grid = c * per_channel; grid < (c + 1) * per_channel; ++grid) {
      adapt_grid(std::span(grids).subspan(grid * GridShape::size), sums[grid], drawn, exponent);
    }
    const KnotSums& any = sums[c * per_channel];
    found.push_back(sum_of(any.weights));
    expected.push_back(effort(drawn, sum_of(any.points)));
    squares += any.weights2;
  }
  const double trust = 1 / (1 + 5 * squares / std::pow(sum_of(found), 2));
  if (!(trust > 0)) return;
  normalise(found);
  normalise(expected);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    channel_probabilities[c] *= std::pow(std::clamp(found[c] / expected[c], 0.05, 20.0), exponent * trust);
  }
  normalise(channel_probabilities);
}

void Mixture::prune(std::size_t count) {
  std::vector<std::size_t> order(channels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t c) { return channel_probabilities[c]; });
  order.resize(std::clamp<std::size_t>(count, 1, order.size()));
  std::erase_if(order, [&](std::size_t c) { return channel_probabilities[c] < 1e-4; });

  Mixture kept{.probability = probability, .screening_level = screening_level};
  const std::size_t size = dimensions() * GridShape::size;
  for (const std::size_t c : order) {
    kept.channels.push_back(channels[c]);
    kept.channel_probabilities.push_back(channel_probabilities[c]);
    kept.grids.insert(kept.grids.end(), grids.begin() + c * size, grids.begin() + (c + 1) * size);
  }
  normalise(kept.channel_probabilities);
  *this = std::move(kept);
}

}  // namespace femto::generate

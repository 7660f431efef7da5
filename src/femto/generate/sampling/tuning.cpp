#include "femto/generate/sampling/tuning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "femto/generate/sampling/grid.hpp"

namespace femto::generate {
namespace {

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

}  // namespace

Mixture Mixture::untrained(std::vector<Channel> channels, int dimensions) {
  const std::size_t count = channels.size();
  Mixture mixture{1, std::move(channels), std::vector(count, 1.0), flat_grids(count * dimensions)};
  normalise(mixture.channel_probabilities);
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
  constexpr double most_of_it = 0.9;
  return inherited > most_of_it;
}

// For magnitudes this is a step of expectation maximisation: a channel's probability becomes its share of the
// weights. For squares it is the step of Kleiss and Pittau (hep-ph/9405257). The variance is least when the
// mean of w^2 g_c/g is the same for all channels, so each probability is multiplied by the root of that.
// Steps are damped where few points count.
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
  constexpr double points_for_half_trust = 5, least_ratio = 0.05, most_ratio = 20;
  const double trust = 1 / (1 + points_for_half_trust * squares / std::pow(sum_of(found), 2));
  if (!(trust > 0)) return;
  normalise(found);
  normalise(expected);
  for (std::size_t c = 0; c < channels.size(); ++c) {
    channel_probabilities[c] *=
        std::pow(std::clamp(found[c] / expected[c], least_ratio, most_ratio), exponent * trust);
  }
  normalise(channel_probabilities);
}

void Mixture::prune(std::size_t count) {
  std::vector<std::size_t> order(channels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t c) { return channel_probabilities[c]; });
  order.resize(std::clamp<std::size_t>(count, 1, order.size()));
  constexpr double hardly_used = 1e-4;
  std::erase_if(order, [&](std::size_t c) { return channel_probabilities[c] < hardly_used; });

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

std::vector<double> Tuning::maxima_of_parts() const {
  std::vector<double> maxima = {0};
  for (const RingTuning& ring : rings) maxima.push_back(ring.maximum_weight);
  if (!mixtures.empty()) maxima[0] = std::max(maximum_weight - sum_of(maxima), 0.0);
  return maxima;
}

}  // namespace femto::generate

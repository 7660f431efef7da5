#include "femto/generate/sampling/weight_tail.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/sampling/kernels/statistics.hpp"

namespace femto::generate {

double WeightTail::edge(std::size_t bin) const {
  constexpr std::size_t steps = CountLargeWeights::per_octave;
  return std::ldexp(unit_ * (1 + static_cast<double>(bin % steps) / steps), static_cast<int>(bin / steps));
}

void WeightTail::add(double weight, double count) {
  if (!(weight >= unit_)) return;
  const std::size_t bin = CountLargeWeights::bin_of(weight / unit_);
  counts_.resize(std::max(counts_.size(), bin + 1));
  counts_[bin] += count;
}

void WeightTail::add(const WeightTail& other) {
  unit_ = other.unit_;
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  for (std::size_t bin = 0; bin < other.counts_.size(); ++bin) counts_[bin] += other.counts_[bin];
}

WeightTail WeightTail::times(const WeightTail& factors, double all) const {
  WeightTail products(unit_);
  for (std::size_t factor = 0; factor < factors.counts_.size(); ++factor) {
    for (std::size_t bin = 0; bin < counts_.size() && factors.counts_[factor] > 0; ++bin)
      products.add(centre(bin) * factors.centre(factor), counts_[bin] * factors.counts_[factor] / all);
  }
  return products;
}

double WeightTail::weight_with_excess(double excess) const {
  double above = 0, found = 0;
  for (std::size_t bin = counts_.size(); bin-- > 0;) {
    // The excess is the integral, from W up, of the number of weights above each level.
    found += (edge(bin + 1) - edge(bin)) * (above + counts_[bin] / 2);
    if (found > excess) return edge(bin + 1);
    above += counts_[bin];
  }
  return unit_;
}

// If n (W/W0)^-a weights lie above W, their excess is n W0 (W/W0)^(1 - a)/(a - 1). The best estimate of 1/a
// is the mean of ln(w/W0) (Hill, Ann. Statist. 3, 1163 (1975)).
double WeightTail::safe_weight_with_excess(double excess) const {
  constexpr double fitted_weights = 60;  // they give the power to 13%
  constexpr double least_power = 2.5;    // a fit that gives less has not reached the tail, which is steeper
  double count = 0, logarithms = 0;
  std::size_t bin = counts_.size();
  while (bin > 0 && count < fitted_weights)
    --bin, count += counts_[bin], logarithms += counts_[bin] * std::log(centre(bin));
  const double start = edge(bin);
  if (count == 0 || weight_with_excess(excess) <= start) return weight_with_excess(excess);
  // One weight far beyond the others is as likely luck as a sign of more, so those seen get twice the room.
  const double seen = weight_with_excess(2 * excess);
  const double power = std::max(1 / (logarithms / count - std::log(start)), least_power);
  constexpr double furthest = 10;  // times the largest weight seen, for an excess that is next to nothing
  const double fitted = start * std::pow(count * start / ((power - 1) * excess), 1 / (power - 1));
  return std::max(seen, std::min(fitted, furthest * weight_with_excess(0)));
}

}  // namespace femto::generate

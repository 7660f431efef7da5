#include "femto/generate/sampling/kernels/statistics.hpp"

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {

FEMTO_DEVICE void SumMoments::operator()(compute::Group group) const {
  const Span<Moments> partial = group.scratch<Moments>(partials);
  const std::size_t rows = weight.size();
  const std::size_t used = rows < partials ? rows : partials;
  group.for_each(used, [&](std::size_t first) {
    Moments sum;
    for (std::size_t row = first; row < rows; row += partials) {
      const double w = weight[row], m = magnitude[row], on = pole.empty() ? 0 : pole[row],
                   singular = on > 0 ? m : 0;
      const double count = stands_for.empty() ? 1 : stands_for[row];
      sum.add({m > 0 ? count : 0.0, w, w * w, m, m * m, m * m * m, singular, singular, on});
    }
    partial[first] = sum;
  });
  group.once([&] {
    Moments sum;
    for (std::size_t i = 0; i < used; ++i) sum.add(partial[i]);
    total[0].add(sum);
  });
}
FEMTO_KERNEL(SumMoments);

FEMTO_DEVICE void CountLargeWeights::operator()(compute::Item row) const {
  const double ratio = magnitude[row.index] / unit;
  if (ratio >= 1) compute::atomic_add(counts[bin_of(ratio)], 1U);
}
FEMTO_KERNEL(CountLargeWeights);

FEMTO_DEVICE void ShareAmongChannels::operator()(Rows rows) const {
  const Flag counts = rows.load(magnitude) > 0;
  const Real per_density = 1 / rows.load(density);
  for (std::size_t c = 0; c < parts.count(); ++c)
    rows.store(parts[c], select(counts, per_density * rows.load(parts[c]), Real(0)));
}
FEMTO_KERNEL(ShareAmongChannels);

FEMTO_DEVICE void SumOnKnots::operator()(compute::Item grid) const {
  const Span<const double> share = shares[grid.index / (positions.count() / shares.count())];
  const Span<const double> position = positions[grid.index];
  constexpr int last = GridShape::intervals - 1;
  KnotSums sum = sums[grid.index];
  for (std::size_t row = 0; row < share.size(); ++row) {
    const int interval = position[row] < last ? static_cast<int>(position[row]) : last;
    const double weight = squared ? magnitude[row] * magnitude[row] : magnitude[row];
    const double upper = share[row] * (position[row] - interval), lower = share[row] - upper;
    sum.points[interval] += lower;
    sum.points[interval + 1] += upper;
    sum.weights[interval] += lower * weight;
    sum.weights[interval + 1] += upper * weight;
    sum.weights2 += (share[row] * weight) * (share[row] * weight);
  }
  sums[grid.index] = sum;
}
FEMTO_KERNEL(SumOnKnots);

}  // namespace femto::generate

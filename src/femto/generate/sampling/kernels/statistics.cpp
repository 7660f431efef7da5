#include "femto/generate/sampling/kernels/statistics.hpp"

#include <cstring>

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {

FEMTO_DEVICE void SumMoments::operator()(compute::Group group) const {
  const Span<Moments> partial = group.scratch<Moments>(partials);
  const std::size_t rows = weights.weight.size();
  const std::size_t used = rows < partials ? rows : partials;
  group.for_each(used, [&](std::size_t first) {
    Moments sum;
    for (std::size_t row = first; row < rows; row += partials) {
      const double w = weights.weight[row], m = weights.magnitude[row],
                   singular = weights.pole[row] > 0 ? m : 0;
      sum.add({m > 0 ? 1.0 : 0.0, w, w * w, m, m * m, m * m * m, singular, singular, weights.pole[row]});
    }
    partial[first] = sum;
  });
  group.once([&] {
    Moments sum;
    for (std::size_t i = 0; i < used; ++i) sum.add(partial[i]);
    total[0] = sum;
  });
}
FEMTO_KERNEL(SumMoments);

FEMTO_DEVICE void CountLargeWeights::operator()(compute::Item row) const {
  const double ratio = magnitude[row.index] / unit;
  if (!(ratio >= 1)) return;
  // The exponent and the first five bits of the mantissa.
  static_assert(per_octave == 32);
  std::uint64_t bits = 0;
  memcpy(&bits, &ratio, sizeof bits);
  const std::uint64_t bin = (bits >> 47) - 1023 * per_octave;
  compute::atomic_add(counts[bin < bins ? bin : bins - 1], 1U);
}
FEMTO_KERNEL(CountLargeWeights);

FEMTO_DEVICE void ShareAmongChannels::operator()(Rows rows) const {
  const Real magnitude = rows.load(weights.magnitude);
  const Real per_density = (squared ? magnitude * magnitude : magnitude) / rows.load(weights.density);
  for (std::size_t c = 0; c < parts.count(); ++c)
    rows.store(parts[c], select(magnitude > 0, per_density * rows.load(parts[c]), Real(0)));
}
FEMTO_KERNEL(ShareAmongChannels);

FEMTO_DEVICE void SumOnKnots::operator()(compute::Item grid) const {
  const Span<const double> share = shares[grid.index / (positions.count() / shares.count())];
  const Span<const double> position = positions[grid.index];
  double on_knots[GridShape::knots + 1] = {};
  double squares = 0;
  for (std::size_t row = 0; row < share.size(); ++row) {
    const int interval = static_cast<int>(position[row]);
    const double upper = share[row] * (position[row] - interval);
    on_knots[interval] += share[row] - upper;
    on_knots[interval + 1] += upper;
    squares += share[row] * share[row];
  }
  on_knots[GridShape::knots] = squares;
  for (std::size_t i = 0; i < size; ++i) sums[grid.index * size + i] = on_knots[i];
}
FEMTO_KERNEL(SumOnKnots);

}  // namespace femto::generate

#include "femto/generate/clustering/kernels/matching.hpp"

#include "femto/generate/clustering/kernels/vertices.hpp"

namespace femto::generate {

FEMTO_DEVICE void ListEmissions::operator()(Rows rows) const {
  const Integer packed = gather(histories, to_index(rows.load(history)));
  for (std::size_t column = 0; column < scales.count(); ++column) {
    Real passed = 0, found = 0;
    for (int leg = 2; leg < 2 + static_cast<int>(measures.count()); ++leg) {
      const Flag is_emission = has_bit(packed, PackedHistory::emission_vertices + leg);
      found =
          select(is_emission & (passed == static_cast<double>(column)), rows.load(measures[leg - 2]), found);
      passed += select(is_emission, Real(1), Real(0));
    }
    rows.store(scales[column], sqrt(found));
  }
}
FEMTO_KERNEL(ListEmissions);

FEMTO_DEVICE void MultiplyScale::operator()(Rows rows) const {
  const Real value = rows.load(scale);
  rows.store(out, select(value > 0, factor * value, rows.load(otherwise)));
}
FEMTO_KERNEL(MultiplyScale);

FEMTO_DEVICE void TraceBeam::operator()(Rows rows) const {
  const Integer own_flavours = to_index(rows.load(member) * static_cast<double>(flavours_per_member));
  Real fraction = rows.load(x);
  rows.store(out.flavour[0], gather(flavours, own_flavours + side));
  rows.store(out.x[0], fraction);
  rows.store(out.scale[0], rows.load(scales[ScaleColumn::pdf + side]));
  // The first step is no ratio, but dropping points copies every column.
  rows.store(out.x_after[0], Real(0));
  rows.store(out.previous_scale[0], Real(0));
  if (out.count == 1) return;

  ByVertex d, z;
  d.load(rows, measures);
  z.load(rows, fractions);
  const Real factorisation = rows.load(scales[ScaleColumn::factorisation + side]);
  Integer left = gather(steps, to_index(rows.load(history)));
  Real highest = 0;
  for (std::size_t step = 0; step < out.count; ++step) {
    const Integer vertex = four_bits<0>(left), flavour_leg = four_bits<4>(left);
    left = compute::shift_right<8>(left) & ((std::int64_t{1} << 56) - 1);
    const Real before = fraction, share = z.of(vertex);
    fraction = select((share > 0) & (share < 1), share * fraction, fraction);
    const Real scale = select(left == 0, factorisation, min(sqrt(d.of(vertex)), factorisation));
    if (step > 0) {
      const Flag counts = (vertex != 0).as<double>() & (scale > highest);
      rows.store(out.flavour[step], select(counts, gather(flavours, own_flavours + flavour_leg), Real(0)));
      rows.store(out.x[step], before);
      rows.store(out.x_after[step], fraction);
      rows.store(out.scale[step], scale);
      rows.store(out.previous_scale[step], highest);
    }
    highest = max(highest, scale);
  }
}
FEMTO_KERNEL(TraceBeam);

FEMTO_DEVICE void PickRatio::operator()(Rows rows) const {
  Real passed = 0, flavour = 0, x = 1, scale = 0, previous_scale = 0;
  for (const PdfSteps& steps : beams) {
    for (std::size_t step = 1; step < steps.count; ++step) {
      const Flag counts = rows.load(steps.flavour[step]) != 0, picked = counts & (passed == rank);
      flavour = select(picked, rows.load(steps.flavour[step]), flavour);
      x = select(picked, rows.load(steps.x_after[step]), x);
      scale = select(picked, rows.load(steps.scale[step]), scale);
      previous_scale = select(picked, rows.load(steps.previous_scale[step]), previous_scale);
      passed += select(counts, Real(1), Real(0));
    }
  }
  rows.store(out.flavour[0], flavour);
  rows.store(out.x_after[0], x);
  rows.store(out.scale[0], scale);
  rows.store(out.previous_scale[0], previous_scale);
}
FEMTO_KERNEL(PickRatio);

FEMTO_DEVICE void VaryBeam::operator()(Rows rows) const {
  Real last_scale = 0, next_x = 1;
  for (std::size_t step = steps.count; step-- > 0;) {
    const Real flavour = rows.load(steps.flavour[step]), own = rows.load(steps.scale[step]);
    const Flag counts = flavour != 0, is_last = last_scale == 0;
    last_scale = select(counts & is_last, factorisation_factor * own, last_scale);
    rows.store(scale[step],
               select(is_last, factorisation_factor * own, min(emission_factor * own, last_scale)));
    rows.store(divisor_flavour[step], select(is_last, Real(0), flavour));
    rows.store(divisor_x[step], next_x);
    next_x = select(counts, rows.load(steps.x[step]), next_x);
  }
}
FEMTO_KERNEL(VaryBeam);

FEMTO_DEVICE void MultiplyByRatio::operator()(Rows rows) const {
  constexpr double least_divisor = 1e-10;  // MadGraph's
  const Real below = divisor.empty() ? Real(1) : rows.load(divisor);
  rows.store(product,
             select(below < least_divisor, Real(0), rows.load(product) * rows.load(numerator) / below));
}
FEMTO_KERNEL(MultiplyByRatio);

}  // namespace femto::generate

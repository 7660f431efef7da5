#include "femto/generate/ordered/kernels/ordered_weights.hpp"

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {
namespace {

FEMTO_INLINE const ClassRow& class_of(Span<const ClassRow> classes, Span<const double> flow_class,
                                      std::size_t row) {
  return classes[static_cast<std::uint32_t>(flow_class[row])];
}

// A joint's gluon has the propagator 1/(2 p_i.p_j), whether it splits into the pair or is exchanged.
FEMTO_INLINE double squared_propagators(const RingJoints& ring, Columns<const double> p, std::size_t row) {
  double product = 1;
  for (std::size_t joint = 0; joint < ring.count; ++joint) {
    const std::size_t a = 4 * std::size_t{ring.legs[joint][0]}, b = 4 * std::size_t{ring.legs[joint][1]};
    double dot = p[a][row] * p[b][row];
    for (std::size_t i = 1; i < 4; ++i) dot -= p[a + i][row] * p[b + i][row];
    product *= dot;
  }
  return 1 / (product * product);
}

}  // namespace

FEMTO_DEVICE void ChooseFlowClass::operator()(compute::Item row) const {
  const ClassRange range = ranges[static_cast<std::uint32_t>(map[row.index])];
  std::uint32_t low = range.begin;
  for (std::uint32_t count = range.end - range.begin; count > 1; count -= count / 2)
    low += choices[low + count / 2].cumulative <= flow_class[row.index] ? count / 2 : 0;
  flow_class[row.index] = choices[low].index;
  density[row.index] *= choices[low].probability;
}
FEMTO_KERNEL(ChooseFlowClass);

FEMTO_DEVICE void FindPrograms::operator()(compute::Item row) const {
  program[row.index] = class_of(classes, flow_class, row.index).program;
}
FEMTO_KERNEL(FindPrograms);

FEMTO_DEVICE void CrossMomenta::operator()(compute::Item row) const {
  const std::size_t from = order[row.index];
  const ClassRow& own = class_of(classes, flow_class, from);
  for (std::size_t leg = 0; leg < crossed.count() / 4; ++leg) {
    const std::size_t source = own.sources[leg];
    const double sign = (leg < 2) == (source < 2) ? 1 : -1;
    for (std::size_t i = 0; i < 4; ++i)
      crossed[4 * leg + i][row.index] = sign * centred[4 * source + i][from];
  }
}
FEMTO_KERNEL(CrossMomenta);

FEMTO_DEVICE void GatherOrdered::operator()(compute::Item row) const {
  const std::size_t to = order[row.index];
  const ClassRow& own = class_of(classes, flow_class, to);
  double share = 1;
  if (own.first_ring < own.end_ring) {
    double all = 0;
    for (const RingJoints& ring : rings.slice(own.first_ring, own.end_ring - own.first_ring))
      all += squared_propagators(ring, centred, to);
    share = squared_propagators(rings[own.first_ring], centred, to) / all;
  }
  bare_squared[to] = own.factor * share * results[row.index];
}
FEMTO_KERNEL(GatherOrdered);

FEMTO_DEVICE void GuessScales::operator()(Rows rows) const {
  // Above the thresholds of the heavy quarks' PDFs, which must not vanish here where the true ones do not.
  constexpr double least_scale = 10;               // GeV
  constexpr double lambda2 = 0.04, least_kt2 = 4;  // GeV^2, for alpha_s at one loop
  Vector p[max_legs], colourless{0, 0, 0, 0};
  Real hardest2 = least_scale * least_scale;
  for (int leg = 2; leg < collision.legs; ++leg) {
    p[leg] = load_momentum(rows, centred, leg);
    if (has_leg(singlet, leg)) {
      colourless = colourless + p[leg];
    } else {
      hardest2 = max(hardest2, p[leg].pt2() + collision.masses[leg] * collision.masses[leg]);
    }
  }
  const Real guess =
      scale_factor * sqrt(max(hardest2, (colourless.e - colourless.z) * (colourless.e + colourless.z)));
  for (std::size_t i = 0; i < ScaleColumn::count; ++i) {
    const Real given = rows.load(given_scales[i]);
    rows.store(scales[i], select(given > 0, given, guess));
  }
  if (matching_factor.empty()) return;

  // At one loop, 1/alpha_s is proportional to ln(Q^2/Lambda^2).
  const auto per_coupling = [](Real scale2) {
    return log(max(scale2, Real(double{least_kt2})) * (1 / lambda2));
  };
  const Real central = per_coupling(square(rows.load(scales[ScaleColumn::renormalisation])));
  Real factor = 1;
  for (int leg = 2; leg < collision.legs; ++leg) {
    if (!has_leg(jets, leg)) continue;
    const Real pt2 = p[leg].pt2();
    Real kt2 = pt2;
    for (int other = 2; other < collision.legs; ++other) {
      if (other == leg || !has_leg(jets, other)) continue;
      const Real other2 = p[other].pt2();
      // For massless jets this is 2 pT^2 (cosh Delta y - cos Delta phi), or about (pT Delta R)^2.
      kt2 = select(other2 > pt2, min(kt2, 2 * dot(p[leg], p[other]) * sqrt(pt2 / other2)), kt2);
    }
    factor *= central / per_coupling(emission_factor * emission_factor * kt2);
  }
  rows.store(matching_factor, factor);
}
FEMTO_KERNEL(GuessScales);

FEMTO_DEVICE void MultiplyOrderedParts::operator()(compute::Item row) const {
  const ClassRow& own = class_of(classes, flow_class, row.index);
  double sum = 0;
  for (const FlavourTerm& term : luminosity.terms.slice(own.first_term, own.end_term - own.first_term)) {
    const double part = term.factor * luminosity.first_pdfs[term.first_pdf][row.index] *
                        luminosity.second_pdfs[term.second_pdf][row.index];
    sum += part < 0 ? -part : part;
  }
  value[row.index] = sum * own.colour_factor * squared[row.index] * flux[row.index] *
                     (matching_factor.empty() ? 1 : matching_factor[row.index]);
}
FEMTO_KERNEL(MultiplyOrderedParts);

}  // namespace femto::generate

#include "femto/generate/sampling/kernels/weights.hpp"

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {
namespace {

constexpr double picobarn_gev2 = 389379660;

FEMTO_INLINE Real luminosity(Rows rows, const Kinematics& kinematics, const FlavourTerm& term) {
  Real product = term.factor;
  if (kinematics.first_pdfs.count() > 0) product *= rows.load(kinematics.first_pdfs[term.first_pdf]);
  if (kinematics.second_pdfs.count() > 0) product *= rows.load(kinematics.second_pdfs[term.second_pdf]);
  return product;
}

}  // namespace

FEMTO_DEVICE void ChooseStratum::operator()(Rows rows) const {
  rows.store_whole(stratum,
                   to_real(find_interval(cumulative, cumulative.size(), from + width * rows.load(uniform))));
}
FEMTO_KERNEL(ChooseStratum);

FEMTO_DEVICE void GatherIndices::operator()(compute::Item row) const {
  to[row.index] = from[indices[row.index]];
}
FEMTO_KERNEL(GatherIndices);

FEMTO_DEVICE void FindKinematics::operator()(Rows rows) const {
  // Light-cone components lose no digits to a large boost.
  const double first2 = collision.masses[0] * collision.masses[0],
               second2 = collision.masses[1] * collision.masses[1];
  const Vector first = load_momentum(rows, momenta, 0), second = load_momentum(rows, momenta, 1);
  const Real plus = first.e + first.z + second2 / (second.e - second.z),
             minus = second.e - second.z + first2 / (first.e + first.z);
  const Real s = plus * minus, to_centre = sqrt(minus / plus), from_centre = 1 / to_centre;

  Real sum = 0;
  for (int leg = 0; leg < collision.legs; ++leg) {
    const Vector p = load_momentum(rows, momenta, leg);
    const Real transverse_mass2 = p.pt2() + collision.masses[leg] * collision.masses[leg];
    const Real large = p.e + abs(p.z), small = transverse_mass2 / large;
    const Real forward = select(p.z > 0, large, small) * to_centre,
               backward = select(p.z > 0, small, large) * from_centre;
    store_momentum(rows, out.centred, leg,
                   {0.5 * (forward + backward), p.x, p.y, 0.5 * (forward - backward)});
    if (leg < 2) continue;
    sum += choice.dynamical == ScaleChoice::transverse_energy
               ? select(p.pt2() > 0, p.e * sqrt(p.pt2() / p.p2()), Real(0))
               : sqrt(transverse_mass2);
  }
  const Real dynamical = choice.dynamical == ScaleChoice::partonic_energy        ? sqrt(s)
                         : choice.dynamical == ScaleChoice::half_transverse_mass ? 0.5 * sum
                                                                                 : sum;
  for (int i = 0; i < ScaleChoice::count; ++i)
    rows.store(out.scales[i], choice.fixed[i] + choice.factor[i] * dynamical);

  const Real x1 = plus / (2 * collision.beam_energy[0]), x2 = minus / (2 * collision.beam_energy[1]);
  rows.store(out.fractions[0], x1);
  rows.store(out.fractions[1], x2);
  rows.store(out.flux,
             picobarn_gev2 / (2 * sqrt(square(s - first2 - second2) - 4 * first2 * second2) * x1 * x2));
}
FEMTO_KERNEL(FindKinematics);

FEMTO_DEVICE void Weigh::operator()(Rows rows) const {
  Real sum = 0, size = 0;
  for (const FlavourTerm& term : terms) {
    const Real part = luminosity(rows, kinematics, term);
    sum += part;
    size += abs(part);
  }
  const Real rest =
      rows.load(out.squared) * rows.load(kinematics.flux) / (group_probability * rows.load(out.density));
  const Flag finite = is_finite(size * rest);  // fails only on an edge of the phase space
  rows.store(out.weight, select(finite, sum * rest, Real(0)));
  rows.store(out.magnitude, select(finite, size * abs(rest), Real(0)));

  Real first_pole = 0;
  for (std::size_t i = poles.size(); i-- > 0;) {
    Vector p{0, 0, 0, 0};
    for (std::size_t leg = 0; leg < kinematics.centred.count() / 4; ++leg) {
      if (has_leg(poles[i].legs, static_cast<int>(leg)))
        p = p + Real(leg < 2 ? -1.0 : 1.0) * load_momentum(rows, kinematics.centred, leg);
    }
    first_pole = select(abs(p.mass2() - poles[i].mass2) < double{Pole::least_distance},
                        Real(static_cast<double>(i + 1)), first_pole);
  }
  rows.store(out.pole, first_pole);
}
FEMTO_KERNEL(Weigh);

FEMTO_DEVICE void Reject::operator()(Rows rows) const {
  rows.store_flag(accepted, rows.load(magnitude) > maximum * rows.load(uniform));
}
FEMTO_KERNEL(Reject);

FEMTO_DEVICE void CorrectDensity::operator()(Rows rows) const {
  const Real corrected = rows.load(magnitude) * (rows.load(part) / rows.load(density));
  rows.store(magnitude, select(is_finite(corrected), corrected, Real(0)));
}
FEMTO_KERNEL(CorrectDensity);

FEMTO_DEVICE void ChooseFlavours::operator()(Rows rows) const {
  Real total = 0;
  for (const FlavourTerm& each : terms) total += abs(luminosity(rows, kinematics, each));
  const Real target = rows.load(term) * total;
  Real running = 0, chosen = 0;
  for (const FlavourTerm& each : terms.slice(0, terms.size() - 1)) {
    running += abs(luminosity(rows, kinematics, each));
    chosen += select(running < target, Real(1), Real(0));
  }
  rows.store(term, chosen);
}
FEMTO_KERNEL(ChooseFlavours);

FEMTO_DEVICE void WeighChosenFlavours::operator()(Rows rows) const {
  const Real chosen = rows.load(term);
  Real part = 0;
  for (std::size_t i = 0; i < terms.size(); ++i)
    part = select(chosen == static_cast<double>(i), luminosity(rows, kinematics, terms[i]), part);
  rows.store(out, part * rows.load(squared));
}
FEMTO_KERNEL(WeighChosenFlavours);

}  // namespace femto::generate

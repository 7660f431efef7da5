// The scales of a clustering. Three vertices along each beam matter (see `History::BeamLine`): its first, the
// last that it reaches by radiating jets alone, and the central one, after which it has no colour. Then
//   mu_F = (d_last d_central)^(1/4) for each beam,  mu_R = sqrt(mu_F1 mu_F2).
// So Drell-Yan gets the mass of its lepton pair, and a pair of top quarks their transverse mass.

#include "femto/generate/clustering/kernels/merging.hpp"

namespace femto::generate {
namespace {

FEMTO_INLINE Integer radiated_count(const ClusteringTables& tables, const Clustering& clustering) {
  return four_bits<PackedHistory::radiated_count>(gather(tables.histories, to_index(clustering.history)));
}

FEMTO_INLINE void replace_where(Flag flag, const Clustering& other, Clustering& clustering) {
  for (int leg = 2; leg < clustering.measures.legs; ++leg) {
    clustering.measures.at[leg] = select(flag, other.measures.at[leg], clustering.measures.at[leg]);
    clustering.fractions.at[leg] = select(flag, other.fractions.at[leg], clustering.fractions.at[leg]);
  }
  clustering.core = select(flag, other.core, clustering.core);
  clustering.history = select(flag, other.history, clustering.history);
  clustering.pair_measure = select(flag, other.pair_measure, clustering.pair_measure);
}

struct BeamVertices {
  Integer first, last, central;

  FEMTO_INLINE explicit BeamVertices(Integer word)
      : first(four_bits<PackedHistory::first>(word)),
        last(four_bits<PackedHistory::last>(word)),
        central(four_bits<PackedHistory::central>(word)) {}
};

// Returns whether the point passes. The measures are raised or replaced where the scales ask for it.
FEMTO_INLINE Flag set_scales(const ClusterPartons& kernel, Rows rows, Clustering& clustering) {
  constexpr double least_pair_measure = 4, least_factorisation_scale = 2;  // GeV^2 and GeV, as in MadGraph
  const ClusteringRules& rules = kernel.rules;
  ByVertex& d = clustering.measures;
  const Integer history = gather(kernel.tables.histories, to_index(clustering.history));
  const BeamVertices beams[2] = {BeamVertices(history),
                                 BeamVertices(compute::shift_right<PackedHistory::per_beam>(history))};
  const Flag coloured[2] = {!equal(beams[0].last, 0), !equal(beams[1].last, 0)};

  const Flag takes_pair =
      has_bit(history, PackedHistory::core_is_qcd_pair) & (clustering.pair_measure > least_pair_measure);
  d.set(select(takes_pair, clustering.core, Integer(0)), clustering.pair_measure);
  Flag fails = Flag::filled(false);
  for (int leg = 2; leg < d.legs && rules.xqcut > 0; ++leg)
    fails |= has_bit(history, PackedHistory::cut_vertices + leg) & (d.at[leg] < rules.xqcut * rules.xqcut);
  for (int side = 0; side < 2 && rules.least_central_scale > 0; ++side)
    fails |= coloured[side] & (sqrt(d.of(beams[side].central)) < rules.least_central_scale);

  for (const BeamVertices& beam : beams) d.set(beam.last, max(d.of(beam.last), d.of(beam.first)));
  Real given[2];
  for (int side = 0; side < 2; ++side)
    given[side] = rows.load(kernel.given_scales[ScaleColumn::factorisation + side]);
  for (int side = 2; rules.matches && side-- > 0;)
    d.set(select((given[0] > 0) & (given[1] > 0), beams[side].central, Integer(0)), square(given[side]));

  // Each coloured beam has the geometric mean of its last and central vertices, and mu_R the mean of those.
  Real mean[2];
  for (int side = 0; side < 2; ++side)
    mean[side] = sqrt(sqrt(d.of(beams[side].last) * d.of(beams[side].central)));
  const Real core = sqrt(d.of(clustering.core));
  const Flag has_colour = coloured[0] | coloured[1];
  const Real found =
      select(coloured[0] & coloured[1], sqrt(mean[0] * mean[1]), select(has_colour, mean[0] + mean[1], core));
  const Real given_renormalisation = rows.load(kernel.given_scales[ScaleColumn::renormalisation]);
  rows.store(kernel.scales[ScaleColumn::renormalisation],
             select(given_renormalisation > 0, given_renormalisation, rules.scale_factor * found));

  const Flag share_one = equal(beams[0].central, beams[1].central) & (given[0] == 0) & (given[1] == 0);
  for (int side = 0; side < 2; ++side) {
    const Real first = sqrt(d.of(beams[side].first));
    const Real own = select(coloured[side], select(share_one, max(mean[0], mean[1]), mean[side]),
                            select(has_colour, first, core));
    const Real factorisation = select(given[side] > 0, given[side], rules.scale_factor * own);
    const Real for_pdf = rules.reweights_pdfs ? min(first, factorisation) : factorisation;
    rows.store(kernel.scales[ScaleColumn::factorisation + side], factorisation);
    rows.store(kernel.scales[ScaleColumn::pdf + side], for_pdf);
    if (rules.has_pdf[side])
      fails |= (for_pdf < least_factorisation_scale) & ((given[side] == 0) | (for_pdf < given[side]));
  }
  return !fails;
}

}  // namespace

FEMTO_DEVICE void FindResonances::operator()(Rows rows) const {
  const Integer own = to_index(rows.load(diagram));
  const Integer bit = gather(tables.bit, own);
  const Integer word = to_index(to_real(gather(tables.word, own)) * static_cast<double>(distances.count()));
  for (std::size_t i = 0; i < distances.count(); ++i) {
    const ResonantLine& line = tables.resonant_lines[i];
    const Flag has_it =
        !equal(gather(tables.with_resonance.bits, word + static_cast<std::int64_t>(i)) & bit, 0);
    Real distance = 0;  // a stage of a decay chain always resonates, and wins over any other line
    if (!line.is_decay && any(has_it)) {
      Vector p{0, 0, 0, 0};
      for (int leg = 2; leg < tables.legs; ++leg) {
        if (has_leg(line.legs, leg)) p = p + load_momentum(rows, momenta, leg);
      }
      distance = abs(sqrt(abs(p.mass2())) - line.mass) * (1 / line.width);
    }
    rows.store(distances[i], select(has_it & (distance < bw_cutoff), distance, Real(-1)));
  }
  // Of a mother and a daughter of one species, only the one nearer to its pole counts.
  for (const NestedLines& lines : tables.nested_lines) {
    const Real mother = rows.load(distances[lines.mother]), daughter = rows.load(distances[lines.daughter]);
    rows.store(distances[lines.mother], select((daughter >= 0) & (daughter <= mother), Real(-1), mother));
    rows.store(distances[lines.daughter], select((mother >= 0) & (mother < daughter), Real(-1), daughter));
  }
}
FEMTO_KERNEL(FindResonances);

FEMTO_DEVICE void ClusterPartons::operator()(Rows rows) const {
  const Integer own = to_index(rows.load(diagram));
  Candidates candidates(tables, rows.scratch());
  rules.along_diagram ? candidates.take_only(own) : candidates.take_alike(own, rows, resonances);
  Clustering clustering;
  Merging(*this, rows, candidates).run(own, clustering);

  // A clustering must not make radiation of a jet that the point's diagram has as part of the hard process,
  // or the other way round.
  const Integer count = radiated_count(tables, clustering);
  if (!rules.along_diagram && any(count != gather(tables.radiated_count, own))) {
    candidates.take_only(own);
    Clustering along;
    Merging(*this, rows, candidates).run(own, along);
    replace_where(!equal(count, radiated_count(tables, along)), along, clustering);
  }

  rows.store_flag(passes, set_scales(*this, rows, clustering));
  rows.store(history, clustering.history);
  clustering.measures.store(rows, measures);
  clustering.fractions.store(rows, fractions);
}
FEMTO_KERNEL(ClusterPartons);

}  // namespace femto::generate

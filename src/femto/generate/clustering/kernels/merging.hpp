#pragma once

// The clustering itself: lines merge in pairs, as far as some diagram allows it, until three are left.
//
// The pair with the least measure d merges first. With hadron beams, d is the longitudinally invariant
// kT^2 (Catani, Dokshitzer, Seymour and Webber, Nucl. Phys. B 406, 187 (1993)), and that to a beam is mT^2.
// With lepton beams it is the Durham measure (Catani et al., Phys. Lett. B 269, 432 (1991)). A resonance's
// daughters have their mass squared.

#include "femto/generate/clustering/kernels/vertices.hpp"

namespace femto::generate {

FEMTO_INLINE Flag equal(Integer a, Integer b) { return (a == b).as<double>(); }

/// The diagrams that can still give the clustering, as a set in scratch memory.
class Candidates {
 public:
  FEMTO_INLINE Candidates(const ClusteringTables& tables, Scratch words) : tables_(tables), words_(words) {}

  FEMTO_INLINE void take_only(Integer diagram) {
    const Integer word = gather(tables_.word, diagram), bit = gather(tables_.bit, diagram);
    for (std::size_t w = 0; w < tables_.words; ++w)
      put(w, select(word == static_cast<std::int64_t>(w), bit, Integer(0)));
  }

  /// Those with the diagram's power of g_s and a width on the legs of each of its resonances.
  FEMTO_INLINE void take_alike(Integer diagram, Rows rows, Columns<const double> resonances) {
    const Integer power = gather(tables_.strong_power, diagram);
    for (std::size_t w = 0; w < tables_.words; ++w) put(w, gather(tables_.with_strong_power.word(w), power));
    for (std::size_t line = 0; line < resonances.count(); ++line) {
      const Flag resonates = rows.load(resonances[line]) >= 0;
      for (std::size_t w = 0; w < tables_.words && any(resonates); ++w)
        put(w, select(resonates, get(w) & tables_.with_width.word(w)[line], get(w)));
    }
  }

  FEMTO_INLINE Flag allow(Integer legs, Flag asked) const {
    Flag found = Flag::filled(false);
    for (std::size_t w = 0; w < tables_.words && any(asked & !found); ++w)
      found |= !equal(get(w) & with_propagator(w, legs), 0);
    return found & asked;
  }

  FEMTO_INLINE void keep_with(Integer legs) {
    for (std::size_t w = 0; w < tables_.words; ++w) put(w, get(w) & with_propagator(w, legs));
  }

  FEMTO_INLINE Real first() const {
    Real index = 0;
    for (std::size_t w = tables_.words; w-- > 0;) {
      // As a real number, the lowest bit has its place in the exponent.
      const Integer lowest = get(w) & (0 - get(w));
      const Integer place = compute::shift_right<52>(compute::bits_as<std::int64_t>(to_real(lowest))) - 1023;
      index =
          select(lowest == 0, index, to_real(place + static_cast<std::int64_t>(w * DiagramSets::per_word)));
    }
    return index;
  }

 private:
  FEMTO_INLINE Integer get(std::size_t word) const {
    return compute::bits_as<std::int64_t>(Real(words_[word]));
  }
  FEMTO_INLINE void put(std::size_t word, Integer bits) { words_[word] = compute::bits_as<double>(bits); }
  FEMTO_INLINE Integer with_propagator(std::size_t word, Integer legs) const {
    return gather(tables_.with_propagator.word(word), compute::shift_right<1>(legs));
  }

  const ClusteringTables& tables_;
  Scratch words_;
};

struct Clustering {
  ByVertex measures, fractions;
  Integer core;
  Real history;       ///< its index
  Real pair_measure;  ///< if the last merger was of outgoing lines, the product of their m_T, and otherwise 0
};

/// A line keeps the place of its lowest leg.
class Merging {
 public:
  FEMTO_INLINE Merging(const ClusterPartons& kernel, Rows rows, Candidates& candidates)
      : kernel_(kernel),
        rows_(rows),
        candidates_(candidates),
        count_(kernel.tables.legs),
        leptonic_(!kernel.rules.has_pdf[0] && !kernel.rules.has_pdf[1]),
        tilt_(select(rows.load(kernel.coin) < 0.5, Real(tie_breaker), Real(-tie_breaker))) {
    for (int leg = 0; leg < count_; ++leg) {
      p_[leg] = load_momentum(rows, kernel.momenta, leg);
      mass2_[leg] = kernel.tables.masses[leg] * kernel.tables.masses[leg];
      // The first beam holds the legs on its far side, so that every merger is an exclusive or.
      legs_[leg] = leg == 0 ? first_legs(count_) ^ 1 : single_leg(leg);
    }
  }

  FEMTO_DEVICE void run(Integer diagram, Clustering& result) {
    result.measures.legs = result.fractions.legs = count_;
    for (int leg = 2; leg < count_; ++leg) result.measures.at[leg] = 0, result.fractions.at[leg] = 1;
    result.pair_measure = 0;
    core_measure_ = beam_measure(p_[0] + p_[1]);
    for (int lines = count_; lines > 3; --lines) merge(nearest_pair(), lines, result);

    Real core = 2;
    for (int leg = 3; leg < count_; ++leg) core = select(legs_[leg] == 0, core, Real(leg));
    result.core = to_index(core);
    result.measures.set(result.core, core_measure_);
    // The species are those of the point's own diagram, if it is left.
    const ClusteringTables& tables = kernel_.tables;
    const Real first = candidates_.first();
    const Flag is_left = equal(gather(tables.topology, to_index(first)), gather(tables.topology, diagram));
    result.history =
        select(is_left, to_real(diagram), first) + (core - 2) * static_cast<double>(tables.diagrams);
  }

 private:
  // The last two outgoing lines balance, and so tie. This tilts their measures, by more than rounding does
  // and by less than `penalty`.
  static constexpr double tie_breaker = 1e-8;
  // On the measures of mergers that should lose to an emission along the beam's own direction. It is
  // MadGraph's value, as are the next two.
  static constexpr double penalty = 1 + 1e-6;
  static constexpr double light_mass2 = 1;            // GeV^2
  static constexpr double least_boosted_mass2 = 100;  // GeV^2

  struct Pair {
    Real measure;
    Integer kept, removed;
    Flag resonant;
  };

  FEMTO_INLINE static Vector either(Flag flag, const Vector& yes, const Vector& no) {
    return {select(flag, yes.e, no.e), select(flag, yes.x, no.x), select(flag, yes.y, no.y),
            select(flag, yes.z, no.z)};
  }
  FEMTO_INLINE static Real dot3(const Vector& a, const Vector& b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
  }

  FEMTO_INLINE Real beam_measure(const Vector& p) const {
    return leptonic_ ? p.e * p.e : (p.e - p.z) * (p.e + p.z);
  }

  FEMTO_INLINE Flag is_resonance(Integer legs) const {
    Flag found = Flag::filled(false);
    for (std::size_t line = 0; line < kernel_.resonances.count(); ++line)
      found |=
          equal(legs, kernel_.tables.resonant_lines[line].legs) & (rows_.load(kernel_.resonances[line]) >= 0);
    return found;
  }

  // Durham's measure, or with hadrons max(m^2) + 2 min(pT^2) (cosh Delta eta - cos Delta phi), in which
  // pT_a pT_b (cosh Delta eta - cos Delta phi) = |p_a| |p_b| - p_a.p_b.
  FEMTO_INLINE Real outgoing_measure(int a, int b, const Real* to_beam) const {
    const Real sizes = sqrt(p_[a].p2() * p_[b].p2()), apart = 2 * (sizes - dot3(p_[a], p_[b]));
    if (leptonic_) return square(min(p_[a].e, p_[b].e)) * apart / sizes;
    const double per_radius2 = 1 / (kernel_.rules.radius * kernel_.rules.radius);
    const Real measure =
        max(mass2_[a], mass2_[b]) +
        per_radius2 * apart * sqrt(min(p_[a].pt2(), p_[b].pt2()) / max(p_[a].pt2(), p_[b].pt2()));
    if (!kernel_.rules.light_lines_follow_heavy) return measure;
    const Flag a_is_light = mass2_[a] < light_mass2, b_is_light = mass2_[b] < light_mass2;
    return select(a_is_light & !b_is_light, to_beam[a] * penalty,
                  select(b_is_light & !a_is_light, to_beam[b] * penalty, measure));
  }

  FEMTO_INLINE Pair nearest_pair() const {
    Pair nearest{0, 0, 0, Flag::filled(false)};
    Real to_beam[max_legs];
    for (int b = 2; b < count_; ++b) {
      to_beam[b] = beam_measure(p_[b]) * (1 + tilt_ * static_cast<double>(b));
      for (int a = 0; a < b; ++a) {
        const Integer legs = legs_[a] ^ legs_[b];
        const Flag allowed = candidates_.allow(legs, !(equal(legs_[a], 0) | equal(legs_[b], 0)));
        if (!any(allowed)) continue;
        Pair pair{to_beam[b], a, b, Flag::filled(false)};
        if (a < 2) {
          pair.measure = select(p_[a].z * p_[b].z < 0, pair.measure * penalty, pair.measure);
        } else {
          pair.resonant = is_resonance(legs);
          pair.measure = select(pair.resonant, (p_[a] + p_[b]).mass2(), outgoing_measure(a, b, to_beam));
        }
        const Flag wins = allowed & (equal(nearest.removed, 0) | (pair.measure < nearest.measure));
        nearest = {select(wins, pair.measure, nearest.measure), select(wins, pair.kept, nearest.kept),
                   select(wins, pair.removed, nearest.removed),
                   (wins & pair.resonant) | (nearest.resonant & !wins)};
      }
    }
    return nearest;
  }

  FEMTO_INLINE void merge(const Pair& pair, int lines, Clustering& result) {
    Vector removed = p_[2], kept = p_[0];
    Real removed_mass2 = 0;
    Integer removed_legs = 0, legs = 0;
    for (int leg = 2; leg < count_; ++leg) {
      const Flag goes = equal(pair.removed, leg);
      removed = either(goes, p_[leg], removed);
      removed_mass2 = select(goes, mass2_[leg], removed_mass2);
      removed_legs = select(goes, legs_[leg], removed_legs);
      legs_[leg] = select(goes, Integer(0), legs_[leg]);
    }
    const Real before = (p_[0] + p_[1]).mass2();
    for (int leg = 0; leg + 1 < count_; ++leg) {
      const Flag stays = equal(pair.kept, leg);
      kept = either(stays, p_[leg], kept);
      p_[leg] = either(stays, leg < 2 ? p_[leg] - removed : p_[leg] + removed, p_[leg]);
      mass2_[leg] =
          select(stays, select(pair.resonant, pair.measure, max(mass2_[leg], removed_mass2)), mass2_[leg]);
      legs_[leg] = select(stays, legs_[leg] ^ removed_legs, legs_[leg]);
      legs = select(stays, legs_[leg], legs);
    }
    candidates_.keep_with(legs);

    // Outgoing mergers do not change the sum of the outgoing lines, which the core has in the end. Its
    // measure is taken in the frame of the last emission.
    const Flag is_emission = (pair.kept < 2).as<double>();
    const Vector incoming = p_[0] + p_[1];
    core_measure_ = select(is_emission, beam_measure(incoming), core_measure_);
    result.measures.set(pair.removed, pair.measure);
    // z is the ratio of the partonic s after and before an emission.
    result.fractions.set(pair.removed, incoming.mass2() / before);
    if (lines == 4)
      result.pair_measure = select(is_emission, Real(0), sqrt(beam_measure(kept) * beam_measure(removed)));
    const Flag changes_frame = is_emission & (incoming.mass2() > least_boosted_mass2);
    if (lines > 4 && any(changes_frame)) go_to_rest_frame(changes_frame, incoming);
  }

  // Boosts to the incoming pair's rest frame, and turns their axis u by the least angle onto the nearer of
  // +z and -z, called n. That turn is two reflections: v - (v.(u + n)) (u + n)/(1 + u.n) + 2 (v.u) n.
  FEMTO_INLINE void go_to_rest_frame(Flag changes, const Vector& incoming) {
    const Real mass = sqrt(incoming.mass2()), per_mass = 1 / mass, per_sum = 1 / (incoming.e + mass);
    const auto at_rest = [&](const Vector& p) {
      const Real e = dot(p, incoming) * per_mass, along = (p.e + e) * per_sum;
      return Vector{e, p.x - along * incoming.x, p.y - along * incoming.y, p.z - along * incoming.z};
    };
    const Vector first = at_rest(p_[0]), u = (1 / sqrt(first.p2())) * first;
    const Real n = copysign(Real(1), u.z), per_bisector = 1 / (1 + n * u.z);
    for (int leg = 0; leg < count_; ++leg) {
      const Vector v = at_rest(p_[leg]);
      const Real along = dot3(v, u), reflected = (along + n * v.z) * per_bisector;
      p_[leg] = either(changes, {v.e, v.x - reflected * u.x, v.y - reflected * u.y, n * along}, p_[leg]);
    }
  }

  const ClusterPartons& kernel_;
  Rows rows_;
  Candidates& candidates_;
  int count_;
  bool leptonic_;
  Real tilt_;
  Vector p_[max_legs];
  Real mass2_[max_legs];
  Integer legs_[max_legs];  // 0 once a line has gone
  Real core_measure_;
};

}  // namespace femto::generate

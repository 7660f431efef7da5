#pragma once

// MadGraph's kT clustering of an event along the diagrams, and the scales that follow from it.
//
// Partons are merged backwards, the softest first, until a 2 -> 1 core is left. The result is the history
// that a shower would most likely have had, as in the CKKW method (Catani, Krauss, Kuhn and Webber,
// hep-ph/0109231). Each vertex has a measure d, which is about its kT^2, and a momentum fraction z. The rules
// and their constants are those of MadGraph5_aMC@NLO 3.5 (arXiv:1405.0301) for `dynamical_scale_choice = -1`,
// and docs/scales.md explains them.

#include "femto/compute/view.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

using compute::Columns;
using compute::Span;

/// Sets of diagrams, a bit for each diagram, as [word][set].
struct DiagramSets {
  static constexpr std::size_t per_word = 63;  ///< so that a word is never negative

  Span<const std::int64_t> bits;
  std::size_t count = 0;

  FEMTO_INLINE Span<const std::int64_t> word(std::size_t index) const {
    return bits.slice(index * count, count);
  }
};

/// An s-channel line with a width.
struct ResonantLine {
  LegSet legs;
  bool is_decay;
  double mass, width;
};

/// Two such lines of one species, of which the mother holds the daughter.
struct NestedLines {
  std::uint32_t mother, daughter;
};

/// A `History` in a word: four bits for each of its vertices, and then sets of vertices.
struct PackedHistory {
  /// Where the fields start. The second beam's follow the first's at a distance of `per_beam`.
  enum : int { first = 0, last = 4, central = 8, per_beam = 12, radiated_count = 24, core_is_qcd_pair = 28 };
  enum : int { cut_vertices = 32, emission_vertices = 48 };
  static_assert(max_legs < 15);
};

struct ClusteringTables {
  int legs;
  std::size_t diagrams, words;
  double masses[max_legs];

  DiagramSets with_propagator;    ///< by its legs on the side without the first, halved
  DiagramSets with_strong_power;  ///< counted from the least, as is `strong_power`
  Span<const ResonantLine> resonant_lines;
  Span<const NestedLines> nested_lines;
  DiagramSets with_resonance;  ///< by resonant line, as is the next
  DiagramSets with_width;      ///< on that line's legs

  // By diagram:
  Span<const std::int64_t> word, bit, strong_power;
  Span<const std::int64_t> topology;        ///< equal for those that differ only in their species
  Span<const std::int64_t> radiated_count;  ///< or -1 if it depends on the core

  // By core and then by diagram:
  Span<const std::int64_t> histories;
  Span<const std::int64_t>
      steps[2];  ///< of each beam: four bits for each step's vertex, then four for its leg
};

/// Finds which lines of each point's diagram are resonances.
struct FindResonances {
  ClusteringTables tables;
  double bw_cutoff;
  Columns<const double> momenta;
  Span<const double> diagram;
  Columns<double> distances;  ///< of each resonant line from its pole, in widths; negative if it is none
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The columns of an event's scales.
struct ScaleColumn {
  /// The last two have one for each beam. A PDF is taken at its factorisation scale, unless MLM reweights it.
  enum : std::size_t { renormalisation = 0, factorisation = 1, pdf = 3, count = 5 };
};

struct ClusteringRules {
  bool has_pdf[2];
  bool light_lines_follow_heavy;  ///< a light line joins a heavy one at its own m_T
  bool along_diagram;
  bool matches, reweights_pdfs;
  double radius, xqcut, least_central_scale, scale_factor;
};

/// Needs scratch memory for a set of diagrams.
struct ClusterPartons {
  ClusteringTables tables;
  ClusteringRules rules;
  Columns<const double> momenta;  ///< in the partons' centre-of-mass frame
  Span<const double> diagram;
  Span<const double> coin;  ///< a uniform number, which settles ties
  Columns<const double> resonances;
  Columns<const double> given_scales;  ///< 0 for those that the clustering is to find

  Span<double> history;       ///< an index into the tables
  Columns<double> measures;   ///< d of each vertex, from leg 2 on
  Columns<double> fractions;  ///< z of each vertex
  Columns<double> scales;
  Span<std::uint32_t> passes;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

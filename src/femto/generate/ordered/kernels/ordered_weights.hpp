#pragma once

// The first weight of a point of the many-jet sampler. At leading order in 1/N_c, colour flows do not
// interfere, and |M|^2 is the sum of their ordered amplitudes' squares. Each point takes one flow. Only those
// that survive a rejection on this weight get the exact colour sum, as Frederix and Vitos proposed
// (arXiv:2409.12128). That later step corrects every approximation made here, so these cost efficiency and
// never accuracy. A class is the flows that differ by swaps of identical outgoing particles.

#include "femto/generate/integrand/kernels/weights.hpp"

namespace femto::generate {

/// What the first weight needs to know of a class of colour flows.
struct ClassRow {
  std::uint32_t program;
  std::uint32_t first_term, end_term;  ///< of its group's luminosity
  std::uint32_t first_ring,
      end_ring;                    ///< among the `RingJoints`, its own first; none if its flow has but one
  std::uint8_t sources[max_legs];  ///< for each leg of the program, that of the ring with its momentum
  double factor;                   ///< on the program's result: the multiplicity, and the couplings' ratio
  double colour_factor;            ///< about |M|^2 over the sum of the flows' squares
};

/// The pairs of a quark and an antiquark that one of a flow's rings makes neighbours.
struct RingJoints {
  std::uint8_t count;
  std::uint8_t legs[max_legs / 2][2];
};

/// One of the classes that a map serves.
struct ClassChoice {
  double cumulative;  ///< the probability of those before it
  double probability;
  std::uint32_t index;
};

struct ClassRange {
  std::uint32_t begin, end;
};

/// Draws each point's class, and multiplies its density by that one's probability.
struct ChooseFlowClass {
  Span<const ClassRange> ranges;  ///< by map
  Span<const ClassChoice> choices;
  Span<const double> map;
  Span<double> flow_class;  ///< brings a uniform number
  Span<double> density;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

struct FindPrograms {
  Span<const ClassRow> classes;
  Span<const double> flow_class;
  Span<std::uint32_t> program;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

/// Puts the momenta of row `order[i]` in row i, on the legs of its class's program. A leg that moves between
/// the initial and the final state has its momentum reversed, so one program serves all crossings.
struct CrossMomenta {
  Span<const ClassRow> classes;
  Span<const double> flow_class;
  Span<const std::uint32_t> order;
  Columns<const double> centred;
  Columns<double> crossed;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

/// Takes the programs' results back to their rows, with the classes' factors. The classes of a flow with
/// several rings share its amplitude, each taking the peaks that its own maps follow.
struct GatherOrdered {
  Span<const ClassRow> classes;
  Span<const RingJoints> rings;
  Columns<const double> centred;
  Span<const double> flow_class;
  Span<const std::uint32_t> order;
  Span<const double> results;
  Span<double> bare_squared;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

/// Stands in for the clustering. A scale that is 0 becomes the largest transverse mass, and with MLM matching
/// each jet takes alpha_s at its kT from the beams or a harder jet.
struct GuessScales {
  Collision collision;
  LegSet singlet, jets;
  double scale_factor, emission_factor;
  Columns<const double> centred, given_scales;
  Columns<double> scales;
  Span<double> matching_factor;  ///< empty without matching
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The size of the integrand at leading colour.
struct MultiplyOrderedParts {
  Span<const ClassRow> classes;
  Span<const double> flow_class;
  Luminosity luminosity;
  Span<const double> squared, flux;
  Span<const double> matching_factor;  ///< empty without matching
  Span<double> value;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

}  // namespace femto::generate

#pragma once

// The run card's cuts, which act on partons with no jet algorithm. The host turns each setting into windows
// on a few quantities. As in MadGraph, the cuts named after eta use the true rapidity, and
// Delta R^2 = Delta y^2 + Delta phi^2.

#include "femto/compute/view.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// A window on one quantity of some outgoing particles, in the laboratory frame.
struct Cut {
  enum class Quantity : std::uint8_t {
    pt,      ///< of the sum, as are the next two
    energy,  ///< in the partons' centre-of-mass frame
    mass,
    rapidity,        ///< in size, of one particle
    distance,        ///< Delta R of a pair
    kt,              ///< min(pT) Delta R of a pair: the kT algorithm's distance
    lepton_kt,       ///< min(E) sqrt(2 (1 - cos theta)) of a pair: the Durham algorithm's
    nth_pt,          ///< of the `rank`-th hardest
    hardest_pt_sum,  ///< of the `rank` hardest
    tag_rapidity,    ///< the lesser size of the two hardest's rapidities; negative if they share a hemisphere
    tag_gap,         ///< between those rapidities
    isolation,  ///< of the photon `rank` from `legs`: the worst ratio of their pT to what smooth isolation
                ///< allows
  };

  Quantity quantity;
  LegSet legs;
  double least;
  double most;
  int rank = 0;
  bool alternative = false;  ///< only one of the cuts marked so need be met
  double radius = 0;         ///< of the isolation cone
  double power = 0;

  /// With its limits reversed, a cut takes out the window between them.
  FEMTO_INLINE bool is_veto() const { return least > most; }
  bool operator==(const Cut&) const = default;
};

struct ApplyCuts {
  compute::Span<const Cut> cuts;
  compute::Columns<const double> momenta;
  compute::Span<std::uint32_t> passes;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

#pragma once

#include <vector>

#include "femto/generate/ordered/crossings.hpp"

namespace femto::generate {

/// A leading-colour flow of a group, which stands for those that differ from it only by swaps of identical
/// outgoing particles.
struct Ordering {
  /// Each runs from an incoming antiquark through gluons to a quark. Gluons alone have one, which is closed.
  std::vector<std::vector<int>> strings;
  bool is_closed = false;
  double multiplicity = 0;

  Flow flow() const;
  /// The strings joined end to start, with each quark beside an antiquark of its flavour where that can be,
  /// and then cut at the beams. Both runs of outgoing legs lead from the first beam to the second.
  std::array<std::vector<int>, 2> runs(const Diagrams& diagrams, const Model& model) const;
};

/// For each leg, the first coloured outgoing one that has the same particle in all members, or else itself.
LegMap identical_legs(const SubprocessGroup& group, const Model& model);

/// All of them, whether or not their amplitudes vanish.
std::vector<Ordering> orderings_of(const SubprocessGroup& group, const Model& model);

}  // namespace femto::generate

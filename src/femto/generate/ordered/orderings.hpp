#pragma once

#include <vector>

#include "femto/generate/ordered/crossings.hpp"

namespace femto::generate {

/// Where the end of one colour string meets the start of the next.
using Joint = std::array<int, 2>;

/// A flow's strings joined end to start, and then cut at the beams.
struct JoinedStrings {
  std::array<std::vector<int>, 2> runs;  ///< of outgoing legs; both lead from the first beam to the second
  std::vector<Joint> joints;
};

/// A leading-colour flow of a group, which stands for those that differ from it only by swaps of identical
/// outgoing particles.
struct Ordering {
  /// Each runs from an incoming antiquark through gluons to a quark. Gluons alone have one, which is closed.
  std::vector<std::vector<int>> strings;
  bool is_closed = false;
  double multiplicity = 0;

  Flow flow() const;
  /// Every way to join the strings with each quark beside an antiquark of its flavour, as far as that can be.
  /// There are several if three quark lines are alike, and the amplitude then has the peaks of all.
  std::vector<JoinedStrings> rings(const Diagrams& diagrams, const Model& model) const;
};

/// For each leg, the first coloured outgoing one that has the same particle in all members, or else itself.
LegMap identical_legs(const SubprocessGroup& group, const Model& model);

/// All of them, whether or not their amplitudes vanish.
std::vector<Ordering> orderings_of(const SubprocessGroup& group, const Model& model);

}  // namespace femto::generate

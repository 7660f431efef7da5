#pragma once

#include <map>

#include "femto/cc/equations/j_scheme/coupled_states.hpp"

namespace femto::cc {

/// A hole's sector, and its place there.
struct HoleOrbit {
  int sector, radial;

  auto operator<=>(const HoleOrbit&) const = default;
};

/// A normalised, antisymmetric state of three holes.
struct HoleTripleState {
  /// The state's overlap with |(jk)K, i>, for j <= k. It is doubled where j < k, to stand for both orders.
  struct Parent {
    HoleOrbit j, k, i;
    int twice_k;
    double coefficient;
  };

  std::array<HoleOrbit, 3> orbits;
  std::vector<Parent> parents;
};

/// An orthonormal basis for each channel, in the order of the orbits. Checkpoints rely on that order.
std::map<QuantumNumbers, std::vector<HoleTripleState>> hole_triple_states(const OrbitSpace& holes);

}  // namespace femto::cc

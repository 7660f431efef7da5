#pragma once

#include "femto/cc/config.hpp"
#include "femto/cc/equations/m_scheme/partition.hpp"

namespace femto::cc {

/// The numbers of independent elements that the symmetry allows, found without listing them.
struct ProblemSize {
  /// The ovvv elements take the longest to count, and only singles and triples need them.
  ProblemSize(const Partition& partition, const Config& config);

  /// The memory that each rank needs. `makes_ladder` if the four-particle elements are not stored.
  double bytes(const Config& config, bool makes_ladder, int ranks, int threads) const;

  double holes, particles;
  double singles = 0, doubles = 0;
  double oooo = 0, ooov = 0, ovvo = 0, ovvv = 0, vvvv = 0;
  double fock = 0, channels = 0;
  double widest_channel = 0;  ///< in pairs of particles
};

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/j_scheme/coupled_states.hpp"
#include "femto/cc/kernels/coupled_triples.hpp"

namespace femto::cc {

/// The array X[(bc)Y, a; h] of one total channel, for `triples_width` states h of three holes. It has a
/// matrix for each channel Y of the pair, whose columns are a and then h.
struct TriplesLayout {
  struct Matrix {
    std::int64_t offset = 0;
    int columns = 0;
    std::vector<int> first_columns;  ///< of each sector of a, or -1
  };

  /// `pairs` are those of two particles, in the `channels`.
  TriplesLayout(const CoupledStates& pairs, std::span<const QuantumNumbers> channels,
                const QuantumNumbers& total);

  /// How to antisymmetrise X in its particles, and what each amplitude then weighs in the energy.
  std::pair<std::vector<TriplesTile>, std::vector<TriplesTerm>> tiles(const CoupledStates& pairs) const;

  QuantumNumbers channel;
  std::vector<Matrix> matrices;
  std::int64_t size = 0;
};

}  // namespace femto::cc

#pragma once

// The last step of the triples correction in the coupled scheme: the sum of products of triples amplitudes
// over D = e_i + e_j + e_k - e_a - e_b - e_c, for the levels e of the holes and the particles. The amplitudes
// are antisymmetrised as they are read, since exchanging coupled particles mixes several couplings.
// cc/equations/j_scheme/triples.cpp has the formula and its source.

#include "femto/compute/view.hpp"

namespace femto::cc {

/// The states of three holes that are worked on together. They are neighbours in memory, and fill a vector.
inline constexpr int triples_width = 8;

/// A tile of the unsymmetrised triples, with a stride for each particle's radial number.
struct TriplesTerm {
  std::int64_t offset;
  std::uint32_t strides[3];
  double coefficient;
};

/// One coupling of three sectors of particles. Its antisymmetric amplitudes are the sum of some terms.
struct TriplesTile {
  std::uint32_t first_term, terms;
  std::uint32_t sizes[3], first_levels[3];
  double weight;
};

/// For each tile, the weighted sum of right (left + right_share right) / D.
struct SumCoupledTriples {
  static constexpr std::size_t lanes = 128, scratch_bytes = lanes * sizeof(double);

  compute::Span<const TriplesTile> tiles;
  compute::Span<const TriplesTerm> terms;
  compute::Span<const double> particle_levels, hole_levels, right, left;
  double right_share;
  compute::Span<double> sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::cc

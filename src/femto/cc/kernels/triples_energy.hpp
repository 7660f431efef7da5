#pragma once

// The last step of (T) (Raghavachari et al., Chem. Phys. Lett. 157, 479 (1989)). The connected and
// disconnected triples Tc and Td are antisymmetrised in the particles as they are read,
// T = X[a,bc] - X[b,ac] + X[c,ab], and D = e_i + e_j + e_k - e_a - e_b - e_c.
// cc/equations/m_scheme/triples.cpp defines X.

#include "femto/compute/view.hpp"

namespace femto::cc {

/// Three particles a < b < c: where X[a,bc], X[b,ac] and X[c,ab] lie, and the sum of their levels.
struct ParticleTriple {
  std::uint32_t first, second, third;
  double levels;
};

/// For each triple of holes, and each part of the list of particles, the sum of Tc (Tc + Td) / D. Each triple
/// of holes has one array of `stride` elements in `connected` and, unless that is empty, in `disconnected`.
struct SumTriples {
  static constexpr std::size_t part = 8192, lanes = 64, scratch_bytes = lanes * sizeof(double);

  compute::Span<const ParticleTriple> particles;
  compute::Span<const double> hole_levels, connected, disconnected;
  std::size_t stride;
  compute::Span<double> sums;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::cc

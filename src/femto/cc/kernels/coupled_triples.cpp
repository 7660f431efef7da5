#include "femto/cc/kernels/coupled_triples.hpp"

#include "femto/cc/kernels/group_sum.hpp"

namespace femto::cc {

FEMTO_DEVICE void SumCoupledTriples::operator()(compute::Group group) const {
  const TriplesTile tile = tiles[group.index()];
  const compute::Span<const TriplesTerm> own = terms.slice(tile.first_term, tile.terms);
  const compute::Span<double> shares = group.scratch<double>(lanes);
  group.for_each(lanes, [&](std::size_t i) { shares[i] = 0; });
  const std::size_t count = std::size_t{tile.sizes[0]} * tile.sizes[1] * tile.sizes[2] * triples_width;
  for (std::size_t start = 0; start < count; start += lanes) {
    group.for_vectors<double>(count - start < lanes ? count - start : lanes, [&](compute::Rows<double> rows) {
      using Lanes = compute::Lanes<double>;
      const auto element = static_cast<std::uint32_t>((start + rows.first()) / triples_width);
      const std::size_t holes = rows.first() % triples_width;
      const std::uint32_t c = element % tile.sizes[2], b = element / tile.sizes[2] % tile.sizes[1],
                          a = element / tile.sizes[2] / tile.sizes[1];
      Lanes ket = 0.0, bra = 0.0;
      for (const TriplesTerm& term : own) {
        const compute::Rows<double> at = rows.moved_to(term.offset + a * term.strides[0] +
                                                       b * term.strides[1] + c * term.strides[2] + holes);
        ket = fma(Lanes(term.coefficient), at.load(right), ket);
        bra = fma(Lanes(term.coefficient), at.load(left), bra);
      }
      const double levels = particle_levels[tile.first_levels[0] + a] +
                            particle_levels[tile.first_levels[1] + b] +
                            particle_levels[tile.first_levels[2] + c];
      const Lanes above = tile.weight * ket * (bra + right_share * ket),
                  below = rows.moved_to(holes).load(hole_levels) - levels;
      rows.store(shares, rows.load(shares) + above / select(above == Lanes(0.0), Lanes(1.0), below));
    });
  }
  sum_lanes(group, shares, sums[group.index()]);
}
FEMTO_KERNEL(SumCoupledTriples);

}  // namespace femto::cc

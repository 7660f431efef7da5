#include "femto/cc/equations/j_scheme/triples_layout.hpp"

#include "femto/cc/hamiltonians/angular_momentum.hpp"

namespace femto::cc {

TriplesLayout::TriplesLayout(const CoupledStates& pairs, std::span<const QuantumNumbers> channels,
                             const QuantumNumbers& total)
    : channel(total) {
  for (std::size_t block = 0; block < channels.size(); ++block) {
    Matrix& matrix = matrices.emplace_back(Matrix{size});
    const QuantumNumbers& pair = channels[block];
    for (const auto& [own, first, count] : pairs.group.legs[0].space->sectors) {
      const bool fits = (pair.parity ^ own.parity) == total.parity &&
                        pair.charge + own.charge == total.charge &&
                        is_triangle(pair.twice_j, own.twice_j, total.twice_j);
      matrix.first_columns.push_back(fits ? matrix.columns : -1);
      if (fits) matrix.columns += count * triples_width;
    }
    size += std::int64_t{pairs.sizes[block]} * matrix.columns;
  }
}

// X is antisymmetric in its pair. So three times its antisymmetric part is, at (pq)K r,
//   X[(pq)K, r] - sum_Y R(p,q,r) X[(pr)Y, q] - sum_Y exchange_sign(p,q) R(q,p,r) X[(qr)Y, p].
// P(i/jk) P(a/bc) is nine times the two projectors, which leaves (2J+1)/4 of the 1/36 in the energy. Sectors
// are taken in rising order, and count for each order that differs.
std::pair<std::vector<TriplesTile>, std::vector<TriplesTerm>> TriplesLayout::tiles(
    const CoupledStates& pairs) const {
  const std::vector<OrbitSpace::Sector>& sectors = pairs.group.legs[0].space->sectors;
  std::vector<TriplesTile> all;
  std::vector<TriplesTerm> terms;
  RecouplingCache recoupled;
  const auto add_tiles = [&](const std::array<int, 3>& of) {
    const auto j = [&](int particle) { return sectors[of[particle]].numbers.twice_j; };
    const auto add_term = [&](int first, int second, int apart, int twice_y, double coefficient) {
      const CoupledStates::PairPlace place = pairs.place_of_pair(of[first], of[second], twice_y);
      if (place.factor == 0) return;
      const Matrix& matrix = matrices[place.block];
      TriplesTerm& term = terms.emplace_back();
      term.offset =
          matrix.offset + std::int64_t{place.first} * matrix.columns + matrix.first_columns[of[apart]];
      term.strides[first] = place.strides[0] * matrix.columns;
      term.strides[second] = place.strides[1] * matrix.columns;
      term.strides[apart] = triples_width;
      term.coefficient = coefficient * place.factor;
    };
    const int orders = of[0] == of[2] ? 1 : of[0] == of[1] || of[1] == of[2] ? 3 : 6;
    for (int k = std::abs(j(0) - j(1)); k <= j(0) + j(1); k += 2) {
      if (!is_triangle(k, j(2), channel.twice_j)) continue;
      TriplesTile tile{.first_term = static_cast<std::uint32_t>(terms.size()),
                       .weight = orders * (channel.twice_j + 1) / 4.0};
      add_term(0, 1, 2, k, 1);
      for (const int kept : {0, 1}) {
        const int sign = kept == 0 ? -1 : -exchange_sign(j(0), j(1), k);
        for (int y = std::abs(j(kept) - j(2)); y <= j(kept) + j(2); y += 2) {
          if (is_triangle(y, j(1 - kept), channel.twice_j))
            add_term(kept, 2, 1 - kept, y,
                     sign * recoupled(j(kept), j(1 - kept), j(2), k, y, channel.twice_j));
        }
      }
      tile.terms = static_cast<std::uint32_t>(terms.size()) - tile.first_term;
      for (int particle = 0; particle < 3; ++particle) {
        tile.sizes[particle] = sectors[of[particle]].size;
        tile.first_levels[particle] = sectors[of[particle]].first;
      }
      if (tile.terms > 0) all.push_back(tile);
    }
  };
  for (int p = 0; p < std::ssize(sectors); ++p) {
    for (int q = p; q < std::ssize(sectors); ++q) {
      for (int r = q; r < std::ssize(sectors); ++r) {
        const QuantumNumbers &a = sectors[p].numbers, &b = sectors[q].numbers, &c = sectors[r].numbers;
        if ((a.parity ^ b.parity ^ c.parity) == channel.parity &&
            a.charge + b.charge + c.charge == channel.charge)
          add_tiles({p, q, r});
      }
    }
  }
  return {std::move(all), std::move(terms)};
}

}  // namespace femto::cc

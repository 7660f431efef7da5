// The coefficients of fractional parentage come from antisymmetrising each |(pq)K, r> of three orbits, and
// keeping what is new.

#include "femto/cc/equations/j_scheme/hole_triples.hpp"

#include <cmath>

#include "femto/cc/hamiltonians/angular_momentum.hpp"

namespace femto::cc {
namespace {

// Sums of the states |(pq)K, r; J> of one J, for all orders of the orbits.
class ThreeHoleSpace {
 public:
  using Ket = std::pair<std::array<HoleOrbit, 3>, int>;
  using Vector = std::map<Ket, double>;

  ThreeHoleSpace(const OrbitSpace& holes, int twice_total) : holes_(holes), twice_total_(twice_total) {}

  // For a state that is antisymmetric in its pair, the projector is (1 - 2 A12 P23) / 3.
  Vector antisymmetrised(const Ket& ket) const {
    const Vector start = with_antisymmetric_pair({{ket, 1}});
    Vector sum;
    for (const auto& [from, weight] : start) {
      const auto& [p, q, r] = from.first;
      sum[from] += weight / 3;
      for (int y = std::abs(j(p) - j(r)); y <= j(p) + j(r); y += 2) {
        if (is_triangle(y, j(q), twice_total_))
          sum[{{p, r, q}, y}] -= 2 * weight / 3 * recoupling(j(p), j(q), j(r), from.second, y, twice_total_);
      }
    }
    return with_antisymmetric_pair(sum);
  }

 private:
  int j(const HoleOrbit& orbit) const { return holes_.sectors[orbit.sector].numbers.twice_j; }

  Vector with_antisymmetric_pair(const Vector& given) const {
    Vector sum;
    for (const auto& [ket, weight] : given) {
      const auto& [p, q, r] = ket.first;
      sum[ket] += weight / 2;
      sum[{{q, p, r}, ket.second}] += exchange_sign(j(p), j(q), ket.second) * weight / 2;
    }
    return sum;
  }

  const OrbitSpace& holes_;
  int twice_total_;
};

// Adds the vector to an orthonormal set, unless it lies in their span.
void extend_basis(std::vector<ThreeHoleSpace::Vector>& basis, ThreeHoleSpace::Vector vector) {
  constexpr double least_square = 1e-8;
  for (int pass = 0; pass < 2; ++pass) {
    for (const ThreeHoleSpace::Vector& known : basis) {
      double along = 0;
      for (const auto& [ket, weight] : known) along += weight * vector[ket];
      for (const auto& [ket, weight] : known) vector[ket] -= along * weight;
    }
  }
  double squares = 0;
  for (const auto& [ket, weight] : vector) squares += weight * weight;
  if (squares < least_square) return;
  for (auto& [ket, weight] : vector) weight /= std::sqrt(squares);
  basis.push_back(std::move(vector));
}

void add_hole_states(const OrbitSpace& holes, const std::array<HoleOrbit, 3>& orbits,
                     std::map<QuantumNumbers, std::vector<HoleTripleState>>& states) {
  const QuantumNumbers &p = holes.sectors[orbits[0].sector].numbers,
                       &q = holes.sectors[orbits[1].sector].numbers,
                       &r = holes.sectors[orbits[2].sector].numbers;
  for (int total = 1; total <= p.twice_j + q.twice_j + r.twice_j; total += 2) {
    std::vector<ThreeHoleSpace::Vector> basis;
    for (int pair = std::abs(p.twice_j - q.twice_j); pair <= p.twice_j + q.twice_j; pair += 2) {
      if (is_triangle(pair, r.twice_j, total))
        extend_basis(basis, ThreeHoleSpace(holes, total).antisymmetrised({orbits, pair}));
    }
    for (const ThreeHoleSpace::Vector& vector : basis) {
      HoleTripleState& state =
          states[{total, p.parity ^ q.parity ^ r.parity, p.charge + q.charge + r.charge}].emplace_back(
              HoleTripleState{orbits});
      for (const auto& [ket, weight] : vector) {
        constexpr double rounding = 1e-13;
        const auto& [j, k, i] = ket.first;
        if (j <= k && std::abs(weight) > rounding)
          state.parents.push_back({j, k, i, ket.second, j == k ? weight : 2 * weight});
      }
    }
  }
}

}  // namespace

std::map<QuantumNumbers, std::vector<HoleTripleState>> hole_triple_states(const OrbitSpace& holes) {
  std::vector<HoleOrbit> orbits;
  for (int sector = 0; sector < std::ssize(holes.sectors); ++sector) {
    for (int radial = 0; radial < holes.sectors[sector].size; ++radial) orbits.push_back({sector, radial});
  }
  std::map<QuantumNumbers, std::vector<HoleTripleState>> states;
  for (auto p = orbits.begin(); p != orbits.end(); ++p) {
    for (auto q = p; q != orbits.end(); ++q) {
      for (auto r = q; r != orbits.end(); ++r) add_hole_states(holes, {*p, *q, *r}, states);
    }
  }
  return states;
}

}  // namespace femto::cc

#include "femto/cc/hartree_fock/three_body_field.hpp"

#include <cmath>
#include <numeric>

#include "femto/cc/files/three_body_file.hpp"
#include "femto/cc/hamiltonians/angular_momentum.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"

namespace femto::cc {
namespace {

using IsospinWeights = std::array<double, three_body_isospins>;
using Charges = std::array<int, 3>;  // 0 or 1

// What each of the five isospins adds to the element between two sets of charges.
IsospinWeights isospin_weights(const Charges& bra, const Charges& ket) {
  const auto overlap = [](const Charges& charges, int pair, int total) {
    const int a = 2 * charges[0] - 1, b = 2 * charges[1] - 1, c = 2 * charges[2] - 1;
    return std::abs(a + b) > pair
               ? 0
               : clebsch_gordan(1, a, 1, b, pair) * clebsch_gordan(pair, a + b, 1, c, total);
  };
  IsospinWeights weights{};
  for (int t = 0; t < 4; ++t) weights[t] = overlap(bra, t / 2 * 2, 1) * overlap(ket, t % 2 * 2, 1);
  weights[4] = overlap(bra, 2, 3) * overlap(ket, 2, 3);
  return weights;
}

double weighted(const IsospinWeights& weights, const double* values) {
  return std::inner_product(weights.begin(), weights.end(), values, 0.0);
}

// For each orbit of a file, the basis's neutron and proton orbit, or -1.
std::vector<std::array<int, 2>> charged_orbits(const std::vector<Orbit>& orbits) {
  std::vector<std::array<int, 2>> numbers;
  const int emax = std::min(std::ranges::max(orbits, {}, &Orbit::quanta).quanta(), FileLimits::max_emax);
  for (Orbit orbit : oscillator_orbits(emax, false)) {
    for (int charge = 0; int& number : numbers.emplace_back()) {
      orbit.is_proton = charge++ == 1;
      const auto found = std::ranges::find(orbits, orbit);
      number = found == orbits.end() ? -1 : static_cast<int>(found - orbits.begin());
    }
  }
  return numbers;
}

// The density is in the pairs, or else in the spectators.
WantedElements wanted_by(const ThreeBodyForce& force, const std::vector<Orbit>& orbits,
                         const std::vector<bool>& is_filled, bool of_pairs) {
  WantedElements wanted{
      std::min(std::ranges::max(orbits, {}, &Orbit::quanta).quanta(), force.file.limits.emax), force.e3max};
  for (const Orbit& orbit : oscillator_orbits(wanted.emax, false)) {
    bool is_occupied = false;
    for (std::size_t a = 0; a < orbits.size(); ++a)
      is_occupied =
          is_occupied || (is_filled[a] && orbits[a].l == orbit.l && orbits[a].twice_j == orbit.twice_j);
    wanted.is_paired.push_back(is_occupied || !of_pairs);
    wanted.is_spectator.push_back(is_occupied || of_pairs);
  }
  return wanted;
}

// Calls `visit(charge, place among the file's orbits, place among the basis's)` for the elements of a matrix.
void for_charged_elements(const std::vector<std::array<int, 2>>& charged, std::size_t orbits,
                          const auto& visit) {
  for (std::size_t i = 0; i < charged.size() * charged.size(); ++i) {
    for (const int charge : {0, 1}) {
      const int row = charged[i / charged.size()][charge], column = charged[i % charged.size()][charge];
      if (row >= 0 && column >= 0) visit(charge, i, row * orbits + column);
    }
  }
}

using MatrixByCharge = std::vector<std::array<double, 2>>;

MatrixByCharge by_charge(const std::vector<std::array<int, 2>>& charged, std::size_t orbits,
                         const std::vector<double>& matrix) {
  MatrixByCharge made(charged.size() * charged.size());
  for_charged_elements(charged, orbits, [&](int charge, std::size_t own, std::size_t given) {
    made[own][charge] = matrix[given];
  });
  return made;
}

}  // namespace

// k(c,f) = sum rho(a,d) rho(b,e) U(abc,def) / (2jc+1), over all orders of the pairs and both of bra and ket.
// The file has one of each eight. So a block gives a monopole for each order of its ket, and `field` adds the
// rest. Any of the three nucleons could be left open. With the spectator, a file's rounding enters as in
// imsrg++.
ThreeBodyField::ThreeBodyField(const ThreeBodyForce& force, const std::vector<Orbit>& orbits,
                               const std::vector<bool>& is_filled, Progress& progress)
    : orbits_(orbits), charged_(charged_orbits(orbits)) {
  const WantedElements wanted = wanted_by(force, orbits, is_filled, true);
  const std::vector<Orbit> listed = oscillator_orbits(wanted.emax, false);
  std::vector<IsospinWeights> weights;
  for (const Charges& charges : {Charges{0, 0, 0}, {0, 0, 1}, {0, 1, 0}, {1, 0, 0}})
    weights.push_back(isospin_weights(charges, charges));
  const auto place = [&](int row, int column) {
    return static_cast<std::uint32_t>(row * charged_.size() + column);
  };

  read_three_body(force.file, wanted, "three-body mean field", progress, [&](const SpectatorElements& block) {
    for (const bool is_turned : {false, true}) {
      const int d = is_turned ? block.e : block.d, e = is_turned ? block.d : block.e;
      if (!listed[block.a].mixes_with(listed[d]) || !listed[block.b].mixes_with(listed[e])) continue;
      IsospinWeights sums{};
      for (std::size_t i = 0; i < block.values.size(); ++i) {
        const auto k = static_cast<int>(block.lowest_k + i / three_body_isospins),
                   t = static_cast<int>(i % three_body_isospins);
        const int ket_isospin = t == 4 ? 1 : t % 2;
        sums[t] +=
            block.values[i] *
            (is_turned ? phase_of(listed[d].twice_j + listed[e].twice_j - 2 * k - 2 * ket_isospin) : 1);
      }
      const double repeats = (1 + (block.a == block.b)) * (1 + (d == e)) * (1 + block.is_diagonal());
      Monopole& made =
          monopoles_.emplace_back(Monopole{{place(block.a, d), place(block.b, e), place(block.c, block.f)}});
      for (int i = 0; i < 4; ++i) made.values[i] = weighted(weights[i], sums.data()) / repeats;
    }
  });
}

std::vector<double> ThreeBodyField::field(const std::vector<double>& density) const {
  const std::size_t count = orbits_.size();
  const MatrixByCharge rho = by_charge(charged_, count, density);
  MatrixByCharge sums(rho.size());
  for (const auto& [pairs, values] : monopoles_) {
    for (const int own : {0, 1}) {
      const int other = 1 - own;
      const std::array<double, 2>&first = rho[pairs[0]], &second = rho[pairs[1]];
      sums[pairs[2]][own] += first[own] * (values[0] * second[own] + values[2] * second[other]) +
                             first[other] * (values[3] * second[own] + values[1] * second[other]);
    }
  }
  std::vector<double> k(count * count);
  for_charged_elements(charged_, count, [&](int charge, std::size_t own, std::size_t given) {
    const double share = 2 * sums[own][charge] / orbits_[given / count].states();
    k[given] += share;
    k[given % count * count + given / count] += share;
  });
  return k;
}

// <ab;K|V|de;K> = sum rho(c,f) U(abc,def) / ((2K+1) sqrt((1 + delta_ab)(1 + delta_de))).
PairElements normal_ordered_force(const ThreeBodyForce& force, const CoupledPairs& pairs,
                                  const std::vector<bool>& is_filled, const std::vector<double>& density,
                                  Progress& progress) {
  struct ChargedPairs {
    Charges bra, ket;
    std::array<IsospinWeights, 2> by_spectator;
  };
  std::vector<ChargedPairs> cases;
  for (int i = 0; i < 16; ++i) {
    const int a = i & 1, b = i >> 1 & 1, d = i >> 2 & 1, e = i >> 3;
    if (a + b == d + e)
      cases.push_back(
          {{a, b}, {d, e}, {isospin_weights({a, b, 0}, {d, e, 0}), isospin_weights({a, b, 1}, {d, e, 1})}});
  }
  const auto charged = charged_orbits(pairs.orbits);
  const MatrixByCharge rho = by_charge(charged, pairs.orbits.size(), density);
  StoredElements elements(pairs);
  ForceFile file = force.file;
  file.is_counted = true;  // by the mean field's pass

  read_three_body(
      file, wanted_by(force, pairs.orbits, is_filled, false), "three-body normal ordering", progress,
      [&](const SpectatorElements& block) {
        const std::array<double, 2>& spectator = rho[block.c * charged.size() + block.f];
        for (const auto& [bra, ket, by_spectator] : cases) {
          // A proton and a neutron in one orbit are one state, in either order.
          if ((block.a == block.b && bra[0] < bra[1]) || (block.d == block.e && ket[0] < ket[1])) continue;
          const int a = charged[block.a][bra[0]], b = charged[block.b][bra[1]], d = charged[block.d][ket[0]],
                    e = charged[block.e][ket[1]];
          if (std::min({a, b, d, e}) < 0) continue;
          // The transposed block, which is not listed, adds to the same triangle.
          const double factor = (a == d && b == e ? 2 : 1) /
                                ((1 + block.is_diagonal()) * std::sqrt((1 + (a == b)) * (1 + (d == e))));
          IsospinWeights weights{};
          for (int t = 0; t < three_body_isospins; ++t)
            weights[t] = factor * (spectator[0] * by_spectator[0][t] + spectator[1] * by_spectator[1][t]);
          for (int i = 0; i < std::ssize(block.values) / three_body_isospins; ++i) {
            const int k = block.lowest_k + i;
            const CoupledPairs::Place left = pairs.place(a, b, k), right = pairs.place(d, e, k);
            if (left.sign * right.sign != 0)
              elements.at(left, right) += left.sign * right.sign *
                                          weighted(weights, &block.values[i * three_body_isospins]) /
                                          (2 * k + 1);
          }
        }
      });
  return std::move(elements).release();
}

}  // namespace femto::cc

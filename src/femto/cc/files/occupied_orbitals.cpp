#include "femto/cc/files/occupied_orbitals.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "femto/cc/hartree_fock/reference.hpp"
#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

using Filling = std::vector<int>;  // the doubly occupied orbitals, in rising order

Filling lowest_orbitals(std::span<const double> levels, int count) {
  Filling order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int p) { return levels[p]; });
  order.resize(count);
  std::ranges::sort(order);
  return order;
}

// What a pair in orbital i adds to the Fock matrix: 2 (pq|ii) - (pi|iq).
double field_of_pair(const Hamiltonian& molecule, int i, int p, int q) {
  return molecule.two_body(2 * p, 2 * i, 2 * q, 2 * i) +
         molecule.two_body(2 * p, 2 * i + 1, 2 * q, 2 * i + 1);
}

class Determinant {
 public:
  Determinant(const Hamiltonian& molecule, Filling occupied)
      : molecule_(molecule), occupied_(std::move(occupied)), levels_(molecule.basis.states.size() / 2) {
    for (int p = 0; p < std::ssize(levels_); ++p) levels_[p] = fock(p, p);
  }

  double energy() const {
    double sum = 0;
    for (const int i : occupied_) sum += molecule_.one_body(2 * i, 2 * i) + levels_[i];
    return sum;
  }

  /// What its own levels would fill.
  Filling aufbau() const { return lowest_orbitals(levels_, molecule_.occupied / 2); }

  /// With the one pair moved that lowers the energy most, if any does.
  Filling lowered() const {
    const auto v = [&](int p, int q) { return molecule_.two_body(p, q, p, q); };
    double least = 0;
    Filling best = occupied_;
    for (int a = 0; a < std::ssize(levels_); ++a) {
      if (holds(a)) continue;
      for (const int i : occupied_) {
        const double change = 2 * (levels_[a] - levels_[i] - field_of_pair(molecule_, i, a, a)) +
                              v(2 * i, 2 * i + 1) + v(2 * a, 2 * a + 1);
        if (change >= least) continue;
        least = change;
        std::ranges::replace(best = occupied_, i, a);
      }
    }
    std::ranges::sort(best);
    return best;
  }

  /// Whether the Fock matrix has no element between a hole and a particle, and whether it has none at all off
  /// the diagonal.
  std::pair<bool, bool> is_hartree_fock_and_canonical() const {
    const double negligible = Reference::hartree_fock_share * gap();
    bool is_canonical = true;
    for (int p = 0; p < std::ssize(levels_); ++p) {
      for (int q = 0; q < p; ++q) {
        const bool is_across = holds(p) != holds(q);
        if ((!is_across && !is_canonical) || std::abs(fock(p, q)) <= negligible) continue;
        if (is_across) return {false, false};
        is_canonical = false;
      }
    }
    return {true, is_canonical};
  }

 private:
  bool holds(int orbital) const { return std::ranges::binary_search(occupied_, orbital); }

  double gap() const {
    double highest_hole = -HUGE_VAL, lowest_particle = HUGE_VAL;
    for (int p = 0; p < std::ssize(levels_); ++p) {
      if (holds(p)) highest_hole = std::max(highest_hole, levels_[p]);
      if (!holds(p)) lowest_particle = std::min(lowest_particle, levels_[p]);
    }
    return std::abs(lowest_particle - highest_hole);
  }

  double fock(int p, int q) const {
    double sum = molecule_.one_body(2 * p, 2 * q);
    for (const int i : occupied_) sum += field_of_pair(molecule_, i, p, q);
    return sum;
  }

  const Hamiltonian& molecule_;
  Filling occupied_;
  std::vector<double> levels_;
};

// In canonical orbitals h[pq] + sum_i n_i field_of_pair(i, p, q) = 0 for all p < q. That is linear in the
// occupations n, so least squares finds them even where filling the lowest levels never settles. Symmetry may
// leave some combinations of n open, and the pseudo-inverse keeps those at the mean occupation.
Filling filling_by_least_squares(const Hamiltonian& molecule, Progress& progress) {
  const int count = static_cast<int>(molecule.basis.states.size() / 2);
  const double mean = 0.5 * molecule.occupied / count;
  std::vector<double> normal(count * count, 1), right(count), row(count);  // the 1 keeps the sum of n
  for (int p = 0; p < count; ++p) {
    progress.update("occupied orbitals", static_cast<double>(p) / count);
    for (int q = 0; q < p; ++q) {
      for (int i = 0; i < count; ++i) row[i] = field_of_pair(molecule, i, p, q);
      const double at_mean = molecule.one_body(2 * p, 2 * q) + mean * std::reduce(row.begin(), row.end());
      for (int i = 0; i < count; ++i) {
        right[i] += row[i] * at_mean;
        for (int j = 0; j < count; ++j) normal[i * count + j] += row[i] * row[j];
      }
    }
  }
  const SymmetricEigen eigen(normal, count);
  std::vector<double> vacancy(count);  // the mean less n
  for (int k = 0; k < count; ++k) {
    constexpr double least_resolved = 1e-13;
    if (eigen.values[k] < least_resolved * eigen.values.back()) continue;
    const double along = std::inner_product(right.begin(), right.end(), &eigen.vectors[k * count], 0.0);
    for (int i = 0; i < count; ++i) vacancy[i] += along / eigen.values[k] * eigen.component(i, k);
  }
  return lowest_orbitals(vacancy, molecule.occupied / 2);
}

class FillingSearch {
 public:
  FillingSearch(const Hamiltonian& molecule, Progress& progress) : molecule_(molecule), progress_(progress) {}

  /// Tries a filling, and those that the aufbau rule and moves of a pair lead to from it.
  void explore_from(const Filling& start) {
    constexpr int max_steps = 30;
    try_out(start);
    for (const auto step : {&Determinant::aufbau, &Determinant::lowered}) {
      Filling filling = start;
      for (int count = 0; count < max_steps; ++count) {
        progress_.update("occupied orbitals", 0);
        Filling next = (Determinant(molecule_, filling).*step)();
        if (next == filling) break;
        try_out(filling = std::move(next));
      }
    }
  }

  bool is_hartree_fock(const Filling& filling) { return try_out(filling).is_hartree_fock; }
  bool is_canonical(const Filling& filling) { return try_out(filling).is_canonical; }

  /// By symmetry alone, other fillings may solve Hartree-Fock too, but hardly with a diagonal Fock matrix.
  Filling best() const {
    const auto rank = [](const auto& entry) {
      const Outcome& outcome = entry.second;
      return std::tuple(!outcome.is_canonical, !outcome.is_hartree_fock, outcome.energy);
    };
    return std::ranges::min_element(tried_, {}, rank)->first;
  }

  OccupiedOrbitals result(const Filling& chosen) {
    const Outcome outcome = try_out(chosen);
    return {chosen, outcome.is_hartree_fock, outcome.energy, lowest_energy_};
  }

 private:
  struct Outcome {
    double energy;
    bool is_hartree_fock, is_canonical;
  };

  const Outcome& try_out(const Filling& filling) {
    const auto [entry, is_new] = tried_.try_emplace(filling);
    if (Outcome& outcome = entry->second; is_new) {
      const Determinant determinant(molecule_, filling);
      outcome.energy = determinant.energy();
      std::tie(outcome.is_hartree_fock, outcome.is_canonical) = determinant.is_hartree_fock_and_canonical();
      lowest_energy_ = std::min(lowest_energy_, outcome.energy);
    }
    return entry->second;
  }

  const Hamiltonian& molecule_;
  Progress& progress_;
  std::map<Filling, Outcome> tried_;
  double lowest_energy_ = HUGE_VAL;
};

}  // namespace

OccupiedOrbitals find_occupied_orbitals(const Hamiltonian& molecule, std::span<const double> energies,
                                        Progress& progress) {
  const int pairs = molecule.occupied / 2;
  FillingSearch search(molecule, progress);
  if (!energies.empty()) {
    const Filling stated = lowest_orbitals(energies, pairs);
    search.explore_from(stated);
    if (search.is_hartree_fock(stated)) return search.result(stated);
  }
  Filling first(pairs);
  std::iota(first.begin(), first.end(), 0);
  search.explore_from(first);
  if (!search.is_canonical(first)) {
    std::vector<double> bare(molecule.basis.states.size() / 2);
    for (int p = 0; p < std::ssize(bare); ++p) bare[p] = molecule.one_body(2 * p, 2 * p);
    search.explore_from(lowest_orbitals(bare, pairs));
    search.explore_from(filling_by_least_squares(molecule, progress));
  }
  return search.result(search.best());
}

}  // namespace femto::cc

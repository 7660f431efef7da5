#include "femto/cc/occupied_orbitals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "femto/cc/reference.hpp"

namespace femto::cc {
namespace {

std::vector<int> lowest_orbitals(std::span<const double> levels, int count) {
  std::vector<int> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int p) { return levels[p]; });
  order.resize(count);
  std::ranges::sort(order);
  return order;
}

class Determinant {
 public:
  Determinant(const Hamiltonian& molecule, std::vector<int> occupied)
      : molecule_(molecule), occupied_(std::move(occupied)), levels_(molecule.basis.states.size() / 2) {
    for (int p = 0; p < std::ssize(levels_); ++p) levels_[p] = fock(p, p);
  }

  double energy() const {
    double sum = 0;
    for (const int i : occupied_) sum += molecule_.one_body(2 * i, 2 * i) + levels_[i];
    return sum;
  }

  /// What its own levels would fill.
  std::vector<int> aufbau() const { return lowest_orbitals(levels_, molecule_.occupied / 2); }

  /// With the one pair moved that lowers the energy most, if any does.
  std::optional<std::vector<int>> lowered() const {
    const auto v = [&](int p, int q) { return molecule_.two_body(p, q, p, q); };
    double least = -1e-6;
    std::optional<std::vector<int>> best;
    for (int a = 0; a < std::ssize(levels_); ++a) {
      if (std::ranges::binary_search(occupied_, a)) continue;
      for (const int i : occupied_) {
        const double change = 2 * (levels_[a] - levels_[i] - v(2 * i, 2 * a) - v(2 * i, 2 * a + 1)) +
                              v(2 * i, 2 * i + 1) + v(2 * a, 2 * a + 1);
        if (change >= least) continue;
        least = change;
        std::ranges::replace(best.emplace(occupied_), i, a);
      }
    }
    if (best) std::ranges::sort(*best);
    return best;
  }

  bool is_hartree_fock() const {
    std::vector<double> sorted = levels_;
    std::ranges::sort(sorted);
    const std::size_t count = occupied_.size();
    const double negligible = Reference::negligible_share * (sorted.back() - sorted.front());
    if (aufbau() != occupied_ || (count < sorted.size() && sorted[count] == sorted[count - 1])) return false;
    for (int p = 0; p < std::ssize(levels_); ++p) {
      for (int q = 0; q < p; ++q) {
        if (std::abs(fock(p, q)) > negligible) return false;
      }
    }
    return true;
  }

 private:
  double fock(int p, int q) const {
    double sum = molecule_.one_body(2 * p, 2 * q);
    for (const int i : occupied_) {
      for (const int state : {2 * i, 2 * i + 1}) sum += molecule_.two_body(2 * p, state, 2 * q, state);
    }
    return sum;
  }

  const Hamiltonian& molecule_;
  std::vector<int> occupied_;
  std::vector<double> levels_;
};

constexpr int max_occupation_steps = 30;

// Iterates the aufbau rule from several guesses, and keeps the lowest Hartree-Fock solution on the way.
std::optional<std::vector<int>> search_by_aufbau(const Hamiltonian& molecule, const std::vector<int>& first,
                                                 std::span<const double> energies, Progress& progress) {
  const int count = molecule.occupied / 2;
  std::vector<double> bare(molecule.basis.states.size() / 2);
  for (int p = 0; p < std::ssize(bare); ++p) bare[p] = molecule.one_body(2 * p, 2 * p);
  std::vector<std::vector<int>> starts{first, lowest_orbitals(bare, count)};
  if (!energies.empty()) starts.push_back(lowest_orbitals(energies, count));
  std::set<std::vector<int>> tried;
  std::optional<std::vector<int>> best;
  double lowest = 0;
  for (std::vector<int> occupied : starts) {
    for (int step = 0; step < max_occupation_steps && tried.insert(occupied).second; ++step) {
      progress.update("occupied orbitals", 0);
      const Determinant determinant(molecule, occupied);
      if ((!best || determinant.energy() < lowest) && determinant.is_hartree_fock())
        best = occupied, lowest = determinant.energy();
      occupied = determinant.aufbau();
    }
  }
  return best;
}

}  // namespace

OccupiedOrbitals find_occupied_orbitals(const Hamiltonian& molecule, std::span<const double> energies,
                                        Progress& progress) {
  std::vector<int> first(molecule.occupied / 2);
  std::iota(first.begin(), first.end(), 0);
  if (molecule.occupied == std::ssize(molecule.basis.states)) return {first};
  const bool is_in_order = Determinant(molecule, first).is_hartree_fock();
  const auto solution = is_in_order ? first : search_by_aufbau(molecule, first, energies, progress);
  if (!solution) {
    return {first,
            "the orbitals are not canonical Hartree-Fock ones: no choice of the occupied ones was found to "
            "give a "
            "diagonal Fock matrix with a gap, so the first ones are taken"};
  }

  // The program that wrote the file may have settled on an excited solution.
  std::vector<int> lowest = *solution;
  for (int step = 0; step < max_occupation_steps; ++step) {
    const auto lower = Determinant(molecule, lowest).lowered();
    if (!lower) break;
    lowest = *lower;
  }
  if (lowest == *solution) return {lowest};
  return {is_in_order ? first : lowest,
          fmt::format("the orbitals are those of an excited Hartree-Fock solution: filling others gives "
                      "{:.3g} hartree less, {}",
                      Determinant(molecule, *solution).energy() - Determinant(molecule, lowest).energy(),
                      is_in_order ? "but the file's order is kept" : "and those are taken")};
}

}  // namespace femto::cc

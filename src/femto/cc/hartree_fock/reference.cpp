#include "femto/cc/hartree_fock/reference.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

namespace femto::cc {

Reference::Reference(const Hamiltonian& hamiltonian, Progress& progress)
    : energy_(finite_element(hamiltonian.constant)), rows_(hamiltonian.basis.states.size()) {
  const auto& [states, moduli] = hamiltonian.basis;
  std::map<Charge, std::vector<int>> sectors;
  for (int p = 0; p < std::ssize(states); ++p) {
    progress.update("Fock matrix", static_cast<double>(p) / static_cast<double>(states.size()));
    std::vector<int>& sector = sectors[tensor::add_charges({}, 1, states[p], moduli)];
    positions_.push_back(static_cast<int>(sector.size()));
    sector.push_back(p);
    for (const int q : sector) {
      const double bare = hamiltonian.one_body(p, q);
      double element = bare;
      for (int i = 0; i < hamiltonian.occupied; ++i)
        element += i == p || i == q ? 0 : hamiltonian.two_body(p, i, q, i);
      rows_[p].push_back(finite_element(element));
      if (q != p) {
        rows_[q].push_back(element);
      } else if (p < hamiltonian.occupied) {
        energy_ += (bare + element) / 2;
      }
    }
  }

  double highest_hole = -HUGE_VAL, lowest_particle = HUGE_VAL, largest = 0, within = 0, across = 0;
  for (const auto& [charge, sector] : sectors) {
    for (const int p : sector) {
      const bool is_hole = p < hamiltonian.occupied;
      if (is_hole) highest_hole = std::max(highest_hole, level(p));
      if (!is_hole) lowest_particle = std::min(lowest_particle, level(p));
      largest = std::max(largest, std::abs(level(p)));
      for (const int q : std::span(sector).first(positions_[p])) {
        const double element = std::abs(fock(p, q));
        const bool is_across = !is_hole && q < hamiltonian.occupied;
        (is_across ? across : within) = std::max(is_across ? across : within, element);
        if (is_across && element > 0) singles_energy_ += element * element / (level(q) - level(p));
      }
    }
  }
  const double gap = std::abs(lowest_particle - highest_hole), rounding = 1e-11 * largest;
  is_semicanonical_ = within <= semicanonical_share * gap + rounding;
  is_hartree_fock_ = across <= hartree_fock_share * gap + rounding;
  if (across <= rounding) singles_energy_ = 0;  // even where a denominator vanishes
}

}  // namespace femto::cc

#include "femto/cc/reference.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

namespace femto::cc {

Reference::Reference(const Hamiltonian& hamiltonian, Progress& progress)
    : energy_(finite_element(hamiltonian.constant)), rows_(hamiltonian.basis.states.size()) {
  const auto& [states, moduli] = hamiltonian.basis;
  std::map<Charge, std::vector<int>> sectors;
  double lowest = std::numeric_limits<double>::infinity(), highest = -lowest, off_diagonal = 0;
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
        off_diagonal = std::max(off_diagonal, std::abs(element));
      } else if (p < hamiltonian.occupied) {
        energy_ += (bare + element) / 2;
      }
    }
    lowest = std::min(lowest, level(p));
    highest = std::max(highest, level(p));
  }
  is_canonical_ = off_diagonal <= negligible_share * std::max(highest - lowest, 0.0);
}

}  // namespace femto::cc

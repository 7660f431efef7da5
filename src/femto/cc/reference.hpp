#pragma once

#include <cmath>

#include "femto/cc/hamiltonian.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

/// What a Hamiltonian gives in its reference state: the energy and the Fock matrix.
class Reference {
 public:
  static constexpr double negligible_share = 1e-4;

  /// Throws `InputError` if an element is not finite.
  Reference(const Hamiltonian& hamiltonian, Progress& progress);

  double energy() const { return energy_; }
  /// For two states of the same charge.
  double fock(int p, int q) const { return rows_[p][positions_[q]]; }
  double level(int p) const { return fock(p, p); }
  /// Whether the elements off the diagonal are negligible beside the spread of the levels.
  bool is_canonical() const { return is_canonical_; }

 private:
  double energy_;
  bool is_canonical_;
  std::vector<std::vector<double>> rows_;
  std::vector<int> positions_;  // of each state among those of its charge
};

/// Throws `InputError` for an element that is not finite.
inline double finite_element(double value) {
  if (!(std::abs(value) < 1e100))
    throw InputError("an element of the Hamiltonian is not finite, or beyond 1e100");
  return value;
}

}  // namespace femto::cc

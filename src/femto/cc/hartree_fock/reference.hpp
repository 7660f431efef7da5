#pragma once

#include <cmath>

#include "femto/cc/hamiltonian.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

/// What a Hamiltonian gives in its reference state: the energy and the Fock matrix.
class Reference {
 public:
  /// Elements off the Fock matrix's diagonal change MBPT2 and (T) by about their share of the gap. Those that
  /// a rotation can remove are let pass only where that is lost in the noise of a converged Hartree-Fock
  /// solution. Between holes and particles, one that has converged loosely must pass too.
  static constexpr double semicanonical_share = 1e-5, hartree_fock_share = 1e-3;

  /// Throws `InputError` if an element is not finite.
  Reference(const Hamiltonian& hamiltonian, Progress& progress);

  double energy() const { return energy_; }
  /// For two states of the same charge.
  double fock(int p, int q) const { return rows_[p][positions_[q]]; }
  double level(int p) const { return fock(p, p); }
  /// Whether the Fock matrix is diagonal among the holes, and among the particles.
  bool is_semicanonical() const { return is_semicanonical_; }
  /// Whether it has no elements between holes and particles.
  bool is_hartree_fock() const { return is_hartree_fock_; }
  /// What those elements add to MBPT2 in semicanonical orbitals: the sum of f[ia]^2 / D[ia].
  double singles_energy() const { return singles_energy_; }

 private:
  double energy_, singles_energy_ = 0;
  bool is_semicanonical_, is_hartree_fock_;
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

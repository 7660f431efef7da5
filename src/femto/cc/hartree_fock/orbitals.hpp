#pragma once

#include "femto/cc/hamiltonians/coupled_operator.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::cc {

/// An operator's one-body part, normal-ordered, and its value in the reference.
struct NormalOrdered {
  double energy;
  std::vector<double> fock;
};

/// The sum of v[acbd] over the projections of c and d, which is the same for each projection of a and b. The
/// orbits a and b must mix, and so must c and d.
double monopole(const CoupledOperator& op, int a, int b, int c, int d);

/// The orbitals of a spherical reference state. Matrices have a row and a column for each orbit.
struct SphericalOrbitals {
  std::vector<bool> is_filled;
  /// Orbital b is sum_a mixing[a, b] |a>. If this is empty, the orbitals are the orbits.
  std::vector<double> mixing;

  /// Between the orbits, where 1 stands for a filled one.
  std::vector<double> density() const;
  /// With the Fock matrix between the orbitals, and with that between the orbits.
  NormalOrdered normal_ordered(const CoupledOperator& op) const;
  NormalOrdered between_orbits(const CoupledOperator& op) const;
  /// One channel of the two-body part between the orbitals, as a square matrix.
  std::vector<double> channel_matrix(const CoupledOperator& op, int channel, const ThreadPool& threads) const;
  /// The whole operator between the orbitals.
  CoupledOperator transformed(const CoupledOperator& op, const ThreadPool& threads) const;

 private:
  std::vector<double> transformed(const std::vector<double>& one_body) const;
};

}  // namespace femto::cc

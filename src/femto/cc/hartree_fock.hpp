#pragma once

#include "femto/cc/coupled_operator.hpp"

namespace femto::cc {

struct HartreeFock {
  double unmixed_energy;       ///< of the filled orbits as they are given
  std::vector<double> mixing;  ///< as `CoupledOperator::transformed` takes it
  double energy = 0;
};

/// Spherical Hartree-Fock. Among orbits that mix, the lowest solution takes the place of the lowest n, and so
/// on. Throws `NotConverged`.
HartreeFock solve_hartree_fock(const CoupledOperator& hamiltonian, const std::vector<bool>& is_filled);

}  // namespace femto::cc

#pragma once

#include "femto/cc/hartree_fock/orbitals.hpp"
#include "femto/cc/hartree_fock/three_body_field.hpp"

namespace femto::cc {

struct HartreeFock {
  SphericalOrbitals orbitals;
  double unmixed_energy = 0;  ///< of the filled orbits as they are given
  double energy = 0;
  double three_body_energy = 0;  ///< a part of `energy`
};

/// Spherical Hartree-Fock, with a three-body force unless that is null. Among orbits that mix, the lowest
/// solution takes the place of the lowest n, and so on. Throws `NotConverged`.
HartreeFock solve_hartree_fock(const CoupledOperator& hamiltonian, const ThreeBodyField* three_body,
                               const std::vector<bool>& is_filled, Progress& progress);

}  // namespace femto::cc

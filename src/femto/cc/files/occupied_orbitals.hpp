#pragma once

#include <span>

#include "femto/cc/hamiltonian.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

struct OccupiedOrbitals {
  std::vector<int> orbitals;  ///< in rising order
  bool is_hartree_fock;
  /// Of their determinant, and of the lowest one that the search met. Both leave out the constant.
  double energy, lowest_energy;
};

/// The doubly occupied orbitals of the Hartree-Fock solution that a molecule's orbitals belong to or, if they
/// belong to none, those of the lowest determinant in reach. Orbital p has the states 2p and 2p + 1, and
/// `energies` has each orbital's energy, or is empty.
OccupiedOrbitals find_occupied_orbitals(const Hamiltonian& molecule, std::span<const double> energies,
                                        Progress& progress);

}  // namespace femto::cc

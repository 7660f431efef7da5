#pragma once

#include <span>
#include <string>

#include "femto/cc/hamiltonian.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

struct OccupiedOrbitals {
  std::vector<int> orbitals;  ///< in rising order
  std::string doubt;          ///< empty if they are those of the lowest Hartree-Fock solution in sight
};

/// The doubly occupied orbitals that give a diagonal Fock matrix with a gap; the first ones if they do, or if
/// no others do. Orbital p has the states 2p and 2p + 1, and `energies` has a guess at each orbital's energy,
/// or is empty.
OccupiedOrbitals find_occupied_orbitals(const Hamiltonian& molecule, std::span<const double> energies,
                                        Progress& progress);

}  // namespace femto::cc

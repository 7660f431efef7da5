#pragma once

#include <string>

#include "femto/cc/hamiltonian.hpp"
#include "femto/cc/snt_file.hpp"

namespace femto::cc {

struct Nucleus {
  int z = 0, n = 0;  ///< protons and neutrons, the core's included
  /// The filled orbits outside the core, as `0s1 0p3`; if empty, the closed shells that hold the nucleons.
  std::string protons, neutrons;
  bool radius = false;
};

/// A nucleus in its spherical Hartree-Fock basis.
struct NuclearProblem {
  Hamiltonian hamiltonian;
  std::optional<Hamiltonian> radius_squared;  ///< of point protons, if it was asked for
  double e_unmixed = 0;                       ///< of the filled orbits as the file has them
  std::string protons, neutrons;              ///< the filled orbits
};

/// Throws `InputError` for an open shell, and `NotConverged` if Hartree-Fock finds no solution.
NuclearProblem prepare_nucleus(const Interaction& interaction, const Nucleus& nucleus);

}  // namespace femto::cc

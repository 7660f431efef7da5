#pragma once

#include "femto/cc/hartree_fock/hartree_fock.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/core/timing.hpp"

namespace femto::cc {

/// A nucleus's Hartree-Fock state.
struct NuclearReference {
  /// Fills the closed shells that give the lowest energy. Throws `InputError` for an open shell, and
  /// `NotConverged` if Hartree-Fock finds no solution.
  NuclearReference(const Interaction& interaction, const Nucleus& nucleus,
                   Progress& progress = Progress::silent());

  /// Adds a three-body force to `hamiltonian`, as far as it is of two bodies when normal-ordered in this
  /// state.
  void normal_order(const ThreeBodyForce& force, Progress& progress);

  CoupledOperator hamiltonian;  ///< between the interaction's orbits
  HartreeFock solution;
  std::string protons, neutrons;  ///< the filled orbits
  StageTimes stages;

 private:
  std::vector<double> three_body_field_;
};

}  // namespace femto::cc

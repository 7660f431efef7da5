#pragma once

#include <memory>

#include "femto/cc/hartree_fock/reference.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::cc {

/// The orbitals in which the Fock matrix is diagonal among the holes and among the particles. The reference
/// and the coupled-cluster energy are the same in them as in any others, but MBPT2 and (T) hold only in them.
/// Each is made of states with its own quantum numbers, so the basis stays as it is.
class SemicanonicalOrbitals {
 public:
  /// Throws `InputError` if an operator's elements would take more than `most_bytes`.
  SemicanonicalOrbitals(const Hamiltonian& hamiltonian, const Reference& reference, double most_bytes);

  /// The Hamiltonian, or another operator on its basis, in these orbitals. It stores all of its elements.
  Hamiltonian rotated(const Hamiltonian& original, const ThreadPool& threads, Progress& progress) const;

 private:
  struct Rotation;
  std::shared_ptr<const Rotation> rotation_;
};

}  // namespace femto::cc

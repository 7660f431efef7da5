#pragma once

#include "femto/cc/hamiltonian.hpp"

namespace femto::cc {

/// Doubly degenerate levels of energy 0, 1, 2..., and the force -(g/2) sum a+_p+ a+_p- a_q- a_q+.
struct Pairing {
  int levels = 4;
  int particles = 4;
  double g = 0.5;
};

/// Throws `InputError` for an odd number of particles, or more than the levels hold.
Hamiltonian hamiltonian_of(const Pairing& model);

}  // namespace femto::cc

#pragma once

#include "femto/cc/hamiltonian.hpp"
#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

/// A Hamiltonian that does not depend on spin. Orbital p has the states 2p and 2p + 1.
struct Molecule : Hamiltonian {};

/// The same operator between singlets and triplets, with an orbit of j = 1/2 for each orbital. It is good for
/// as long as the molecule lasts.
CoupledOperator spin_coupled(const Molecule& molecule);

}  // namespace femto::cc

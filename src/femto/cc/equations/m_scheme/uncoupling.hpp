#pragma once

#include "femto/cc/hamiltonian.hpp"
#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

/// The operator between states of good projection, those of the filled orbits first. Its elements are worked
/// out when they are asked for.
Hamiltonian in_m_scheme(CoupledOperator coupled, const std::vector<bool>& is_filled);

}  // namespace femto::cc

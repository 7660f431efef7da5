#pragma once

#include "femto/cc/coupled_operator.hpp"
#include "femto/cc/hamiltonian.hpp"

namespace femto::cc {

/// <j1 m1 j2 m2|J, m1 + m2> with Condon and Shortley's phases. Every argument is doubled.
double clebsch_gordan(int j1, int m1, int j2, int m2, int total_j);

/// The operator between states of good projection, those of the filled orbits first. Its elements are worked
/// out when they are asked for.
Hamiltonian in_m_scheme(CoupledOperator coupled, const std::vector<bool>& is_filled);

}  // namespace femto::cc

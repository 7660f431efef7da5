#pragma once

#include "femto/cc/files/force_file.hpp"
#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

/// The two-body force of a file, among the oscillator's orbits up to `emax`. Throws `InputError`.
CoupledOperator read_me2j(const ForceFile& file, int emax, Progress& progress);

}  // namespace femto::cc

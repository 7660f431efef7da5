#pragma once

// Tree-level |M|^2, summed over helicities and colours, by the off-shell recursion of Berends and Giele
// (Nucl. Phys. B 306, 759 (1988)). A current is the sum of all subdiagrams that join a set of external legs
// to one off-shell line. It is built from smaller currents, so what diagrams share is worked out once. The
// host has planned the recursion as a program (see program.hpp), which has these steps:
//
//   1. the external wave functions (wave_functions.hpp);
//   2. the currents, smallest first (nodes.hpp);
//   3. the closings, which contract pairs of currents into the amplitudes A_i of a colour basis;
//   4. the colour sum A_i^* C_ij A_j, and the sum over helicities (steps.hpp).

#include "femto/compute/view.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"

namespace femto::generate {

using compute::Columns;
using compute::Span;

/// The tables of a program, in the device's memory.
struct ProgramView {
  Layout layout;
  Span<const External> externals;
  Span<const MomentumSum> momenta;
  Span<const Node> nodes;
  Span<const Instruction> instructions;
  Span<const Closing> closings;
  Span<const Range> sectors;
  Span<const Range> target_ranges;
  Span<const Target> targets;
  Span<const std::uint32_t> state_maps;
  Span<const Butterfly> butterflies;
  Span<const Panel> panels;
  Span<const double> colour_factors;
  Span<const float> float_colour_factors;  ///< in their place, for mixed precision
  Span<const int> strong_powers;
  Span<const double> passes;
  Span<const Call> calls;
  Span<const Operand> operands;
  Span<const RoutineLevel> routine_levels;
  Span<const std::uint32_t> routine_loads;
  Span<const Step> routine_steps;
  Span<const Summand> routine_summands;
  Span<const RoutineOutput> routine_outputs;
};

/// Runs a program on each row. `result` gets |M|^2; or, if the program has outcomes, it brings a uniform
/// random number and gets the outcome that this draws.
struct RunProgram {
  ProgramView program;
  Columns<const double> momenta;  ///< E, px, py, pz of each particle in turn
  Span<const double> alpha_s;     ///< if empty, `fixed_alpha_s`
  double fixed_alpha_s;
  Span<double> result;
  Span<double> squared{};  ///< if not empty, it gets |M|^2 beside the outcome
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The same for a general program. It is a kernel of its own so that the first keeps its registers.
struct RunGeneralProgram {
  RunProgram whole;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// A setting of all helicities, as one of the open legs' and one of the others'.
struct SpinSetting {
  double closed;
  std::uint32_t open;
};

/// The amplitudes themselves, for each setting of some open legs' helicities and the row's setting of the
/// others. Colour is in an orthonormal basis, so that |M|^2 is the plain sum of their squares.
struct SpinAmplitudes {
  RunProgram whole;                  ///< a program for helicities, whose `result` brings the closed setting
  Span<const SpinSetting> settings;  ///< of each outcome
  Columns<double> amplitudes;        ///< zero at first; as [open setting][colour][real, imaginary]
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "femto/generate/amplitude/arithmetic.hpp"
#include "femto/generate/amplitude/colour_basis.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"
#include "femto/generate/process/trees.hpp"

namespace femto::generate {

struct ProgramOptions {
  Outcome outcome = Outcome::none;
  double normalisation = 1;
  bool spacelike_widths = true;
  double veto_widths = 15;  ///< half the window that `$` takes out
  bool use_parity = true;  ///< where it holds, one of two opposite settings of the helicities stands for both
  /// With leading accuracy, the result is the plain sum of the squares of the flows' amplitudes.
  ColourAccuracy colour = ColourAccuracy::exact;
  std::optional<Flow> only_flow{};  ///< a colour-ordered amplitude; it needs leading accuracy
  /// Each point brings the state of every leg, in a column after the momenta. Only the two hands of massless
  /// fermions are still summed over. It needs `use_parity` off.
  bool given_states = false;
  int ward_leg = -1;  ///< a massless vector whose polarisation is replaced by its momentum
};

using Helicities = std::array<std::int8_t, max_legs>;

/// What each outcome of a program stands for.
struct Outcomes {
  std::vector<Helicities> helicities;
  bool mirrored = false;  ///< each set of helicities also stands for its opposite
  std::vector<Flow> flows;
};

struct Program {
  Layout layout;
  std::vector<External> externals;
  std::vector<MomentumSum> momenta;
  std::vector<Node> nodes;
  std::vector<std::vector<std::uint32_t>>
      levels;  ///< of nodes, by their number of legs; each needs only lower ones
  std::vector<Instruction> instructions;
  std::vector<Call> calls;
  std::vector<Operand> operands;  ///< of the calls
  RoutineTables routines;
  std::vector<Closing> closings;
  std::vector<Range> sectors;  ///< of closings; a sector is one setting of the massless fermions' helicities
  std::vector<Range> target_ranges;
  std::vector<Target> targets;
  std::vector<std::uint32_t> state_maps;
  std::vector<Butterfly> butterflies;
  std::vector<Panel> panels;
  std::vector<double> colour_factors;

  /// |M|^2 is a sum of passes, each a sign times |sum_o weight_o g_s^power_o A_o|^2: one pass of unit
  /// weights, unless squared orders are limited. A pass is stored as its sign, then its weights.
  std::vector<int> strong_powers;
  std::vector<double> passes;

  Outcomes outcomes;

  /// Roughly, the multiplications and additions for one point.
  double operations = 0;
};

/// Throws `InputError` if the amplitude is too large.
Program compile(const Diagrams& diagrams, const Model& model, ProgramOptions options);

/// A program that draws a diagram by its own squared amplitude, summed over helicities and without colour.
Program compile(const DiagramTrees& trees, const Model& model, ProgramOptions options);

}  // namespace femto::generate

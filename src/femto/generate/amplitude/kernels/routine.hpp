#pragma once

// A vertex or a propagator of any Lorentz structure, as a straight run of real arithmetic on registers.
//
// Register 0 holds 1, and each load and each step fills the next. Level 0 loads momenta. Level n + 1 loads
// one state of the n-th current, so a level runs once for each setting of the currents up to its own.

#include <cstdint>

namespace femto::generate {

struct Range {
  std::uint32_t begin = 0, end = 0;
};

/// factor * registers[a] * registers[b]
struct Summand {
  double factor;
  std::uint32_t a, b;
};

/// Takes the next `count` summands. A function takes one, and `angle` its two registers as y and x.
struct Step {
  enum class Kind : std::uint8_t { sum, reciprocal, exp, log, sin, cos, angle };
  std::uint32_t count;
  Kind kind;
};

struct RoutineLevel {
  Range loads;  ///< of positions: in an entry of the current, or as 4 * current + component of a momentum
  Range steps;
  std::uint32_t first_summand, first_register;
};

/// factor * registers[from] goes to that position in an entry of the result.
struct RoutineOutput {
  double factor;
  std::uint32_t from, position;
};

struct Routine {
  std::uint32_t inputs = 0;
  std::uint32_t first_level = 0;  ///< of inputs + 1
  Range outputs;
  std::uint32_t registers = 0;
};

}  // namespace femto::generate

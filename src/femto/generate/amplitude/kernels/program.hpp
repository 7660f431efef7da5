#pragma once

// The plan of an amplitude, as the flat tables that the kernel runs through.
//
// Offsets count values in a row's scratch memory. A current is stored as [state][colour component][value],
// where a state is one setting of the helicities of its own legs. A value of K complex numbers is K real
// parts followed by K imaginary ones; a real vector has only the first. All fermions are two-component
// spinors, an antifermion by its charge conjugate, and a massive one is its left half followed by its right.

#include <cstdint>

#include "femto/core/portable.hpp"
#include "femto/generate/amplitude/kernels/routine.hpp"

namespace femto::generate {

/// The Lorentz representation of a current. `left` and `right` are Weyl spinors.
enum class Form : std::uint8_t { scalar, left, right, dirac, real_vector, vector, tensor };

/// Values in one entry of a current.
FEMTO_INLINE constexpr std::uint32_t form_size(Form form) {
  return form == Form::scalar                          ? 2
         : form == Form::tensor                        ? 32
         : form == Form::dirac || form == Form::vector ? 8
                                                       : 4;
}

/// Of a particle of spin 2.
inline constexpr std::uint32_t most_states = 5;

/// The wave functions of an external particle as if it were incoming, in the order of `Particle::helicity`.
/// For a massless fermion (`left`) these are a left and a right spinor.
struct External {
  std::uint32_t offset;
  Form form;
  bool incoming;
  bool replaced_by_momentum;  ///< for the Ward identity
  bool off_shell;             ///< a decaying particle, which has the mass of its momentum
  double mass;
  std::uint8_t kept_states;  ///< if not 0, only these are stored, one after another
  std::uint8_t given_among;  ///< if not 0, it has that many states, of which each point names one
};

struct MomentumSum {
  std::uint32_t offset, first, second;
};

/// One colour component of a current.
struct Operand {
  std::uint32_t offset = 0;
  std::uint32_t stride = 0;  ///< between states
  std::uint32_t states = 1;
  std::uint32_t state_map = 0;  ///< in `state_maps`: what each of its states adds to the result's state
  std::uint32_t momentum = 0;
  Form form = Form::scalar;
};

enum class Operation : std::uint8_t {
  slash,           ///< the vector b slashed, on the spinor a
  spinor_current,  ///< a^T epsilon sigma^mu b, for a left and a right spinor
  triple_vector,
  contraction,    ///< of two vectors, or two spinors of one hand
  scale,          ///< a times the scalar b
  scale_by_pair,  ///< a times the contraction of b and c
  general,        ///< no instruction, but a `Call`
};

/// Where a result is added, and with what factor: the coupling, the fermion sign and the colour coefficient.
struct Target {
  std::uint32_t offset;
  double factor;
};

struct Instruction {
  Operation operation;
  Operand a, b, c;
  Range targets;
};

struct Call {
  Routine routine;
  std::uint32_t first_operand;
  Range targets;
};

/// A current: the sum of its instructions and calls, then its propagator. The imaginary parts of complex
/// couplings have instructions of their own. Those come first and their sum is multiplied by i, so real
/// couplings pay nothing.
struct Node {
  std::uint32_t offset;
  std::uint32_t stride;
  std::uint32_t entries;  ///< states times colour components
  std::uint32_t momentum;
  Range instructions;
  std::uint32_t imaginary_end;  ///< where the instructions for real parts begin
  Form form;                    ///< before the propagator, which changes a massless spinor's hand
  bool amputated;
  double mass;
  double width;
  double window;  ///< within this distance of the pole, the propagator is multiplied by `window_factor`
  double window_factor;
  // Only in a general program:
  Range calls;
  Routine numerator;         ///< in place of the form's own, if it has an input
  bool has_own_denominator;  ///< in that routine
  std::uint8_t kept_states;  ///< if not 0, the numerator has only these
};

/// Contracts every colour component of one current with every one of another, into the colour amplitudes.
struct Closing {
  Operand a, b;  ///< their state maps go from the states of the amplitude to their own
  std::uint32_t a_components, b_components;
  std::uint32_t target_ranges;  ///< the first of a_components * b_components, with b varying fastest
  std::uint32_t order;          ///< which factor of the strong coupling it takes
};

/// (first, second) becomes (first + second, first - second). If a symmetry of the colour matrix swaps two
/// basis vectors, their sum and their difference do not interfere. So each such symmetry splits the matrix
/// into two blocks.
struct Butterfly {
  std::uint32_t first, second;
};

/// The colour matrix is positive semidefinite, so it is U^T U and the colour sum is |U A|^2. A panel is a few
/// rows of U, stored by column. Each amplitude that is loaded then serves all of those rows, whose sums stay
/// in registers.
struct Panel {
  static constexpr std::uint32_t rows = 4;
  std::uint32_t first_column, columns;
};

/// What a program gives in place of |M|^2: the weights from which an event's helicities, its colour flow or a
/// diagram is drawn.
enum class Outcome : std::uint8_t { none, helicity, flow, diagram };

/// Where things are in scratch memory, which begins with the external momenta, all taken as incoming.
struct Layout {
  /// A closing's tables take as long to read as its arithmetic, so a CPU applies it to several states at
  /// once.
  static constexpr std::uint32_t block_states = 4;

  std::uint32_t states = 1;  ///< of the amplitude, in each sector
  std::uint32_t colours = 0;
  std::uint32_t amplitudes = 0;  ///< one for each colour, followed by a factor for each coupling order
  std::uint32_t weights = 0;
  std::uint32_t outcomes = 0;
  std::uint32_t work = 0, work_size = 0;  ///< for routines and polarised propagators
  std::uint32_t size = 0;
  std::uint32_t block_size =
      0;                    ///< if not 0, a CPU has that much more, for the amplitudes of a block of states
  bool is_general = false;  ///< it needs more than the Standard Model does without polarisation
  Outcome outcome = Outcome::none;
  double normalisation = 1;
};

}  // namespace femto::generate

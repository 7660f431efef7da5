#pragma once

// What only programs beyond the Standard Model's need: routines, and polarised propagators.
//
// A routine is the arithmetic of one vertex or propagator, which the host has derived from a UFO model's
// Lorentz structure. MadGraph has ALOHA (arXiv:1108.2041) write and compile such code; here it is
// interpreted, and the lanes share the cost of that. Polarised propagators are those of Buarque Franzosi,
// Mattelaer, Ruiz and Shil (arXiv:1912.01725).

#include "femto/generate/amplitude/kernels/amplitude.hpp"
#include "femto/generate/amplitude/kernels/wave_functions.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// Whether a thread works out all states of a current, or a single one with the tables of a `GroupPlan`.
enum class States { all, one };

template <class Memory, States states>
class RoutineRunner {
 public:
  FEMTO_INLINE RoutineRunner(const ProgramView& program, Memory memory, Memory registers,
                             std::uint32_t only_state)
      : program_(program), memory_(memory), registers_(registers), only_state_(only_state) {}

  /// Adds a vertex to a current, for every setting of the states of the others.
  FEMTO_DEVICE void add(const Call& call, Memory result, std::uint32_t stride) const {
    const Routine routine = call.routine;
    const Span<const Operand> operands = program_.operands.slice(call.first_operand, routine.inputs);
    begin(routine, [&](std::uint32_t input) { return operands[input].momentum; });
    std::uint32_t state[max_vertex_legs] = {}, result_state[max_vertex_legs + 1] = {};
    for (std::uint32_t input = 0;;) {
      for (; input < routine.inputs; ++input) {
        const Operand& operand = operands[input];
        const std::uint32_t own =
            states == States::one ? program_.state_maps[operand.state_map + only_state_] : state[input];
        take(routine, input, memory_ + (operand.offset + own * operand.stride));
        if constexpr (states == States::all)
          result_state[input + 1] = result_state[input] + program_.state_maps[operand.state_map + own];
      }
      for (std::uint32_t t = call.targets.begin; t < call.targets.end; ++t) {
        const Target target = program_.targets[t];
        add_outputs(routine, target.factor, result + (result_state[input] * stride + target.offset));
      }
      if constexpr (states == States::one) {
        return;
      } else {
        // Counts like an odometer. Only the levels from the input that has changed are run again.
        for (--input; ++state[input] == operands[input].states; --input) {
          if (input == 0) return;
          state[input] = 0;
        }
      }
    }
  }

  /// Puts each entry of a current through a routine of one input.
  FEMTO_DEVICE void transform(const Node& node, Memory entries) const {
    const Routine routine = node.numerator;
    const std::uint32_t size = form_size(node.form);
    begin(routine, [&](std::uint32_t /*input*/) { return node.momentum; });
    for (std::uint32_t i = 0; i < node.entries; ++i) {
      const Memory entry = entries + i * size;
      take(routine, 0, entry);
      for (std::uint32_t k = 0; k < size; ++k) entry[k] = 0;
      add_outputs(routine, 1, entry);
    }
  }

 private:
  template <class MomentumOf>
  FEMTO_INLINE void begin(const Routine& routine, MomentumOf momentum_of) const {
    registers_[0] = 1;
    run_level(program_.routine_levels[routine.first_level],
              [&](std::uint32_t position) { return memory_[momentum_of(position / 4) + position % 4]; });
  }

  FEMTO_INLINE void take(const Routine& routine, std::uint32_t input, Memory entry) const {
    run_level(program_.routine_levels[routine.first_level + 1 + input],
              [&](std::uint32_t position) { return entry[position]; });
  }

  template <class Load>
  FEMTO_INLINE void run_level(const RoutineLevel level, Load load) const {
    const Memory registers = registers_;
    const Span<const std::uint32_t> loads = program_.routine_loads;
    const Span<const Step> steps = program_.routine_steps;
    const Span<const Summand> summands = program_.routine_summands;
    Memory next = registers + level.first_register;
    for (std::uint32_t i = level.loads.begin; i < level.loads.end; ++i, ++next) *next = load(loads[i]);
    std::size_t at = level.first_summand;
    for (std::uint32_t i = level.steps.begin; i < level.steps.end; ++i, ++next) {
      const Step step = steps[i];
      const Summand first = summands[at];
      Real value = first.factor * registers[first.a] * registers[first.b];
      for (const std::size_t end = at++ + step.count; at < end; ++at)
        value = fma(summands[at].factor * registers[summands[at].a], registers[summands[at].b], value);
      *next =
          step.kind == Step::Kind::sum ? value : function(step.kind, registers[first.a], registers[first.b]);
    }
  }

  FEMTO_DEVICE static Real function(Step::Kind kind, Real x, Real second) {
    if (kind == Step::Kind::reciprocal) return 1 / x;
    if (kind == Step::Kind::angle) return atan2(x, second);
    if (kind == Step::Kind::exp) return exp(x);
    if (kind == Step::Kind::log) return log(x);
    return kind == Step::Kind::sin ? sin(x) : cos(x);
  }

  FEMTO_INLINE void add_outputs(const Routine& routine, double factor, Memory entry) const {
    const Memory registers = registers_;
    for (const RoutineOutput& output :
         program_.routine_outputs.slice(routine.outputs.begin, routine.outputs.end - routine.outputs.begin))
      entry[output.position] =
          fma(Real(factor * output.factor), registers[output.from], entry[output.position]);
  }

  const ProgramView& program_;
  Memory memory_, registers_;
  std::uint32_t only_state_;
};

/// The product that joins two entries of a form. They are runs of complex numbers, each run with its real
/// parts before its imaginary ones.
template <class Memory>
FEMTO_DEVICE inline Complex contract_entries(Form form, Memory a, Memory b) {
  if (form == Form::dirac) return contract(DiracSpinor::load(a), DiracSpinor::load(b));
  if (form == Form::vector) return contract(ComplexVector::load(a), ComplexVector::load(b));
  return contract(TensorAt<Memory>::load(a), TensorAt<Memory>::load(b));
}

/// Multiplies each entry by the numerator of the helicities that the node keeps: the sum of w w'/(w' w),
/// where w is such a state at the mass sqrt(p^2) and w' is the same state leaving. It is the whole numerator
/// over -1 for a vector, 2 sqrt(p^2) for a fermion and 1 for spin 2, which the caller must supply.
template <class Memory>
FEMTO_DEVICE inline void project_on_helicities(const Node& node, Vector p, Memory entries, Memory work) {
  const std::uint32_t size = form_size(node.form), run = node.form == Form::dirac ? 2 : size / 2;
  const Memory entering = work, leaving = work + most_states * size, source = work + 2 * most_states * size;
  p = at_rest_if_nearly(p);
  const External wave{.form = node.form, .off_shell = true, .mass = node.mass};
  put_wave_functions<true>(entering, wave, p);
  put_wave_functions<true>(leaving, wave, Real(-1) * p);
  const std::uint32_t states = node.form == Form::dirac ? 2 : node.form == Form::vector ? 3 : most_states;
  for (std::uint32_t i = 0; i < node.entries; ++i) {
    const Memory entry = entries + i * size;
    for (std::uint32_t k = 0; k < size; ++k) source[k] = entry[k], entry[k] = 0;
    for (std::uint32_t state = 0; state < states; ++state) {
      if ((node.kept_states >> state & 1) == 0) continue;
      const Memory own = entering + state * size,
                   other = leaving + ((state ^ 1) < states ? state ^ 1 : state) * size;
      const Complex norm = contract_entries(node.form, other, own);
      const Complex share = contract_entries(node.form, other, source) * Complex{norm.re, -norm.im} *
                            (1 / fma(norm.re, norm.re, norm.im * norm.im));
      for (std::uint32_t k = 0; k < size / 2; ++k) {
        const std::uint32_t re = k / run * 2 * run + k % run;
        const Complex sum = fma(share, Complex{own[re], own[re + run]}, Complex{entry[re], entry[re + run]});
        entry[re] = sum.re, entry[re + run] = sum.im;
      }
    }
  }
}

}  // namespace femto::generate

#pragma once

// One step of the Berends-Giele recursion. The current of a set of legs S, with the total momentum p, is
//   J(S) = P(p) [ sum V3(J(A), J(B)) + sum V4(J(A), J(B), J(C)) ],
// where the sums are over the ways to split S, V is a vertex and P the propagator. The bracket is called the
// source. This is the perturbative solution of the classical field equations, so vertices and propagators
// carry no factors of i.

#include "femto/generate/amplitude/kernels/algebra.hpp"
#include "femto/generate/amplitude/kernels/general.hpp"

namespace femto::generate {

template <bool general, class Memory = Scratch, States states = States::all>
class NodeRunner {
 public:
  FEMTO_INLINE NodeRunner(const ProgramView& program, Memory memory, Memory work, const Node& node,
                          std::uint32_t only_state = 0)
      : program_(program),
        memory_(memory),
        work_(work),
        node_(node),
        result_(memory + (node.offset + only_state * node.stride)),
        stride_(node.stride),
        only_state_(only_state) {}

  FEMTO_INLINE void run() const {
    for (std::uint32_t i = 0, size = node_.entries * form_size(node_.form); i < size; i += 2)
      result_[i] = result_[i + 1] = 0;
    for (std::uint32_t i = node_.instructions.begin; i < node_.instructions.end; ++i) {
      execute(program_.instructions[i]);
      if (i + 1 == node_.imaginary_end) multiply_by_i();
    }
    if constexpr (general) {
      for (std::uint32_t i = node_.calls.begin; i < node_.calls.end; ++i)
        routines().add(program_.calls[i], result_, stride_);
    }
    if (!node_.amputated) propagate();
  }

 private:
  FEMTO_INLINE void execute(const Instruction& instruction) const {
    const Form a = instruction.a.form;
    const Form b = instruction.b.form;
    switch (instruction.operation) {
      case Operation::slash:
        return b == Form::real_vector ? slash<Real>(instruction) : slash<Complex>(instruction);
      case Operation::spinor_current:
        return join_spinors(instruction);
      case Operation::triple_vector:
        if (b == Form::real_vector) return triple_vector<Real, Real>(instruction);
        return a == Form::real_vector ? triple_vector<Real, Complex>(instruction)
                                      : triple_vector<Complex, Complex>(instruction);
      case Operation::general:
        return;
      case Operation::contraction:
        return contraction(instruction);
      case Operation::scale:
      case Operation::scale_by_pair:
        if (a == Form::real_vector && b == a && instruction.c.form == a)
          return scale<RealVector, Real>(instruction);
        if (a == Form::real_vector) return scale<RealVector, Complex>(instruction);
        if (a == Form::vector) return scale<ComplexVector, Complex>(instruction);
        return a == Form::scalar ? scale<Scalar, Complex>(instruction) : scale<Spinor, Complex>(instruction);
    }
  }

  template <class Change>
  FEMTO_INLINE void for_each_number(Change change) const {
    const std::uint32_t numbers = form_size(node_.form == Form::dirac ? Form::left : node_.form) / 2;
    for (std::uint32_t start = 0; start < node_.entries * form_size(node_.form); start += 2 * numbers) {
      for (std::uint32_t i = start; i < start + numbers; ++i) {
        const Complex changed = change(Complex{result_[i], result_[i + numbers]});
        result_[i] = changed.re, result_[i + numbers] = changed.im;
      }
    }
  }

  FEMTO_DEVICE void multiply_by_i() const {
    for_each_number([](Complex number) { return Complex{-number.im, number.re}; });
  }

  FEMTO_INLINE RoutineRunner<Memory, states> routines() const {
    return {program_, memory_, work_, only_state_};
  }

  FEMTO_INLINE static std::uint32_t states_of(const Operand& operand) {
    return states == States::one ? 1 : operand.states;
  }
  FEMTO_INLINE Memory entry(const Operand& operand, std::uint32_t state) const {
    if constexpr (states == States::one) state = program_.state_maps[operand.state_map + only_state_];
    return memory_ + (operand.offset + state * operand.stride);
  }
  FEMTO_INLINE std::uint32_t result_state(const Operand& operand, std::uint32_t state) const {
    return states == States::one ? 0 : program_.state_maps[operand.state_map + state];
  }

  /// For each state of `a`, adds `make(its value)` to every target, in the state that it forms with `others`.
  template <class Value, class Make>
  FEMTO_INLINE void for_states_of_a(const Instruction& instruction, std::uint32_t others, Make make) const {
    const Operand a = instruction.a;
    const Span<const Target> targets = program_.targets.slice(
        instruction.targets.begin, instruction.targets.end - instruction.targets.begin);
    const Span<const std::uint32_t> own_states = program_.state_maps.slice(a.state_map, a.states);
    const Memory from = entry(a, 0);
    const Memory to = result_ + others * stride_;
    const std::uint32_t stride = stride_;
    for (std::uint32_t i = 0; i < states_of(a); ++i) {
      const auto value = make(Value::load(from + i * a.stride));
      const Memory state = to + (states == States::one ? 0 : own_states[i] * stride);
      for (const Target& target : targets) value.add_to(state + target.offset, target.factor);
    }
  }

  template <class Number>
  FEMTO_DEVICE void slash(const Instruction& instruction) const {
    for (std::uint32_t j = 0; j < states_of(instruction.b); ++j) {
      const Slashed<Number> slashed(Components<Number, 4>::load(entry(instruction.b, j)),
                                    instruction.a.form == Form::left);
      for_states_of_a<Spinor>(instruction, result_state(instruction.b, j), slashed);
    }
  }

  FEMTO_DEVICE void join_spinors(const Instruction& instruction) const {
    for (std::uint32_t j = 0; j < states_of(instruction.b); ++j) {
      const Spinor right = Spinor::load(entry(instruction.b, j));
      for_states_of_a<Spinor>(instruction, result_state(instruction.b, j),
                              [&](const Spinor& left) { return spinor_current(left, right); });
    }
  }

  // The Yang-Mills vertex of three vectors, without its coupling and colour factor:
  //   (a.b) (p - q) + ((p + 2q).a) b - ((2p + q).b) a,
  // where a brings the momentum p and b brings q. The currents need not be conserved, so it serves W and Z
  // too.
  template <class A, class B>
  FEMTO_DEVICE void triple_vector(const Instruction& instruction) const {
    const RealVector p = RealVector::load(memory_ + instruction.a.momentum);
    const RealVector q = RealVector::load(memory_ + instruction.b.momentum);
    RealVector difference, for_a, for_b;
    for (int i = 0; i < 4; ++i)
      difference[i] = p[i] - q[i], for_a[i] = fma(Real(2), q[i], p[i]), for_b[i] = fma(Real(2), p[i], q[i]);
    for (std::uint32_t j = 0; j < states_of(instruction.b); ++j) {
      const auto b = Components<B, 4>::load(entry(instruction.b, j));
      const B along_a = contract(for_b, b);
      for_states_of_a<Components<A, 4>>(
          instruction, result_state(instruction.b, j), [&](const Components<A, 4>& a) {
            const B both = contract(a, b);
            const A along_b = contract(for_a, a);
            Components<B, 4> sum;
            for (int i = 0; i < 4; ++i)
              sum[i] = fnma(a[i], along_a, fma(along_b, b[i], difference[i] * both));
            return sum;
          });
    }
  }

  FEMTO_INLINE Complex contracted(const Operand& first, std::uint32_t i, const Operand& second,
                                  std::uint32_t j) const {
    const bool swap = second.form == Form::real_vector;
    const Memory a = swap ? entry(second, j) : entry(first, i);
    const Memory b = swap ? entry(first, i) : entry(second, j);
    if (first.form == Form::real_vector && swap)
      return {contract(RealVector::load(a), RealVector::load(b)), 0};
    if (first.form == Form::real_vector || swap) return contract(RealVector::load(a), ComplexVector::load(b));
    if (first.form == Form::vector) return contract(ComplexVector::load(a), ComplexVector::load(b));
    if (first.form == Form::scalar) return contract(Scalar::load(a), Scalar::load(b));
    return contract(Spinor::load(a), Spinor::load(b));
  }

  FEMTO_DEVICE void contraction(const Instruction& instruction) const {
    for (std::uint32_t j = 0; j < states_of(instruction.b); ++j) {
      for (std::uint32_t i = 0; i < states_of(instruction.a); ++i) {
        const Scalar value = {{contracted(instruction.a, i, instruction.b, j)}};
        const Memory state =
            result_ + (result_state(instruction.a, i) + result_state(instruction.b, j)) * stride_;
        for (std::uint32_t t = instruction.targets.begin; t < instruction.targets.end; ++t) {
          value.add_to(state + program_.targets[t].offset, program_.targets[t].factor);
        }
      }
    }
  }

  // The vertices with a scalar, and the terms a (b.c) of those with four legs.
  template <class Value, class Factor>
  FEMTO_DEVICE void scale(const Instruction& instruction) const {
    const bool by_pair = instruction.operation == Operation::scale_by_pair;
    for (std::uint32_t k = 0; k < states_of(instruction.c); ++k) {
      for (std::uint32_t j = 0; j < states_of(instruction.b); ++j) {
        Factor factor;
        if constexpr (std::is_same_v<Factor, Real>) {
          factor =
              contract(RealVector::load(entry(instruction.b, j)), RealVector::load(entry(instruction.c, k)));
        } else {
          factor = by_pair ? contracted(instruction.b, j, instruction.c, k)
                           : Scalar::load(entry(instruction.b, j))[0];
        }
        const std::uint32_t others =
            result_state(instruction.b, j) + (by_pair ? result_state(instruction.c, k) : 0);
        for_states_of_a<Value>(instruction, others, [&](const Value& a) { return a.times(factor); });
      }
    }
  }

  // From the equations of motion: a vector is +source/D, a scalar -source/D and a fermion -(pslash + m)
  // source/D, with D = p^2 - M^2 + i M Gamma. The width is fixed, and numerators have the real mass, as in
  // MadGraph.
  FEMTO_DEVICE void propagate() const {
    const RealVector p = RealVector::load(memory_ + node_.momentum);
    const Real p2 = get_vector(memory_ + node_.momentum).mass2();
    const Real distance = p2 - node_.mass * node_.mass;
    Real kept = node_.form == Form::vector || node_.form == Form::real_vector ? 1.0 : -1.0;
    if (general && node_.numerator.inputs > 0) kept = -1;
    if (general && node_.kept_states != 0 && node_.form == Form::dirac) kept = -2 * sqrt(p2);
    if (node_.window > 0)
      kept = select(abs(sqrt(abs(p2)) - node_.mass) < node_.window, kept * node_.window_factor, kept);
    if constexpr (general) {
      if (node_.numerator.inputs > 0 || node_.kept_states != 0) return propagate_generally(kept, distance);
    }
    if (node_.width == 0) return multiply(p, kept / distance);
    const Real imaginary = node_.mass * node_.width;
    const Real scale = kept / fma(distance, distance, imaginary * imaginary);
    multiply(p, Complex{distance * scale, -imaginary * scale});
  }

  FEMTO_DEVICE void propagate_generally(Real kept, Real distance) const {
    node_.kept_states != 0
        ? project_on_helicities(node_, get_vector(memory_ + node_.momentum), result_, work_)
        : routines().transform(node_, result_);
    const Real imaginary = node_.mass * node_.width,
               scale = kept / fma(distance, distance, imaginary * imaginary);
    const Complex factor =
        node_.has_own_denominator ? Complex{kept, 0} : Complex{distance * scale, -imaginary * scale};
    for_each_number([&](Complex number) { return factor * number; });
  }

  template <class Factor>
  FEMTO_INLINE void multiply(const RealVector& p, Factor factor) const {
    if (node_.form == Form::vector) return multiply_vectors<ComplexVector>(p, factor);
    if constexpr (std::is_same_v<Factor, Real>) {
      if (node_.form == Form::real_vector) return multiply_vectors<RealVector>(p, factor);
    }
    const Slashed<Real> on_left(p, true), on_right(p, false);
    const Real mass = node_.mass;
    for (std::uint32_t i = 0; i < node_.entries; ++i) {
      const Memory at = result_ + i * form_size(node_.form);
      if (node_.form == Form::scalar) {
        Scalar::load(at).times(factor).store(at);
      } else if (node_.form == Form::dirac) {
        const DiracSpinor source = DiracSpinor::load(at);
        Spinor left = on_right(source.right), right = on_left(source.left);
        for (int k = 0; k < 2; ++k)
          left[k] = fma(mass, source.left[k], left[k]), right[k] = fma(mass, source.right[k], right[k]);
        left.times(factor).store(at);
        right.times(factor).store(at + 4);
      } else {
        (node_.form == Form::left ? on_left(Spinor::load(at)) : on_right(Spinor::load(at)))
            .times(factor)
            .store(at);
      }
    }
  }

  // A massive vector is in the unitary gauge, J - p (p.J)/M^2, and a massless one in Feynman's.
  template <class Value, class Factor>
  FEMTO_INLINE void multiply_vectors(const RealVector& p, Factor factor) const {
    const bool massive = node_.mass > 0;
    const RealVector p_per_mass2 = p.times(Real(massive ? 1 / (node_.mass * node_.mass) : 0));
    for (std::uint32_t i = 0; i < node_.entries; ++i) {
      const Memory at = result_ + i * form_size(node_.form);
      Value source = Value::load(at);
      if (massive) {
        const auto along = contract(p, source);
        for (int k = 0; k < 4; ++k) source[k] = fnma(p_per_mass2[k], along, source[k]);
      }
      source.times(factor).store(at);
    }
  }

  const ProgramView& program_;
  Memory memory_, work_;
  const Node& node_;
  Memory result_;
  std::uint32_t stride_, only_state_;
};

}  // namespace femto::generate

// Runs a program with one point in each lane, which is how a CPU does it. group_program.cpp has the same
// steps for threads that share a point.

#include "femto/generate/amplitude/kernels/amplitude.hpp"

#include "femto/generate/amplitude/kernels/nodes.hpp"
#include "femto/generate/amplitude/kernels/steps.hpp"

namespace femto::generate {
namespace {

// For `count` consecutive states. Their colour amplitudes lie as [colour][state].
template <class A, class B, int count>
FEMTO_INLINE void close_currents(const ProgramView& program, Scratch memory, Scratch amplitudes,
                                 Real order_factor, const Closing& closing, std::uint32_t state) {
  constexpr std::size_t a_size = entry_size<A>, b_size = entry_size<B>;
  const Span<const std::uint32_t> a_states = program.state_maps.slice(closing.a.state_map + state, count),
                                  b_states = program.state_maps.slice(closing.b.state_map + state, count);
  Scratch first[count], second[count];
  for (int s = 0; s < count; ++s) {
    first[s] = memory + (closing.a.offset + a_states[s] * closing.a.stride);
    second[s] = memory + (closing.b.offset + b_states[s] * closing.b.stride);
  }

  const Target* const targets = program.targets.address();
  const Range* range = &program.target_ranges[closing.target_ranges];
  const std::size_t a_end = closing.a_components * a_size, b_end = closing.b_components * b_size;
  for (std::size_t i = 0; i < a_end; i += a_size) {
    for (std::size_t j = 0; j < b_end; j += b_size, ++range) {
      Components<decltype(contract(A::load(first[0]), B::load(second[0]))), 1> products[count];
      for (int s = 0; s < count; ++s)
        products[s] = {{contract(A::load(first[s] + i), B::load(second[s] + j))}};
      for (const Target *target = targets + range->begin, *const end = targets + range->end; target != end;
           ++target) {
        const Real factor = order_factor * target->factor;
        const Scratch colour = amplitudes + std::size_t{count} * target->offset;
        for (int s = 0; s < count; ++s) products[s].add_to(colour + 2 * s, factor);
      }
    }
  }
}

// The colour amplitudes of `count` settings of all helicities. They are few, and stay in the nearest cache.
template <bool general, int count = 1>
FEMTO_INLINE void colour_amplitudes(const ProgramView& program, Scratch memory, Scratch amplitudes,
                                    Scratch order_factors, Range sector, std::uint32_t state) {
  for (std::uint32_t k = 0, colours = count * program.layout.colours; k < colours; ++k)
    amplitudes[2 * k] = amplitudes[2 * k + 1] = 0;
  for (const Closing& closing : program.closings.slice(sector.begin, sector.end - sector.begin)) {
    const Form a = closing.a.form;
    const Real factor = order_factors[closing.order];
    if (a == Form::dirac) {
      close_currents<DiracSpinor, DiracSpinor, count>(program, memory, amplitudes, factor, closing, state);
    } else if (closing.b.form == Form::real_vector) {
      close_currents<RealVector, RealVector, count>(program, memory, amplitudes, factor, closing, state);
    } else if (a == Form::real_vector) {
      close_currents<RealVector, ComplexVector, count>(program, memory, amplitudes, factor, closing, state);
    } else if (a == Form::vector) {
      close_currents<ComplexVector, ComplexVector, count>(program, memory, amplitudes, factor, closing,
                                                          state);
    } else if (general && a == Form::tensor) {
      close_currents<TensorAt<Scratch>, TensorAt<Scratch>, count>(program, memory, amplitudes, factor,
                                                                  closing, state);
    } else if (a == Form::scalar) {
      close_currents<Scalar, Scalar, count>(program, memory, amplitudes, factor, closing, state);
    } else {
      close_currents<Spinor, Spinor, count>(program, memory, amplitudes, factor, closing, state);
    }
  }
}

// Changes to the basis in which the colour matrix is block diagonal (see `Butterfly`). Here and below, one
// state's amplitudes lie `step` values apart.
template <std::size_t step = 2>
FEMTO_INLINE void apply_butterflies(const ProgramView& program, Scratch amplitudes) {
  for (const Butterfly butterfly : program.butterflies) {
    const Scratch first = amplitudes + step * butterfly.first, second = amplitudes + step * butterfly.second;
    for (std::size_t i = 0; i < step; ++i) {
      const Real a = first[i], b = second[i];
      first[i] = a + b, second[i] = a - b;
    }
  }
}

// The colour sum of one state, after the butterflies. In mixed precision, an amplitude's two parts are
// rounded to floats and share one lane, which halves the arithmetic.
template <std::size_t step = 2>
FEMTO_INLINE Real sum_over_colours(const ProgramView& program, Scratch amplitudes) {
  if (program.float_colour_factors.empty()) {
    return apply_panels(
        program.panels, program.colour_factors,
        [&](std::size_t k) { return Scalar::load(amplitudes + step * k)[0]; },
        [](Complex row) { return row; });
  }
  using compute::FloatPair;
  for (std::size_t k = 0, colours = program.layout.colours; k < colours; ++k)
    amplitudes[step * k] = FloatPair::of(amplitudes[step * k], amplitudes[step * k + 1]).packed();
  return apply_panels(
      program.panels, program.float_colour_factors,
      [&](std::size_t k) { return FloatPair::unpack(amplitudes[step * k]); },
      [](FloatPair row) { return Complex{row.first(), row.second()}; });
}

// The sum over helicities and colours for one pass, `count` states at a time; also fills the outcomes'
// weights.
template <bool general, int count>
FEMTO_INLINE Real sum_over_states(const ProgramView& program, Scratch memory, Scratch amplitudes) {
  constexpr std::size_t step = 2 * count;
  const Layout& layout = program.layout;
  const Scratch order_factors = order_factors_after(program, memory + layout.amplitudes);
  const Scratch weights = memory + layout.weights;
  for (std::uint32_t k = 0; k < layout.outcomes; ++k) weights[k] = 0;
  Real total = 0;
  std::uint32_t helicity = 0;
  for (const Range sector : program.sectors) {
    for (std::uint32_t state = 0; state < layout.states; state += count) {
      colour_amplitudes<general, count>(program, memory, amplitudes, order_factors, sector, state);
      if (layout.outcome == Outcome::flow || layout.outcome == Outcome::diagram) {
        for (std::size_t k = 0; k < layout.colours; ++k) {
          for (int s = 0; s < count; ++s)
            weights[k] = add_norm(Scalar::load(amplitudes + step * k + 2 * s)[0], weights[k]);
        }
        continue;
      }
      apply_butterflies<step>(program, amplitudes);
      for (int s = 0; s < count; ++s) {
        const Real squared = sum_over_colours<step>(program, amplitudes + 2 * s);
        if (layout.outcome == Outcome::helicity) weights[helicity++] = squared;
        total += squared;
      }
    }
  }
  return total;
}

template <bool general>
FEMTO_INLINE Real sum_over_states(const ProgramView& program, Scratch memory) {
  const Layout& layout = program.layout;
  if constexpr (Rows::width > 1) {  // a GPU has no registers to spare for blocks
    if (layout.block_size != 0)
      return sum_over_states<general, Layout::block_states>(program, memory, memory + layout.size);
  }
  return sum_over_states<general, 1>(program, memory, memory + layout.amplitudes);
}

// Adds up `squared()` over the passes, having set each one's factors of the coupling orders.
template <class Squared>
FEMTO_INLINE Real sum_over_passes(const ProgramView& program, Scratch amplitudes, Real coupling,
                                  Squared squared) {
  const std::size_t orders = program.strong_powers.size();
  Real total = 0, size = 0;
  for (std::size_t pass = 0; pass < program.passes.size(); pass += 1 + orders) {
    set_order_factors(program, pass, amplitudes, coupling);
    const Real part = program.passes[pass] * squared();
    total += part;
    size += abs(part);
  }
  return normalised(program.layout, total, size);
}

template <bool general>
FEMTO_INLINE void find_currents(const RunProgram& run, Rows rows) {
  const Scratch memory = rows.scratch();
  for (std::size_t leg = 0; leg < run.program.externals.size(); ++leg)
    prepare_external<general>(run.program, memory, rows, run.momenta, leg);
  for (const MomentumSum& sum : run.program.momenta)
    put_vector(memory + sum.offset, get_vector(memory + sum.first) + get_vector(memory + sum.second));
  for (const Node& node : run.program.nodes)
    NodeRunner<general>(run.program, memory, memory + run.program.layout.work, node).run();
}

template <bool general>
FEMTO_INLINE void run_program(const RunProgram& run, Rows rows) {
  const Scratch memory = rows.scratch();
  const Layout& layout = run.program.layout;
  find_currents<general>(run, rows);
  const Real total = sum_over_passes(run.program, memory + layout.amplitudes, strong_coupling(run, rows),
                                     [&] { return sum_over_states<general>(run.program, memory); });
  store_result(run, rows, memory, total);
}

}  // namespace

FEMTO_DEVICE void RunProgram::operator()(Rows rows) const { run_program<false>(*this, rows); }
FEMTO_KERNEL(RunProgram);

FEMTO_DEVICE void RunGeneralProgram::operator()(Rows rows) const { run_program<true>(whole, rows); }
FEMTO_KERNEL(RunGeneralProgram);

FEMTO_DEVICE void SpinAmplitudes::operator()(Rows rows) const {
  const ProgramView& program = whole.program;
  const Scratch memory = rows.scratch(), colours = memory + program.layout.amplitudes;
  find_currents<true>(whole, rows);
  sum_over_passes(program, colours, strong_coupling(whole, rows), [&] {
    for (std::uint32_t i = 0; i < settings.size(); ++i) {
      const Flag wanted = rows.load(whole.result) == settings[i].closed;
      if (!any(wanted)) continue;
      colour_amplitudes<true>(program, memory, colours, order_factors_after(program, colours),
                              program.sectors[i / program.layout.states], i % program.layout.states);
      apply_butterflies(program, colours);
      std::size_t column = 2 * Panel::rows * program.panels.size() * settings[i].open;
      const auto keep = [&](Real part) {
        rows.store(amplitudes[column], select(wanted, part, rows.load(amplitudes[column])));
        ++column;
      };
      apply_panels(
          program.panels, program.colour_factors,
          [&](std::uint32_t k) { return Scalar::load(colours + 2 * k)[0]; },
          [&](Complex row) { return keep(row.re), keep(row.im), row; });
    }
    return Real(0);
  });
}
FEMTO_KERNEL(SpinAmplitudes);

}  // namespace femto::generate

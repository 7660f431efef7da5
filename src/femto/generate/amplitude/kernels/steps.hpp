#pragma once

// The steps of a program that are the same whether a thread has a point to itself or shares it. `memory` is
// the point's scratch memory.

#include <numbers>

#include "femto/generate/amplitude/kernels/amplitude.hpp"
#include "femto/generate/amplitude/kernels/wave_functions.hpp"

namespace femto::generate {

template <bool general>
FEMTO_INLINE void prepare_external(const ProgramView& program, auto memory, Rows rows,
                                   Columns<const double> momenta, std::size_t leg) {
  const External& external = program.externals[leg];
  const Vector entering = Real(external.incoming ? 1.0 : -1.0) * load_momentum(rows, momenta, leg);
  put_vector(memory + 4 * leg, entering);
  put_wave_functions<general>(memory + external.offset, external, entering);
  if (general && external.kept_states != 0) keep_states(memory + external.offset, external);
  if (external.given_among != 0)
    keep_given_state(memory + external.offset, external,
                     rows.load(momenta[4 * program.externals.size() + leg]));
}

FEMTO_INLINE Real strong_coupling(const RunProgram& run, Rows rows) {
  return sqrt(4 * std::numbers::pi *
              (run.alpha_s.empty() ? Real(run.fixed_alpha_s) : rows.load(run.alpha_s)));
}

template <class Memory>
FEMTO_INLINE Memory order_factors_after(const ProgramView& program, Memory amplitudes) {
  return amplitudes + 2 * program.layout.colours;
}

/// For the pass that starts at that place in `passes`. A pass is its own weight, followed by a factor on the
/// amplitude of each coupling order. Most processes have one, with factors of 1. A process that selects terms
/// of |M|^2, as `QED^2==2` does, gets an interference from two passes:
///   2 Re(A B^*) = |A + B|^2/2 - |A - B|^2/2.
FEMTO_INLINE void set_order_factors(const ProgramView& program, std::size_t pass, auto amplitudes,
                                    Real coupling) {
  for (std::size_t order = 0; order < program.strong_powers.size(); ++order) {
    Real factor = program.passes[pass + 1 + order];
    for (int power = 0; power < program.strong_powers[order]; ++power) factor *= coupling;
    for (int power = 0; power > program.strong_powers[order]; --power) factor /= coupling;
    order_factors_after(program, amplitudes)[order] = factor;
  }
}

FEMTO_INLINE Real add_norm(Complex value, Real sum) {
  return fma(value.re, value.re, fma(value.im, value.im, sum));
}

/// |U a|^2, with the panels of U held in registers. `load` gives an amplitude and `widen` takes a row back to
/// double.
template <class Factor, class Load, class Widen>
FEMTO_INLINE Real apply_panels(Span<const Panel> panels, Span<const Factor> factors, Load load, Widen widen) {
  using Value = decltype(load(0));
  Real total = 0;
  std::size_t next_factor = 0;
  for (const Panel panel : panels) {
    Value rows[Panel::rows] = {};
    for (std::uint32_t column = 0; column < panel.columns; ++column) {
      const Value amplitude = load(panel.first_column + column);
      for (Value& row : rows) row = fma(factors[next_factor++], amplitude, row);
    }
    Real sum = 0;
    for (const Value& row : rows) sum = add_norm(widen(row), sum);
    total += sum;
  }
  return total;
}

/// |M|^2 from the sum of the passes, and of their sizes. An interference that cancels is zero, and not noise.
FEMTO_INLINE Real normalised(const Layout& layout, Real total, Real size) {
  constexpr double rounding = 1e-14;  // about 50 times the precision of a double
  return select(abs(total) < rounding * size, Real(0), layout.normalisation * total);
}

/// Draws an index in proportion to its weight. The weights are replaced by their running sums.
FEMTO_INLINE Real draw_outcome(auto weights, std::uint32_t count, Real uniform) {
  Real total = 0;
  for (std::uint32_t k = 0; k < count; ++k) weights[k] = total += weights[k];
  Real outcome = 0;
  for (std::uint32_t k = 0; k + 1 < count; ++k)
    outcome += select(weights[k] < uniform * total, Real(1), Real(0));
  return outcome;
}

FEMTO_INLINE void store_result(const RunProgram& run, Rows rows, auto memory, Real squared) {
  const Layout& layout = run.program.layout;
  if (!run.squared.empty()) rows.store(run.squared, squared);
  const bool draws = layout.outcome != Outcome::none;
  rows.store(run.result,
             draws ? draw_outcome(memory + layout.weights, layout.outcomes, rows.load(run.result)) : squared);
}

}  // namespace femto::generate

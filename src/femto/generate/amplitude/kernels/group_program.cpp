// The phases that group_program.hpp describes. Each call of `for_tasks` ends in a barrier, so a phase may
// read all that earlier ones wrote. Sums are taken by one thread in a fixed order, which keeps results
// reproducible.

#include "femto/generate/amplitude/kernels/group_program.hpp"

#include "femto/compute/vectors.hpp"
#include "femto/generate/amplitude/kernels/nodes.hpp"
#include "femto/generate/amplitude/kernels/steps.hpp"

namespace femto::generate {
namespace {

FEMTO_INLINE void add_multiple(Complex& sum, Real factor, Real value) { sum.re = fma(factor, value, sum.re); }
FEMTO_INLINE void add_multiple(Complex& sum, Real factor, Complex value) { sum = fma(factor, value, sum); }

template <bool general>
class SharedPoints {
 public:
  FEMTO_INLINE SharedPoints(const RunProgramInGroups<general>& job, compute::Group& group)
      : run_(job.whole),
        program_(job.whole.program),
        plan_(job.plan),
        group_(group),
        values_(reinterpret_cast<Real*>(group.scratch<double>(job.plan.values()).address())),
        first_row_(group.index() * job.plan.points),
        points_(static_cast<std::uint32_t>(first_row_ + plan_.points < run_.result.size()
                                               ? plan_.points
                                               : run_.result.size() - first_row_)) {}

  FEMTO_INLINE void run() const {
    find_currents();
    const Layout& layout = program_.layout;
    const auto helicities = static_cast<std::uint32_t>(program_.sectors.size()) * layout.states;
    for (std::size_t pass = 0; pass < program_.passes.size(); pass += 1 + program_.strong_powers.size()) {
      begin_pass(pass);
      for (std::uint32_t first = 0; first < helicities; first += plan_.settings) {
        const std::uint32_t count = first + plan_.settings < helicities ? plan_.settings : helicities - first;
        find_colour_amplitudes(first, count);
        layout.outcome == Outcome::flow || layout.outcome == Outcome::diagram
            ? add_to_weights(count)
            : sum_over_colours(first, count);
      }
      for_tasks(1, [&](Real* memory, std::uint32_t /*only*/, Rows /*row*/) {
        Real part = 0;
        for (std::uint32_t k = 0; k < plan_.settings; ++k) part += memory[plan_.sums + k];
        part *= program_.passes[pass];
        pass_sums(memory)[0] += part, pass_sums(memory)[1] += abs(part);
      });
    }
    for_tasks(1, [&](Real* memory, std::uint32_t /*only*/, Rows row) {
      store_result(run_, row, memory, normalised(layout, pass_sums(memory)[0], pass_sums(memory)[1]));
    });
  }

 private:
  /// A phase: `work(memory, task, row)` for each point. Neighbouring threads have the same task where they
  /// can.
  template <class Work>
  FEMTO_INLINE void for_tasks(std::uint32_t tasks, Work work) const {
    group_.for_vectors<double>(std::size_t{tasks} * points_, [&](Rows rows) {
      const auto i = static_cast<std::uint32_t>(rows.first()), point = i % points_;
      work(values_ + point * plan_.point_size, i / points_, rows.moved_to(first_row_ + point));
    });
  }

  FEMTO_INLINE Real* pass_sums(Real* memory) const { return memory + (plan_.sums + plan_.settings); }
  FEMTO_INLINE Real& part_of(Real* memory, std::uint32_t colour, std::uint32_t part,
                             std::uint32_t setting) const {
    return memory[plan_.amplitudes + (2 * colour + part) * plan_.settings + setting];
  }
  FEMTO_INLINE Complex amplitude(Real* memory, std::uint32_t colour, std::uint32_t setting) const {
    return {part_of(memory, colour, 0, setting), part_of(memory, colour, 1, setting)};
  }

  FEMTO_INLINE void find_currents() const {
    for_tasks(static_cast<std::uint32_t>(program_.externals.size()),
              [&](Real* memory, std::uint32_t leg, Rows row) {
                prepare_external<general>(program_, memory, row, run_.momenta, leg);
              });
    for_tasks(4, [&](Real* memory, std::uint32_t mu, Rows /*row*/) {
      for (const MomentumSum& sum : program_.momenta)
        memory[sum.offset + mu] = memory[sum.first + mu] + memory[sum.second + mu];
    });
    for (const Range level : plan_.levels) {
      const std::uint32_t tasks = (level.end - level.begin) * points_;
      group_.for_each(plan_.workers, [&](std::size_t worker) {
        Real* const work = values_ + (plan_.points * plan_.point_size + worker * plan_.work_size);
        for (auto i = static_cast<std::uint32_t>(worker); i < tasks; i += plan_.workers) {
          const CurrentState task = plan_.current_states[level.begin + i / points_];
          NodeRunner<general, Real*, States::one>(program_, values_ + i % points_ * plan_.point_size, work,
                                                  program_.nodes[task.node], task.state)
              .run();
        }
      });
    }
  }

  FEMTO_INLINE void begin_pass(std::size_t pass) const {
    for_tasks(plan_.settings, [&](Real* memory, std::uint32_t setting, Rows row) {
      const Layout& layout = program_.layout;
      memory[plan_.sums + setting] = 0;
      for (std::uint32_t k = setting; k < layout.outcomes; k += plan_.settings)
        memory[layout.weights + k] = 0;
      if (setting > 0) return;
      if (pass == 0) pass_sums(memory)[0] = pass_sums(memory)[1] = 0;
      set_order_factors(program_, pass, memory + layout.amplitudes, strong_coupling(run_, row));
    });
  }

  using Tile = Components<Complex, TileTerm::colours>;

  template <class A, class B>
  FEMTO_INLINE void add_terms(Tile& sums, Range terms, Real* a, Real* b, Real order_factor) const {
    for (const TileTerm& term : plan_.tile_terms.slice(terms.begin, terms.end - terms.begin)) {
      const auto product = order_factor * contract(A::load(a + term.a), B::load(b + term.b));
      for (int k = 0; k < int{TileTerm::colours}; ++k) add_multiple(sums[k], term.factors[k], product);
    }
  }

  FEMTO_INLINE void add_closing(Tile& sums, const TileClosing& own, Real* memory, std::uint32_t state) const {
    const Closing& closing = program_.closings[own.closing];
    const auto first_of = [&](const Operand& operand) {
      return memory + (operand.offset + program_.state_maps[operand.state_map + state] * operand.stride);
    };
    Real *const a = first_of(closing.a), *const b = first_of(closing.b);
    const Real factor = order_factors_after(program_, memory + program_.layout.amplitudes)[closing.order];
    const Form form = closing.a.form;
    if (form == Form::dirac) return add_terms<DiracSpinor, DiracSpinor>(sums, own.terms, a, b, factor);
    if (closing.b.form == Form::real_vector)
      return add_terms<RealVector, RealVector>(sums, own.terms, a, b, factor);
    if (form == Form::real_vector) return add_terms<RealVector, ComplexVector>(sums, own.terms, a, b, factor);
    if (form == Form::vector) return add_terms<ComplexVector, ComplexVector>(sums, own.terms, a, b, factor);
    if (form == Form::tensor)
      return add_terms<TensorAt<Real*>, TensorAt<Real*>>(sums, own.terms, a, b, factor);
    if (form == Form::scalar) return add_terms<Scalar, Scalar>(sums, own.terms, a, b, factor);
    add_terms<Spinor, Spinor>(sums, own.terms, a, b, factor);
  }

  FEMTO_INLINE void find_colour_amplitudes(std::uint32_t first, std::uint32_t count) const {
    const Layout& layout = program_.layout;
    const std::uint32_t tiles = (layout.colours + TileTerm::colours - 1) / TileTerm::colours;
    for_tasks(tiles * count, [&](Real* memory, std::uint32_t task, Rows /*row*/) {
      const std::uint32_t setting = task % count, tile = task / count, helicity = first + setting;
      const Range closings = plan_.tiles[helicity / layout.states * tiles + tile];
      Tile sums = {};
      for (std::uint32_t i = closings.begin; i < closings.end; ++i)
        add_closing(sums, plan_.tile_closings[i], memory, helicity % layout.states);
      for (int k = 0; k < int{TileTerm::colours}; ++k) {
        const std::uint32_t colour = tile * TileTerm::colours + k;
        if (colour < layout.colours)
          part_of(memory, colour, 0, setting) = sums[k].re, part_of(memory, colour, 1, setting) = sums[k].im;
      }
    });
  }

  FEMTO_INLINE void add_to_weights(std::uint32_t count) const {
    for_tasks(program_.layout.colours, [&](Real* memory, std::uint32_t colour, Rows /*row*/) {
      Real& weight = memory[program_.layout.weights + colour];
      for (std::uint32_t setting = 0; setting < count; ++setting)
        weight = add_norm(amplitude(memory, colour, setting), weight);
    });
  }

  FEMTO_INLINE Real square_panel(Real* memory, std::uint32_t panel, std::uint32_t setting) const {
    using compute::FloatPair;
    const Span<const Panel> own = program_.panels.slice(panel, 1);
    const std::uint32_t first = plan_.first_factors[panel], factors = Panel::rows * own[0].columns;
    if (program_.float_colour_factors.empty()) {
      return apply_panels(
          own, program_.colour_factors.slice(first, factors),
          [&](std::uint32_t k) { return amplitude(memory, k, setting); }, [](Complex row) { return row; });
    }
    return apply_panels(
        own, program_.float_colour_factors.slice(first, factors),
        [&](std::uint32_t k) {
          return FloatPair::of(part_of(memory, k, 0, setting), part_of(memory, k, 1, setting));
        },
        [](FloatPair row) { return Complex{row.first(), row.second()}; });
  }

  FEMTO_INLINE void sum_over_colours(std::uint32_t first, std::uint32_t count) const {
    const auto panels = static_cast<std::uint32_t>(program_.panels.size());
    for_tasks(program_.butterflies.empty() ? 0 : 2 * count,
              [&](Real* memory, std::uint32_t task, Rows /*row*/) {
                for (const Butterfly butterfly : program_.butterflies) {
                  Real &one = part_of(memory, butterfly.first, task / count, task % count),
                       &other = part_of(memory, butterfly.second, task / count, task % count);
                  const Real a = one, b = other;
                  one = a + b, other = a - b;
                }
              });
    for_tasks(panels * count, [&](Real* memory, std::uint32_t task, Rows /*row*/) {
      memory[plan_.squares + task] = square_panel(memory, task / count, task % count);
    });
    for_tasks(count, [&](Real* memory, std::uint32_t setting, Rows /*row*/) {
      Real squared = 0;
      for (std::uint32_t panel = 0; panel < panels; ++panel)
        squared += memory[plan_.squares + panel * count + setting];
      if (program_.layout.outcome == Outcome::helicity)
        memory[program_.layout.weights + first + setting] = squared;
      memory[plan_.sums + setting] += squared;
    });
  }

  const RunProgram& run_;
  const ProgramView& program_;
  const GroupPlan& plan_;
  compute::Group& group_;
  Real* values_;
  std::size_t first_row_;
  std::uint32_t points_;
};

}  // namespace

template <bool general>
FEMTO_DEVICE void RunProgramInGroups<general>::operator()(compute::Group group) const {
  SharedPoints<general>(*this, group).run();
}
// Shared memory leaves room for so few threads that the general kernel's registers cost nothing.
FEMTO_GPU_KERNEL(RunProgramInGroups<true>);

}  // namespace femto::generate

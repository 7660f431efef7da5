// Lays the currents out in scratch memory, and writes the tables of kernels/program.hpp. The count of
// operations is an estimate, from which batches are sized and channels are pruned without looking at a clock.

#include "femto/generate/amplitude/program.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/generate/amplitude/chiral_currents.hpp"
#include "femto/generate/amplitude/colour_sum.hpp"

namespace femto::generate {
namespace {

// For one point, so eight times this for each thread with AVX-512.
constexpr std::size_t max_scratch_bytes = std::size_t{64} << 20;

// The amplitudes of more would crowd the currents out of the nearest cache.
constexpr std::uint32_t most_colours_in_blocks = 128;

// How far from its pole a particle's `pole_factor` applies. A Breit-Wigner peak has 3e-5 of its area beyond.
constexpr double pole_widths = 1e4;

template <class T>
std::uint32_t size_of(const std::vector<T>& values) {
  return static_cast<std::uint32_t>(values.size());
}

// With real couplings that conserve parity and no widths, flipping every helicity conjugates the amplitude.
// One fermion can then be held at one helicity, which halves the work. Returns that fermion, if there is one.
LegSet mirror_leg(const Diagrams& diagrams, const Model& model, const ProgramOptions& options) {
  if (!options.use_parity || diagrams.is_polarised()) return 0;
  const auto is_odd = [](const Monomial& monomial) {
    return monomial.coefficient.imag() != 0 || !monomial.scalars.empty() ||
           std::ranges::any_of(monomial.factors,
                               [](const LorentzFactor& f) { return f.kind > LorentzFactor::Kind::momentum; });
  };
  const auto breaks_parity = [&](const VertexTerm& term) {
    return term.left != term.right || term.left.imag() != 0 || term.coupling.imag() != 0 ||
           std::ranges::any_of(term.structure, is_odd);
  };
  for (const Edge& edge : diagrams.edges) {
    const bool keeps_width =
        diagrams.is_propagator(edge) && (options.spacelike_widths || diagrams.is_s_channel(edge));
    if ((keeps_width && model[edge.particle].width != 0) || model[edge.particle].propagator) return 0;
    for (const Branching& branching : edge.branchings) {
      if (std::ranges::any_of(model.terms(branching.seating.vertex), breaks_parity)) return 0;
    }
  }
  const auto fermion =
      std::ranges::find(diagrams.legs, Spin::fermion, [&](ParticleId p) { return model[p].spin; });
  return fermion != diagrams.legs.end() ? single_leg(static_cast<int>(fermion - diagrams.legs.begin())) : 0;
}

class Compiler {
 public:
  Compiler(const Diagrams& diagrams, const Currents& currents, const Model& model,
           const ProgramOptions& options)
      : diagrams_(diagrams),
        model_(model),
        options_(options),
        legs_(static_cast<int>(diagrams.legs.size())),
        mirror_(mirror_leg(diagrams, model, options)),
        currents_(currents),
        chiral_(currents_, model,
                {options.outcome != Outcome::helicity && !options.given_states, options.spacelike_widths,
                 mirror_, diagrams.incoming}),
        stored_(chiral_.all.size()) {}

  Program compile() {
    add_externals();
    add_colour_sum();
    add_orders();
    add_sectors();
    Layout& layout = program_.layout;
    layout.outcome = options_.outcome;
    layout.outcomes = keeps_components_apart() ? layout.colours : size_of(program_.outcomes.helicities);
    layout.weights = reserve(layout.outcomes);
    layout.work_size = std::max(layout.work_size, chiral_.routines.most_registers);
    layout.work = reserve(layout.work_size);
    if (layout.states % Layout::block_states == 0 && layout.colours <= most_colours_in_blocks)
      layout.block_size = 2 * Layout::block_states * layout.colours;
    layout.is_general |= layout.work_size > 0;
    program_.routines = std::move(chiral_.routines.tables);
    program_.outcomes.mirrored = mirror_ != 0;
    layout.normalisation = options_.normalisation * (program_.outcomes.mirrored ? 2 : 1);
    // An external sextet's basis vector, whose coefficients are 1, is twice the symmetric projector.
    for (int leg = 0; leg < legs_; ++leg) layout.normalisation /= is_sextet(leg_particle(leg).colour) ? 4 : 1;
    return std::move(program_);
  }

 private:
  /// A chiral current in memory, with only the colour components that it has.
  struct Stored {
    std::optional<Operand> first;
    std::vector<std::uint32_t> components;
  };

  bool keeps_components_apart() const {
    return options_.outcome == Outcome::flow || options_.outcome == Outcome::diagram;
  }

  std::uint32_t reserve(std::size_t values) {
    if ((program_.layout.size + values) * sizeof(double) > max_scratch_bytes) {
      throw InputError(fmt::format("it is too large for memory: one point's currents take over {} MiB",
                                   max_scratch_bytes >> 20));
    }
    return std::exchange(program_.layout.size, program_.layout.size + static_cast<std::uint32_t>(values));
  }

  const Particle& leg_particle(int leg) const { return model_[diagrams_.legs[leg]]; }
  std::uint32_t leg_states(int leg) const {
    const Particle& particle = leg_particle(leg);
    return particle.is_chiral() || has_leg(mirror_, leg) || options_.given_states
               ? 1
               : count_helicities(particle, diagrams_.helicities[leg]);
  }

  // A bit for each state of a wave function that has one of these helicities, or 0 for all.
  static std::uint8_t kept_states(const Particle& particle, HelicitySet helicities, bool is_incoming) {
    unsigned states = 0;
    for (int state = 0; state < particle.helicities() && helicities != 0; ++state)
      states |= has_helicity(helicities, (is_incoming ? 1 : -1) * particle.helicity(state)) ? 1 << state : 0;
    return static_cast<std::uint8_t>(states);
  }

  // States count in mixed radix, with the lowest leg varying fastest.
  std::uint32_t states_of(LegSet legs) const {
    std::uint32_t states = 1;
    for (; legs != 0; legs &= legs - 1) states *= leg_states(lowest_leg(legs));
    return states;
  }
  std::uint32_t digit(std::uint32_t state, LegSet legs, int leg) const {
    return state / states_of(legs & first_legs(leg)) % leg_states(leg);
  }

  // For each state of `from`, the state of `to` in which their common legs are the same and its others are
  // first.
  std::uint32_t state_map(LegSet from, LegSet to) {
    const auto [known, is_new] = state_maps_.try_emplace({from, to}, size_of(program_.state_maps));
    for (std::uint32_t state = 0; is_new && state < states_of(from); ++state) {
      std::uint32_t image = 0;
      for (LegSet common = from & to; common != 0; common &= common - 1) {
        image += digit(state, from, lowest_leg(common)) * states_of(to & first_legs(lowest_leg(common)));
      }
      program_.state_maps.push_back(image);
    }
    return known->second;
  }

  std::uint32_t momentum_of(LegSet legs) {
    if (leg_count(legs) == 1) return 4 * lowest_leg(legs);
    if (const auto known = momenta_.find(legs); known != momenta_.end()) return known->second;
    const MomentumSum sum{reserve(4), momentum_of(legs & (legs - 1)),
                          momentum_of(single_leg(lowest_leg(legs)))};
    program_.momenta.push_back(sum);
    return momenta_[legs] = sum.offset;
  }

  void add_externals() {
    reserve(4 * legs_);
    for (int leg = 0; leg < legs_; ++leg) {
      const Form form = chiral_.all[chiral_.of_current[leg][0]].form;
      const Particle& particle = leg_particle(leg);
      const std::uint32_t offset = reserve(particle.helicities() * form_size(form));
      const std::uint8_t kept =
          particle.is_chiral() ? 0
                               : kept_states(particle, diagrams_.helicities[leg], leg < diagrams_.incoming);
      program_.layout.is_general |= kept != 0 || form == Form::tensor;
      program_.externals.push_back(
          {offset, form, leg < diagrams_.incoming, leg == options_.ward_leg,
           leg == 0 && diagrams_.incoming == 1, particle.mass, kept,
           static_cast<std::uint8_t>(options_.given_states && !particle.is_chiral() ? particle.helicities()
                                                                                    : 0)});
      for (const int index : chiral_.of_current[leg]) {
        const Form hand = chiral_.all[index].form;
        const std::uint32_t start = offset + (hand == Form::right ? form_size(form) : 0);
        stored_[index] = {
            Operand{start, form_size(form), leg_states(leg), 0, momentum_of(single_leg(leg)), hand}, {0}};
      }
    }
  }

  // The instructions of one part of a term's factor, with their targets still named by colour component.
  void add_instructions(const ChiralCurrent::Term& term, double factor, LegSet legs) {
    std::size_t combinations = 1;
    for (const ChiralCurrent::Input& input : term.inputs)
      combinations *= stored_[input.current].components.size();
    for (std::size_t combination = 0; combination < combinations; ++combination) {
      std::array<Operand, max_vertex_legs - 1> operands;
      std::size_t entry = 0;
      std::size_t digits = combination;
      for (std::size_t i = 0; i < term.inputs.size(); ++i) {
        const ChiralCurrent::Input& input = term.inputs[i];
        const Stored& stored = stored_[input.current];
        const std::size_t local = digits % stored.components.size();
        digits /= stored.components.size();
        entry += stored.components[local] * colour_stride(*term.fusion, input.slot);
        Operand& operand = operands[i] = *stored.first;
        operand.offset += static_cast<std::uint32_t>(local) * form_size(operand.form) +
                          half_offset(operand.form, input.form);
        operand.form = input.form;
        operand.state_map = state_map(chiral_.all[input.current].current->legs, legs);
        if (term.operation == Operation::triple_vector || term.operation == Operation::general)
          operand.momentum = momentum_of(chiral_.all[input.current].current->legs);
      }
      const ColourBasis::Coordinates& colours = (*term.colour_table)[entry];
      if (colours.empty()) continue;
      const Range targets{size_of(program_.targets), size_of(program_.targets) + size_of(colours)};
      for (const auto& [component, coefficient] : colours)
        program_.targets.push_back({component, coefficient * factor});
      constexpr double operations_per_target = 6, operations_per_vertex = 24;
      program_.operations += states_of(legs) * operations_per_target * static_cast<double>(colours.size());
      if (term.operation == Operation::general) {
        add_call(*term.routine, std::span(operands).first(term.inputs.size()), targets);
        continue;
      }
      program_.instructions.push_back({term.operation, operands[0], operands[1], operands[2], targets});
      program_.operations += states_of(legs) * operations_per_vertex;
    }
  }

  void add_call(const Routines::Entry& entry, std::span<const Operand> operands, Range targets) {
    program_.calls.push_back({entry.routine, size_of(program_.operands), targets});
    program_.operands.insert(program_.operands.end(), operands.begin(), operands.end());
    // A summand takes as long as three operations whose values are in registers.
    for (double times = 3; const std::uint32_t level : std::views::iota(0U, size_of(entry.work))) {
      times *= level > 0 ? operands[level - 1].states : 1;
      program_.operations += times * entry.work[level];
    }
  }

  std::size_t colour_stride(const Fusion& fusion, int slot) const {
    std::size_t stride = 1;
    for (const int input : std::span(fusion.inputs).first(slot))
      stride *= input < 0 ? 1 : currents_.currents[input].components;
    return stride;
  }

  static std::uint32_t half_offset(Form whole, Form part) {
    return whole == Form::dirac && part == Form::right ? form_size(Form::left) : 0;
  }

  // Adds a current after those that it uses: depth first, so that they are still in the cache.
  const Stored& store(int index) {
    if (stored_[index].first) return stored_[index];
    const ChiralCurrent& chiral = chiral_.all[index];
    const Current& current = *chiral.current;
    for (const ChiralCurrent::Term& term : chiral.terms) {
      for (const ChiralCurrent::Input& input : term.inputs) store(input.current);
    }

    std::vector<std::uint32_t>& components = stored_[index].components;
    const std::uint32_t first_instruction = size_of(program_.instructions);
    const std::uint32_t first_call = size_of(program_.calls), size = form_size(chiral.form);
    const auto add_part = [&](const ChiralCurrent::Term& term, double factor) {
      const std::size_t first_target = program_.targets.size();
      if (factor != 0) add_instructions(term, factor, current.legs);
      for (Target& target : std::span(program_.targets).subspan(first_target)) {
        const auto local =
            static_cast<std::uint32_t>(std::ranges::find(components, target.offset) - components.begin());
        if (local == components.size()) components.push_back(target.offset);
        target.offset = local * size + half_offset(chiral.form, term.result);
      }
    };
    for (const ChiralCurrent::Term& term : chiral.terms) add_part(term, term.factor.imag());
    const std::uint32_t imaginary_end = size_of(program_.instructions);
    for (const ChiralCurrent::Term& term : chiral.terms) add_part(term, term.factor.real());

    const std::uint32_t states = states_of(current.legs);
    const bool amputated = current.ending == Current::Ending::amputated;
    const bool vetoed = current.ending == Current::Ending::vetoed_propagator;
    const double pole_factor = current.spacelike ? 1 : model_[current.particle].pole_factor;
    const Particle& particle = model_[current.particle];
    if (current.helicities != 0 && particle.mass == 0)
      throw InputError("a massless particle cannot decay with a polarisation");
    const std::uint8_t kept =
        particle.spin == Spin::scalar
            ? 0
            : kept_states(particle, current.helicities, (current.legs & first_legs(diagrams_.incoming)) != 0);
    if (kept != 0)
      program_.layout.work_size = std::max(program_.layout.work_size, (2 * most_states + 1) * size);
    const Node node{.offset = reserve(std::size_t{states} * components.size() * size),
                    .stride = size_of(components) * size,
                    .entries = states * size_of(components),
                    .momentum = amputated ? 0 : momentum_of(current.legs),
                    .instructions = {first_instruction, size_of(program_.instructions)},
                    .imaginary_end = imaginary_end,
                    .form = chiral.source_form,
                    .amputated = amputated,
                    .mass = particle.mass,
                    .width = chiral.width,
                    .window = chiral.width * (vetoed             ? options_.veto_widths
                                              : pole_factor != 1 ? pole_widths
                                                                 : 0),
                    .window_factor = vetoed ? 0 : pole_factor,
                    .calls = {first_call, size_of(program_.calls)},
                    .numerator = chiral.numerator != nullptr ? chiral.numerator->routine : Routine(),
                    .has_own_denominator = chiral.numerator != nullptr && particle.propagator,
                    .kept_states = kept};
    program_.levels.resize(legs_);
    program_.levels[leg_count(current.legs)].push_back(size_of(program_.nodes));
    program_.nodes.push_back(node);
    stored_[index].first = Operand{node.offset, node.stride, states, 0, node.momentum, chiral.form};
    return stored_[index];
  }

  void add_colour_sum() {
    const std::span<const ColourTensor> basis = currents_.colours.vectors();
    program_.layout.colours = static_cast<std::uint32_t>(currents_.components);

    if (keeps_components_apart()) {
      for (const ColourTensor& vector : basis) program_.outcomes.flows.push_back(vector.front().first);
      colour_place_.resize(currents_.components);
      std::iota(colour_place_.begin(), colour_place_.end(), 0);
      return;
    }
    std::vector<Colour> colours;
    for (const Current& external : std::span(currents_.currents).first(legs_))
      colours.push_back(model_[external.particle].colour);
    ColourSum sum(basis, colours, options_.colour);
    colour_place_ = std::move(sum.place);
    program_.butterflies = std::move(sum.butterflies);
    program_.panels = std::move(sum.panels);
    program_.colour_factors = std::move(sum.factors);
  }

  // Limits on squared orders keep some products A_o A_p*. Since 2 Re A B* = (|A + B|^2 - |A - B|^2)/2, each
  // is a sum of squares. Helicities and flows are drawn from the whole amplitude.
  void add_orders() {
    for (const int root : diagrams_.roots) {
      if (std::ranges::count(orders_, diagrams_.edges[root].orders) == 0)
        orders_.push_back(diagrams_.edges[root].orders);
    }
    for (const Orders& orders : orders_) program_.strong_powers.push_back(orders[strong_order]);
    program_.layout.amplitudes = reserve(2 * program_.layout.colours + orders_.size());
    if (diagrams_.squared_orders.empty() || options_.outcome != Outcome::none)
      return program_.passes.assign(1 + orders_.size(), 1);

    // The limits do not see the power of g_s.
    std::vector<Orders> kinds = orders_;
    for (Orders& kind : kinds) kind[strong_order] = 0;
    const auto add_pass = [&](double factor, const Orders& first, const Orders& second,
                              double relative_sign) {
      program_.passes.push_back(factor);
      for (const Orders& kind : kinds)
        program_.passes.push_back(kind == first ? 1 : kind == second ? relative_sign : 0);
    };
    const std::set<Orders> distinct(kinds.begin(), kinds.end());
    for (auto first = distinct.begin(); first != distinct.end(); ++first) {
      for (auto second = first; second != distinct.end(); ++second) {
        if (!diagrams_.interfere(*first, *second)) continue;
        add_pass(first == second ? 1 : 0.5, *first, *second, 1);
        if (first != second) add_pass(-0.5, *first, *second, -1);
      }
    }
  }

  Closing closing(const Closure& closure, int propagated, int amputated) {
    const Stored* a = &store(propagated);
    const Stored* b = &store(amputated);
    LegSet a_legs = chiral_.all[propagated].current->legs;
    const double sign = chiral_.fermion_sign(a_legs, diagrams_.all_legs() ^ a_legs) *
                        (a->first->form == Form::right ? -1 : 1);
    std::size_t a_stride = 1;
    std::size_t b_stride = currents_.currents[closure.propagated].components;
    if (b->first->form == Form::real_vector) {  // the kernel wants a real operand first
      std::swap(a, b);
      std::swap(a_stride, b_stride);
      a_legs ^= diagrams_.all_legs();
    }
    Closing result{*a->first,
                   *b->first,
                   size_of(a->components),
                   size_of(b->components),
                   size_of(program_.target_ranges),
                   static_cast<std::uint32_t>(std::ranges::find(orders_, closure.orders) - orders_.begin())};
    result.a.state_map = state_map(diagrams_.all_legs(), a_legs);
    result.b.state_map = state_map(diagrams_.all_legs(), diagrams_.all_legs() ^ a_legs);
    for (const std::uint32_t i : a->components) {
      for (const std::uint32_t j : b->components) {
        const ColourBasis::Coordinates& colours = closure.colour_table[i * a_stride + j * b_stride];
        program_.target_ranges.push_back(
            {size_of(program_.targets), size_of(program_.targets) + size_of(colours)});
        for (const auto& [component, coefficient] : colours)
          program_.targets.push_back({2 * colour_place_[component], sign * coefficient});
        constexpr double operations_per_product = 14, operations_per_colour = 4;
        program_.operations +=
            program_.layout.states *
            (operations_per_product + operations_per_colour * static_cast<double>(colours.size()));
      }
    }
    return result;
  }

  void add_sectors() {
    program_.layout.states = states_of(diagrams_.all_legs());
    std::map<LegSet, std::vector<Closing>> sectors;
    for (const Closure& closure : currents_.closures) {
      for (const int propagated : chiral_.of_current[closure.propagated]) {
        for (const int amputated : chiral_.of_current[closure.amputated]) {
          const ChiralCurrent& a = chiral_.all[propagated];
          const ChiralCurrent& b = chiral_.all[amputated];
          const bool hands_differ = (a.form == Form::left || a.form == Form::right) && a.form != b.form;
          if (!hands_differ)
            sectors[a.right_handed | b.right_handed].push_back(closing(closure, propagated, amputated));
        }
      }
    }
    for (const auto& [right_handed, closings] : sectors) {
      program_.sectors.push_back(
          {size_of(program_.closings), size_of(program_.closings) + size_of(closings)});
      program_.closings.insert(program_.closings.end(), closings.begin(), closings.end());
      program_.operations += 2.0 * program_.layout.states * size_of(program_.colour_factors);
      if (options_.outcome == Outcome::helicity) add_helicities(right_handed);
    }
  }

  void add_helicities(LegSet right_handed) {
    for (std::uint32_t state = 0; state < program_.layout.states; ++state) {
      Helicities& helicities = program_.outcomes.helicities.emplace_back();
      for (int leg = 0; leg < legs_; ++leg) {
        // Its state is the one at that place among those that it keeps.
        LegSet kept = program_.externals[leg].kept_states != 0 ? program_.externals[leg].kept_states
                                                               : first_legs(most_states);
        for (std::uint32_t i = has_leg(right_handed, leg) ? 1 : digit(state, diagrams_.all_legs(), leg);
             i > 0; --i)
          kept &= kept - 1;
        const int as_incoming = leg_particle(leg).helicity(lowest_leg(kept));
        helicities[leg] = static_cast<std::int8_t>(leg < diagrams_.incoming ? as_incoming : -as_incoming);
      }
    }
  }

  const Diagrams& diagrams_;
  const Model& model_;
  const ProgramOptions& options_;
  int legs_;
  LegSet mirror_;
  const Currents& currents_;
  ChiralCurrents chiral_;
  std::vector<Stored> stored_;
  std::map<std::pair<LegSet, LegSet>, std::uint32_t> state_maps_;
  std::map<LegSet, std::uint32_t> momenta_;
  std::vector<std::uint32_t> colour_place_;
  std::vector<Orders> orders_;
  Program program_;
};

}  // namespace

Program compile(const Diagrams& diagrams, const Model& model, ProgramOptions options) {
  const bool draws_flow = options.outcome == Outcome::flow;
  if (draws_flow) options.colour = ColourAccuracy::leading;
  const Currents currents(diagrams, model, {options.colour, draws_flow, options.only_flow});
  return Compiler(diagrams, currents, model, options).compile();
}

Program compile(const DiagramTrees& trees, const Model& model, ProgramOptions options) {
  options.outcome = Outcome::diagram;
  return Compiler(trees.diagrams(), Currents(trees, model), model, options).compile();
}

}  // namespace femto::generate

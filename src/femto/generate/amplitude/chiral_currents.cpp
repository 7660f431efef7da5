// With chi the charge conjugate of psibar, the product psibar psi is chi_L eps psi_L - chi_R eps psi_R, and
// psibar gamma^mu P_L acts on chi as -gamma^mu P_R. Antifermions then need no operations of their own.

#include "femto/generate/amplitude/chiral_currents.hpp"

#include <algorithm>

namespace femto::generate {
namespace {

using Input = ChiralCurrent::Input;
using Term = ChiralCurrent::Term;
using Inputs = std::array<Input, max_vertex_legs>;

constexpr int antifermion_slot = 0, fermion_slot = 1, boson_slot = 2;

Form other_hand(Form hand) { return hand == Form::left ? Form::right : Form::left; }
bool is_spinor(Form form) { return form == Form::left || form == Form::right; }

// `inputs` is by slot, here and below. A factor of zero means that the term vanishes.
Term fermion_term(const VertexTerm& term, const Inputs& inputs, int open_slot) {
  const auto coupling = [&](Form hand) { return hand == Form::left ? term.left : term.right; };
  const bool vector = term.lorentz == Lorentz::fermion_vector;
  if (open_slot == boson_slot) {
    const Input& chi = inputs[antifermion_slot];
    const Input& psi = inputs[fermion_slot];
    const std::complex<double> factor = (chi.form != psi.form) == vector ? coupling(psi.form) : 0;
    if (!vector)
      return {Operation::contraction, {chi, psi}, psi.form == Form::left ? factor : -factor, Form::scalar};
    return {Operation::spinor_current, psi.form == Form::left ? std::vector{psi, chi} : std::vector{chi, psi},
            factor, Form::vector};
  }
  const Input& spinor = inputs[1 - open_slot];
  if (!vector) return {Operation::scale, {spinor, inputs[boson_slot]}, coupling(spinor.form), spinor.form};
  const std::complex<double> factor =
      spinor.slot == fermion_slot ? coupling(spinor.form) : -coupling(other_hand(spinor.form));
  return {Operation::slash, {spinor, inputs[boson_slot]}, factor, other_hand(spinor.form)};
}

Term triple_vector_term(const Inputs& inputs, int open_slot) {
  Term term{Operation::triple_vector, {inputs[(open_slot + 1) % 3], inputs[(open_slot + 2) % 3]}};
  // The vertex is antisymmetric, so a real operand can always come first.
  if (term.inputs[1].form == Form::real_vector) {
    std::swap(term.inputs[0], term.inputs[1]);
    term.factor = -1;
  }
  term.result = term.inputs[1].form;
  return term;
}

Term contact_term(const VertexTerm& term, const Inputs& inputs, int open_slot, std::size_t slots) {
  // The slots pair off as (0, partner) and the rest. The open slot's mate carries the result's indices.
  std::vector<int> pair = {0, term.partner};
  std::vector<int> rest;
  for (int slot = 1; slot < static_cast<int>(slots); ++slot) {
    if (slot != term.partner) rest.push_back(slot);
  }
  if (open_slot != 0 && open_slot != term.partner) std::swap(pair, rest);
  std::erase(pair, open_slot);

  Term result{pair.empty()       ? Operation::contraction
              : rest.size() == 1 ? Operation::scale
                                 : Operation::scale_by_pair};
  for (const int slot : pair) result.inputs.push_back(inputs[slot]);
  for (const int slot : rest) result.inputs.push_back(inputs[slot]);
  const bool real =
      std::ranges::all_of(result.inputs, [](const Input& input) { return input.form == Form::real_vector; });
  const bool scalar = pair.empty() || result.inputs[0].form == Form::scalar;
  result.result = scalar ? Form::scalar : real ? Form::real_vector : Form::vector;
  return result;
}

class Builder {
 public:
  Builder(ChiralCurrents& result, const Model& model, const ChiralOptions& options)
      : result_(result), model_(model), options_(options) {}

  void add(const Current& current) {
    current_ = &current;
    result_.of_current.emplace_back();
    if (current.ending == Current::Ending::external) return add_external();
    for (std::size_t f = 0; f < current.fusions.size(); ++f) choose_inputs(f, 0, {});
    for (const int index : result_.of_current.back()) {
      ChiralCurrent& chiral = result_.all[index];
      chiral.numerator = numerator_of(chiral);
      const bool real = chiral.width == 0 && chiral.numerator == nullptr && current.helicities == 0 &&
                        std::ranges::all_of(chiral.terms, [](const Term& term) {
                          return term.result == Form::real_vector && term.factor.imag() == 0;
                        });
      if (real) chiral.source_form = Form::real_vector;
      const bool flips = is_spinor(chiral.source_form) && current.ending != Current::Ending::amputated;
      chiral.form = flips ? other_hand(chiral.source_form) : chiral.source_form;
    }
  }

 private:
  const Particle& particle() const { return model_[current_->particle]; }

  ChiralCurrent& variant(LegSet right_handed, Form form) {
    for (const int index : result_.of_current.back()) {
      if (result_.all[index].right_handed == right_handed && result_.all[index].source_form == form)
        return result_.all[index];
    }
    const bool has_width =
        current_->ending != Current::Ending::amputated && (options_.spacelike_widths || !current_->spacelike);
    result_.of_current.back().push_back(static_cast<int>(result_.all.size()));
    return result_.all.emplace_back(
        ChiralCurrent{current_, right_handed, form, form, has_width ? particle().width : 0});
  }

  void add_external() {
    if (particle().spin == Spin::fermion) result_.fermions |= current_->legs;
    if (particle().spin == Spin::scalar) {
      variant(0, Form::scalar);
    } else if (particle().spin == Spin::vector) {
      // Linear polarisations span the same states as the two transverse helicities together.
      const bool has_both_or_neither =
          has_helicity(current_->helicities, -1) == has_helicity(current_->helicities, 1);
      variant(0, options_.real_polarisations && has_both_or_neither ? Form::real_vector : Form::vector);
    } else if (!particle().is_chiral()) {
      variant(0, whole_form());
    } else {
      const int as_incoming = lowest_leg(current_->legs) < options_.incoming ? 1 : -1;
      if (has_helicity(current_->helicities, -as_incoming)) variant(0, Form::left);
      if (has_helicity(current_->helicities, as_incoming) && current_->legs != options_.left_handed_only)
        variant(current_->legs, Form::right);
    }
  }

  // Of any current but a chiral fermion's.
  Form whole_form() const {
    return std::array{Form::scalar, Form::dirac, Form::vector,
                      Form::tensor}[static_cast<int>(particle().spin)];
  }

  // A propagator is a vertex of two slots, which a particle enters through the second.
  const Routines::Entry* numerator_of(const ChiralCurrent& chiral) {
    const Particle& own = particle();
    if (current_->ending == Current::Ending::amputated || current_->helicities != 0) return nullptr;
    const bool has_complex_mass = model_.complex_masses && own.width > 0 && own.spin != Spin::scalar;
    if (!own.propagator && own.spin != Spin::tensor && !has_complex_mass) return nullptr;
    const std::complex<double> mass =
        has_complex_mass ? std::sqrt(std::complex(own.mass * own.mass, -own.mass * own.width)) : own.mass;
    const LorentzStructure structure = own.propagator              ? own.propagator(chiral.width)
                                       : own.spin == Spin::fermion ? fermion_numerator(mass)
                                       : own.spin == Spin::vector  ? vector_numerator(mass)
                                                                   : tensor_numerator(mass);
    const int entering = own.pdg > 0 ? 1 : 0;
    return &result_.routines.get(structure, hash_of(structure),
                                 std::array{Routines::Input{entering, whole_form()}}, 1 - entering,
                                 whole_form());
  }

  // One for each form that the result can have. The currents with the most states vary fastest.
  std::vector<Term> general_terms(const VertexTerm& source, const Inputs& inputs, int open_slot) {
    Term term{Operation::general};
    std::ranges::copy_if(inputs, std::back_inserter(term.inputs),
                         [](const Input& input) { return input.current >= 0; });
    const auto legs_of = [&](const Input& input) {
      return leg_count(result_.all[input.current].current->legs);
    };
    std::ranges::stable_sort(term.inputs, {}, [&](const Input& input) {
      return std::pair(legs_of(input), input.form != Form::scalar);
    });
    std::vector<Routines::Input> forms;
    forms.reserve(term.inputs.size());
    for (const Input& input : term.inputs)
      forms.push_back({input.slot, input.form, input.form == Form::scalar && legs_of(input) == 1});
    std::vector<Term> terms;
    for (const Form form :
         whole_form() == Form::dirac ? std::vector{Form::left, Form::right} : std::vector{whole_form()}) {
      term.routine = &result_.routines.get(source.structure, source.structure_hash, forms, open_slot, form);
      term.result = term.routine->is_real ? Form::real_vector : form;
      if (!term.routine->vanishes()) terms.push_back(term);
    }
    return terms;
  }

  std::vector<Term> terms_of(const VertexTerm& source, const Inputs& inputs, const Fusion& fusion) {
    if (source.lorentz == Lorentz::general) return general_terms(source, inputs, fusion.open_slot);
    if (source.lorentz == Lorentz::triple_vector) return {triple_vector_term(inputs, fusion.open_slot)};
    if (source.lorentz != Lorentz::contact) return {fermion_term(source, inputs, fusion.open_slot)};
    return {
        contact_term(source, inputs, fusion.open_slot, model_.vertices()[fusion.vertex].particles.size())};
  }

  void choose_inputs(std::size_t f, int slot, Inputs inputs) {
    const Fusion& fusion = current_->fusions[f];
    if (slot == max_vertex_legs) return add_terms(f, inputs);
    if (fusion.inputs[slot] < 0) return choose_inputs(f, slot + 1, inputs);
    for (const int index : result_.of_current[fusion.inputs[slot]]) {
      const Form form = result_.all[index].form;
      for (const Form part : form == Form::dirac ? std::vector{Form::left, Form::right} : std::vector{form}) {
        inputs[slot] = {index, part, slot};
        choose_inputs(f, slot + 1, inputs);
      }
    }
  }

  void add_terms(std::size_t f, const Inputs& inputs) {
    const Fusion& fusion = current_->fusions[f];
    LegSet legs = 0;
    LegSet right_handed = 0;
    double sign = 1;
    for (const Input& input : inputs) {
      if (input.current < 0) continue;
      const ChiralCurrent& chiral = result_.all[input.current];
      sign *= result_.fermion_sign(legs, chiral.current->legs);
      legs |= chiral.current->legs;
      right_handed |= chiral.right_handed;
    }
    const std::span<const VertexTerm> sources = model_.terms(fusion.vertex);
    for (std::size_t t = 0; t < sources.size(); ++t) {
      for (Term& term : terms_of(sources[t], inputs, fusion)) {
        if (term.factor == 0.0) continue;
        term.factor *= sign * sources[t].coupling;
        term.fusion = &fusion;
        term.colour_table = &current_->colour_tables[f][t];
        variant(right_handed, particle().is_chiral() ? term.result : whole_form())
            .terms.push_back(std::move(term));
      }
    }
  }

  ChiralCurrents& result_;
  const Model& model_;
  const ChiralOptions& options_;
  const Current* current_ = nullptr;
};

}  // namespace

ChiralCurrents::ChiralCurrents(const Currents& currents, const Model& model, const ChiralOptions& options) {
  Builder builder(*this, model, options);
  for (const Current& current : currents.currents) builder.add(current);
}

double ChiralCurrents::fermion_sign(LegSet first, LegSet second) const {
  int crossings = 0;
  for (LegSet left = first & fermions; left != 0; left &= left - 1)
    crossings += leg_count(second & fermions & first_legs(lowest_leg(left)));
  return crossings % 2 == 0 ? 1 : -1;
}

}  // namespace femto::generate

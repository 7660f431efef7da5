#include "femto/cc/equations/j_scheme/amplitudes.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/cc/equations/j_scheme/equations.hpp"

namespace femto::cc {
namespace {

// Lowers `gap` to the least cost for each hole.
compute::Buffer<double> denominators_of(const CoupledState& state, const CoupledTensor& amplitudes,
                                        double level_shift, double& gap) {
  const auto holes = static_cast<double>(amplitudes.layout->rows.group.legs.size());
  std::vector<double> values =
      excitation_energies(*amplitudes.layout, state.orbitals, state.normal_ordered.fock);
  for (double& value : values) {
    gap = std::min(gap, value / holes);
    value = -value - holes * level_shift;
  }
  return state.context.queue.upload(values);
}

}  // namespace

JSchemeAmplitudes::JSchemeAmplitudes(CoupledState& state, Method method, std::size_t occupied)
    : Amplitudes(occupied), state_(state), has_singles_(method == Method::ccsd) {
  if (method >= Method::ccd) equations_.emplace(state.ccsd_equations());
}

double JSchemeAmplitudes::set_denominators(compute::Queue& /*queue*/, double level_shift) {
  double gap = HUGE_VAL;
  if (has_singles_) denominators_[0] = denominators_of(state_, *state_.t1, level_shift, gap);
  denominators_[1] = denominators_of(state_, *state_.t2, level_shift, gap);
  return agreed(state_.context.device.ranks(), {gap})[0];
}

double JSchemeAmplitudes::start_from_mbpt2(compute::Queue& queue) {
  queue.zero(state_.t1->values.view());
  queue.launch({.count = state_.t2->values.size(), .grain = 1 << 16},
               Divide<double>{state_.elements.at("v", "vvoo")->values, denominators_[1], state_.t2->values});
  return sum_of_products(queue, Doubles::amplitudes, Doubles::force);
}

double JSchemeAmplitudes::evaluate(compute::Queue& /*queue*/, const std::function<void()>& between_terms) {
  equations_->run(between_terms);
  return state_.correlation_energy(*equations_);
}

std::vector<Diis::Unknowns> JSchemeAmplitudes::unknowns() const {
  std::vector<Diis::Unknowns> all{
      {state_.t2->values, equations_->tensors.at("R2", "vvoo")->values, denominators_[1]}};
  if (has_singles_)
    all.push_back({state_.t1->values, equations_->tensors.at("R1", "vo")->values, denominators_[0]});
  return all;
}

double JSchemeAmplitudes::norm_of_elements(compute::Queue& /*queue*/) const {
  double squares = 0;
  for (const char* kind : {"oooo", "ooov", "oovv", "ovov", "ovvv"})
    squares += overlap(state_.context, *state_.elements.at("v", kind), *state_.elements.at("v", kind));
  return std::sqrt(squares);
}

double JSchemeAmplitudes::sum_of_products(compute::Queue& /*queue*/, Doubles first, Doubles second) const {
  const auto named = [&](Doubles which) -> const CoupledTensor& {
    if (which == Doubles::amplitudes) return *state_.t2;
    return which == Doubles::force ? *state_.elements.at("v", "vvoo") : *equations_->tensors.at("R2", "vvoo");
  };
  return overlap(state_.context, named(first), named(second)) / 4;
}

LambdaEquations::LambdaEquations(CoupledState& state, double level_shift) : state_(state) {
  state.transform();
  NamedTensors inputs;
  double gap = 0;
  const auto start = [&](const CoupledTensor& from, const char* name, const char* kind,
                         compute::Buffer<double>& denominators) {
    const auto made = std::make_shared<CoupledTensor>(state.context.queue, state.context.spaces.layout(kind));
    transpose(state.context.queue, from, *made);
    inputs.set(name, kind, made);
    denominators = denominators_of(state, *made, level_shift, gap);
    return made;
  };
  state.l1 = start(*state.t1, "l1", "ov", denominators_[0]);
  state.l2 = start(*state.t2, "l2", "oovv", denominators_[1]);
  equations_.emplace(state.context, lambda_equations, state.elements, std::move(inputs));
}

double LambdaEquations::evaluate(compute::Queue& /*queue*/, const std::function<void()>& between_terms) {
  equations_->run(between_terms);
  return overlap(state_.context, *state_.l2, *state_.elements.at("v", "oovv")) / 4;
}

std::vector<Diis::Unknowns> LambdaEquations::unknowns() const {
  return {{state_.l2->values, equations_->tensors.at("L2", "oovv")->values, denominators_[1]},
          {state_.l1->values, equations_->tensors.at("L1", "ov")->values, denominators_[0]}};
}

std::string LambdaEquations::describe(std::size_t number, const Iteration& iteration) const {
  return fmt::format("Lambda iteration {:3}  residual {:.2e}  {:.3g} s", number, iteration.residual,
                     iteration.seconds);
}

}  // namespace femto::cc

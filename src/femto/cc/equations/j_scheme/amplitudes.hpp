#pragma once

#include "femto/cc/config.hpp"
#include "femto/cc/equations/amplitudes.hpp"
#include "femto/cc/equations/j_scheme/coupled_state.hpp"

namespace femto::cc {

/// The equations for a state's t1 and t2, with the Hamiltonian that it has loaded.
class JSchemeAmplitudes : public Amplitudes {
 public:
  JSchemeAmplitudes(CoupledState& state, Method method, std::size_t occupied);

  double set_denominators(compute::Queue& queue, double level_shift) override;
  double start_from_mbpt2(compute::Queue& queue) override;
  double evaluate(compute::Queue& queue, const std::function<void()>& between_terms) override;
  std::vector<Diis::Unknowns> unknowns() const override;
  double norm_of_elements(compute::Queue& queue) const override;

 private:
  double sum_of_products(compute::Queue& queue, Doubles first, Doubles second) const override;

  CoupledState& state_;
  bool has_singles_;
  std::array<compute::Buffer<double>, 2> denominators_;  // of t1 and t2
  std::optional<CoupledEquations> equations_;
};

/// The linear equations for a state's l1 and l2, which start from its t1 and t2.
class LambdaEquations : public Equations {
 public:
  LambdaEquations(CoupledState& state, double level_shift);

  double evaluate(compute::Queue& queue, const std::function<void()>& between_terms) override;
  std::vector<Diis::Unknowns> unknowns() const override;
  std::string_view task() const override { return "Lambda iterations"; }
  std::string describe(std::size_t number, const Iteration& iteration) const override;

 private:
  CoupledState& state_;
  std::array<compute::Buffer<double>, 2> denominators_;
  std::optional<CoupledEquations> equations_;
};

}  // namespace femto::cc

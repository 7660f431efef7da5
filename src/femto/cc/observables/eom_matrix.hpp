#pragma once

#include "femto/cc/equations/j_scheme/coupled_state.hpp"
#include "femto/cc/equations/j_scheme/recoupling_plan.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/cc/observables/davidson.hpp"

namespace femto::cc {

/// R -> [Hbar, R] for the operators R of one spin and parity, with the operator that a state has loaded. A
/// vector is r1 and then r2, scaled so that its norm counts each determinant once.
class EomMatrix : public EigenOperator {
 public:
  /// `between_terms` is called often, and may throw.
  EomMatrix(CoupledState& state, const Spectrum& spectrum, int twice_j, int parity,
            std::function<void()> between_terms);
  EomMatrix(const EomMatrix&) = delete;
  EomMatrix& operator=(const EomMatrix&) = delete;

  void apply(compute::Span<const double> vector, compute::Span<double> product) const override;
  void project(compute::Span<double> vector) const override;

  const CoupledContext& context() const { return context_; }

 private:
  struct Part {
    std::string kind;
    std::shared_ptr<const CoupledTensor> amplitudes;
    std::size_t first;
    compute::Buffer<double> scales;
  };

  CoupledContext context_;
  std::array<Part, 2> parts_;
  std::optional<CoupledEquations> equations_;
  std::optional<RecouplingPlan> projection_;
};

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/j_scheme/coupled_elements.hpp"

namespace femto::cc {

/// A coupled-cluster state in the coupled scheme, with the operator that is on the device beside it.
struct CoupledState {
  /// The amplitudes are zero.
  CoupledState(CoupledContext given, const SphericalOrbitals& of_reference);

  /// Replaces the operator.
  void load(const CoupledOperator& op, Extent extent, Progress& progress);
  /// Adds the operator's Hbar to `elements`, unless that has been done.
  void transform();
  /// The residuals of CCSD for the operator, whose inputs are the amplitudes.
  CoupledEquations ccsd_equations();
  /// Of the operator's normal-ordered part, after those equations have run: <0|Hbar|0>.
  double correlation_energy(const CoupledEquations& equations) const;

  /// <0|(1 + Lambda) exp(-T) O exp(T)|0>. It loads the operator.
  double expectation(const CoupledOperator& op, Progress& progress);
  /// The symmetric part of <a+_p a_q>, with a row and a column for each orbital.
  std::vector<double> density();

  /// With particles as bras, as the amplitudes t1 and t2 have them.
  std::shared_ptr<const CoupledTensor> turned(const CoupledTensor& lambda) const;

  CoupledContext context;
  const SphericalOrbitals& orbitals;
  std::shared_ptr<const CoupledTensor> t1, t2, l1, l2;

  NormalOrdered normal_ordered;
  NamedTensors elements;

 private:
  NamedTensors amplitudes() const;

  bool is_transformed_ = false;
};

}  // namespace femto::cc

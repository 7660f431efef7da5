#pragma once

#include "femto/cc/equations/calculation.hpp"
#include "femto/cc/equations/j_scheme/coupled_state.hpp"
#include "femto/cc/nucleus.hpp"

namespace femto::cc {

/// Takes a scalar Hamiltonian from its spherical reference to its correlation energy.
class JSchemeCalculation : public Calculation {
 public:
  /// What the caller will want beyond the energies, and what it holds.
  struct Needs {
    bool lambda = false;
    std::optional<Spectrum> spectrum;
    int force_tables = 1;  ///< `StoredElements` for the whole basis
  };

  /// Estimates the memory, and throws `InputError` if there is too little. The orbitals must outlive this.
  JSchemeCalculation(Device device, Config config, const std::vector<Orbit>& orbits,
                     const SphericalOrbitals& orbitals, Needs needs, Progress& progress);

  Result reference_only(double energy);
  Result solve(const CoupledOperator& hamiltonian, Problem problem, bool is_hartree_fock = true);
  /// After `solve`.
  CoupledState& state() { return *state_; }

 private:
  Extent extent() const;
  double estimated_bytes() const;
  double triples_energy(Solution& solution, bool with_lambda);

  const SphericalOrbitals& orbitals_;
  Needs needs_;
  OrbitSpaces spaces_;
  Fingerprint sizes_;
  std::optional<CoupledState> state_;
};

}  // namespace femto::cc

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "femto/core/error.hpp"
#include "femto/core/timing.hpp"

namespace femto::cc {

struct Iteration {
  double energy;    ///< of correlation, at the amplitudes that the iteration started from
  double residual;  ///< the norm of the step R/D over the independent amplitudes
  double seconds;
};

/// A state of a nucleus or of its neighbour, by equation-of-motion CCSD.
struct Level {
  double omega;    ///< from the CCSD energy of the reference nucleus, with the same Hamiltonian
  double e_total;  ///< that energy plus `omega`
  int two_j, parity;
  double weight;  ///< the share of the simplest excitations: one particle, one hole, or one of each
  /// The oscillator quanta of the centre of mass, as far as its motion is known.
  std::optional<double> cm_quanta;

  bool is_spurious() const { return cm_quanta > 0.5; }
};

/// The natural occupations of the orbits with one l, j and charge, for each of their states, in falling
/// order.
struct Occupations {
  bool of_protons;
  int l, two_j;
  std::vector<double> values;
};

/// Energies are in the Hamiltonian's unit, and for matter per particle. What was not asked for is empty,
/// as is MBPT2 if a denominator vanishes.
struct Result {
  double e_ref = 0;
  std::optional<double> de_mbpt2, de_cc;  ///< each adds to `e_ref`
  std::optional<double> de_t;             ///< adds to both `e_ref` and `de_cc`
  std::optional<double> de_lambda_t;      ///< the same, in place of `de_t`
  double e_total = 0;
  std::vector<Iteration> history;  ///< with those of a run that was resumed

  /// An observable's value in the reference, and with correlations.
  std::optional<double> observable_ref, observable_cc;

  // For a nucleus.
  std::optional<double> e_unmixed, e_3n;  ///< before Hartree-Fock, and the three-body force's part of `e_ref`
  std::string filled_protons, filled_neutrons;
  int mass = 0;  ///< the A in its Hamiltonian
  std::vector<Level> levels;

  // Its radii, in fm: of point protons and neutrons, their difference, and of the charge.
  std::optional<double> rp_hf, rn_hf, skin_hf, r_charge_hf, rp_ccsd, rn_ccsd;
  /// By CCSD or, if that is the method, by Hartree-Fock. `s_p` and `s_n` are the sums of sigma.l.
  std::optional<double> skin, r_charge, s_p, s_n;
  std::vector<Occupations> occupations;

  int states = 0, occupied = 0;
  std::int64_t amplitudes = 0;  ///< the independent ones
  double estimated_bytes = 0;   ///< for each rank
  StageTimes stages;
};

/// The iterations found no solution, or only one that cannot be the ground state.
class NotConverged : public Error {
 public:
  explicit NotConverged(const std::string& cause, std::vector<Iteration> iterations = {})
      : Error(cause), history(std::move(iterations)) {}

  std::vector<Iteration> history;
};

/// Matter at several densities.
struct Scan {
  std::vector<double> densities;  ///< those that converged
  std::vector<Result> results;    ///< for each of them
  std::vector<double> failed_densities;
  std::optional<NotConverged> failure;  ///< names those, with the cause and history of the first
};

}  // namespace femto::cc

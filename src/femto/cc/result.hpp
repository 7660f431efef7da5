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

/// Energies are in the Hamiltonian's unit, and for matter per particle. What was not asked for is empty,
/// as is MBPT2 if a denominator vanishes.
struct Result {
  double e_ref = 0;
  std::optional<double> de_mbpt2, de_cc;  ///< each adds to `e_ref`
  std::optional<double> de_t;             ///< adds to both `e_ref` and `de_cc`
  double e_total = 0;
  std::vector<Iteration> history;  ///< with those of a run that was resumed

  /// An observable's value in the reference, and with correlations.
  std::optional<double> observable_ref, observable_cc;

  // For a nucleus. Radii are of point protons, in fm.
  std::optional<double> e_unmixed, rp_hf, rp_ccsd;
  std::string filled_protons, filled_neutrons;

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

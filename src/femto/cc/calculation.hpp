#pragma once

#include "femto/cc/amplitudes.hpp"
#include "femto/cc/checkpoint.hpp"
#include "femto/cc/level_shift.hpp"
#include "femto/cc/problem_size.hpp"

namespace femto::cc {

/// Takes Hamiltonians that share a basis from their reference to their correlation energy.
class Calculation {
 public:
  struct Request {
    const Hamiltonian& hamiltonian;
    const Hamiltonian* observable = nullptr;
    std::filesystem::path checkpoint;
    int per = 1;  ///< energies are divided by this
  };

  /// Estimates the memory, and throws `InputError` if there is too little. `config` has a tolerance.
  Calculation(Device device, Config config, const Request& first, Progress& progress);

  Result run(const Request& request);

 private:
  struct Solution {
    Checkpoint checkpoint;
    Diis diis;
    std::vector<Iteration> history;
  };

  Result run_from(const Request& request, const Reference& reference);
  void correlate(const Request& request, const Reference& reference);
  std::optional<double> prepare(const Hamiltonian& hamiltonian, const Reference& reference);
  void shift_levels(const Reference& reference, double shift);
  double highest_ground_state(const Hamiltonian& hamiltonian, const Reference& reference);
  Solution find_ground_state(const Request& request, const Reference& reference, double de_mbpt2);
  bool is_positive(double energy) const;
  Checkpoint checkpoint_for(const std::filesystem::path& file, const Reference& reference, double de_mbpt2);
  Solution iterate(Checkpoint checkpoint, double tolerance, int depth, int per);
  double derivative(const Request& request, const Reference& of_observable);
  void end_stage(std::string_view name, double checkpoint_seconds = 0);

  Device device_;
  Config config_;
  Progress& progress_;
  Stopwatch stage_watch_;
  Partition partition_;
  ProblemSize size_;
  bool makes_ladder_, has_singles_;
  double estimated_bytes_;
  compute::Queue queue_;
  std::optional<Amplitudes> amplitudes_;
  LevelShifts shifts_{};
  double level_shift_ = 0;  // in the present denominators
  Result result_;
};

}  // namespace femto::cc

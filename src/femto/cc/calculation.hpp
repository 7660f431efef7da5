#pragma once

#include "femto/cc/amplitudes.hpp"
#include "femto/cc/checkpoint.hpp"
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
  void correlate(const Request& request, const Reference& reference);
  double prepare(const Hamiltonian& hamiltonian, const Reference& reference);
  Checkpoint checkpoint_for(const std::filesystem::path& file, const Reference& reference, double de_mbpt2);
  Diis new_diis();
  std::vector<Iteration> iterate(Diis& diis, Checkpoint& checkpoint, int per);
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
  Result result_;
};

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/calculation.hpp"
#include "femto/cc/equations/m_scheme/amplitudes.hpp"
#include "femto/cc/equations/m_scheme/problem_size.hpp"

namespace femto::cc {

/// Takes Hamiltonians that share a basis from their reference to their correlation energy.
class MSchemeCalculation : public Calculation {
 public:
  struct Request {
    const Hamiltonian& hamiltonian;
    const Hamiltonian* observable = nullptr;
    std::filesystem::path checkpoint;
    int per = 1;  ///< energies are divided by this
  };

  /// Estimates the memory, and throws `InputError` if there is too little.
  MSchemeCalculation(Device device, Config config, const Request& first, Progress& progress);

  Result run(const Request& request);

 private:
  void start_result();
  Result run_from(const Request& request, const Reference& reference);
  Problem problem_of(const Request& request, const Reference& reference) const;
  void solve(const Request& request, const Reference& reference);
  double derivative(const Request& request, const Reference& of_observable);

  Partition partition_;
  ProblemSize size_;
  bool makes_ladder_, has_singles_;
  std::optional<MSchemeAmplitudes> amplitudes_;
};

}  // namespace femto::cc

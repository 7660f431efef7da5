#pragma once

#include <span>

#include "femto/cc/config.hpp"
#include "femto/cc/files/fcidump_file.hpp"
#include "femto/cc/files/force_files.hpp"
#include "femto/cc/files/snt_file.hpp"
#include "femto/cc/hamiltonians/matter.hpp"
#include "femto/cc/hamiltonians/pairing.hpp"
#include "femto/cc/nucleus.hpp"
#include "femto/cc/result.hpp"
#include "femto/compute/algorithm_shape.hpp"

namespace femto::cc {

/// Coupled cluster for any Hamiltonian. All of the device's ranks call it together, and all get the result.
/// `progress` gets a note for each iteration, and stops the work by throwing. A problem too large for the
/// memory is an `InputError`, and one with no solution in reach is `NotConverged`.
class Solver : public compute::Configured<Config> {
 public:
  /// Throws `InputError` for a bad setting.
  explicit Solver(Device device, Config config = {});

  Result solve(const Hamiltonian& hamiltonian, Progress& progress = Progress::silent()) const;
  /// Also gives the value of an operator on the same basis, as dE/dx for H + x observable at x = 0.
  Result solve(const Hamiltonian& hamiltonian, const Hamiltonian& observable,
               Progress& progress = Progress::silent()) const;

  Result solve(const Molecule& molecule, Progress& progress = Progress::silent()) const;
  Result solve(const Pairing& model, Progress& progress = Progress::silent()) const;
  Result solve(const Interaction& interaction, const Nucleus& nucleus,
               Progress& progress = Progress::silent()) const;
  Result solve(const Matter& matter, Progress& progress = Progress::silent()) const;
  /// `solve`, as every algorithm is called.
  template <class... Problem>
  auto operator()(Problem&&... problem) const -> decltype(solve(problem...)) {
    return solve(problem...);
  }

  /// An equation of state: `matter` at each of the densities. The contractions are planned once, and a
  /// density that does not converge does not end the scan.
  Scan scan(Matter matter, std::span<const double> densities, Progress& progress = Progress::silent()) const;
};
static_assert(compute::Algorithm<Solver, Config, Hamiltonian>);

}  // namespace femto::cc

#include "femto/cc/solver.hpp"

#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/cc/calculation.hpp"

namespace femto::cc {
namespace {

Config with_tolerance(Config config, double otherwise) {
  config.tolerance = config.tolerance.value_or(otherwise);
  return config;
}

Result solve_once(const Device& device, const Config& config, const Hamiltonian& hamiltonian,
                  const Hamiltonian* observable, Progress& progress) {
  const Calculation::Request request{hamiltonian, observable, config.checkpoint};
  return Calculation(device, with_tolerance(config, 1e-9), request, progress).run(request);
}

}  // namespace

Solver::Solver(Device device, Config config) : device_(std::move(device)), config_(std::move(config)) {
  config_.validate();
}

Result Solver::solve(const Hamiltonian& hamiltonian, Progress& progress) const {
  return solve_once(device_, config_, hamiltonian, nullptr, progress);
}

Result Solver::solve(const Hamiltonian& hamiltonian, const Hamiltonian& observable,
                     Progress& progress) const {
  return solve_once(device_, config_, hamiltonian, &observable, progress);
}

Result Solver::solve(const Pairing& model, Progress& progress) const {
  return solve(hamiltonian_of(model), progress);
}

Result Solver::solve(const Interaction& interaction, const Nucleus& nucleus, Progress& progress) const {
  const Stopwatch watch;
  const NuclearProblem problem = prepare_nucleus(interaction, nucleus);
  StageTimes stages;
  stages.add("hartree_fock", watch.seconds());
  Result result = problem.radius_squared ? solve(problem.hamiltonian, *problem.radius_squared, progress)
                                         : solve(problem.hamiltonian, progress);
  stages.add(result.stages);
  result.stages = stages;
  result.e_unmixed = problem.e_unmixed;
  result.filled_protons = problem.protons;
  result.filled_neutrons = problem.neutrons;
  const auto radius = [](double squared) {
    if (squared < -1e-6)
      throw InputError(
          "the radius squared is negative: the file's t and P are not those of an oscillator basis");
    return std::sqrt(std::max(squared, 0.0));
  };
  if (result.observable_ref) result.rp_hf = radius(*result.observable_ref);
  if (result.observable_cc && config_.method == Method::ccsd) result.rp_ccsd = radius(*result.observable_cc);
  return result;
}

Result Solver::solve(const Matter& matter, Progress& progress) const {
  Scan one = scan(matter, {&matter.density, 1}, progress);
  if (one.failure) throw NotConverged(*one.failure);
  return std::move(one.results.front());
}

Scan Solver::scan(Matter matter, std::span<const double> densities, Progress& progress) const {
  for (const double density : densities) validate_density(density);
  const bool is_scan = densities.size() > 1;
  std::optional<Calculation> calculation;
  Scan found;
  for (const double density : densities) {
    matter.density = density;
    const Hamiltonian hamiltonian = hamiltonian_of(matter);
    Calculation::Request request{hamiltonian, nullptr, config_.checkpoint, matter.particles};
    if (is_scan && !request.checkpoint.empty()) request.checkpoint += fmt::format(".{}", density);
    if (!calculation)
      calculation.emplace(device_,
                          with_tolerance(config_, matter.kind == Matter::Kind::neutron ? 1e-7 : 1e-8),
                          request, progress);
    if (is_scan) progress.note(fmt::format("density {}", density));
    try {
      found.results.push_back(calculation->run(request));
      found.densities.push_back(density);
    } catch (const NotConverged& failure) {
      if (is_scan) progress.note(failure.what());
      found.failed_densities.push_back(density);
      if (!found.failure)
        found.failure.emplace(fmt::format("at density {}, {}", density, failure.what()), failure.history);
    }
  }
  if (found.failure && found.failed_densities.size() > 1) {
    found.failure = NotConverged(fmt::format("the densities {} failed; {}",
                                             fmt::join(found.failed_densities, ", "), found.failure->what()),
                                 found.failure->history);
  }
  return found;
}

}  // namespace femto::cc

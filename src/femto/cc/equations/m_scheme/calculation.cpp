#include "femto/cc/equations/m_scheme/calculation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <libdeflate.h>

#include "femto/cc/equations/m_scheme/triples.hpp"
#include "femto/cc/hartree_fock/semicanonical.hpp"

namespace femto::cc {
namespace {

// hamiltonian + x observable, for as long as those two last.
Hamiltonian shifted(const Hamiltonian& hamiltonian, double x, const Hamiltonian& observable) {
  return {
      .basis = hamiltonian.basis,
      .occupied = hamiltonian.occupied,
      .one_body = [&, x](int p, int q) { return hamiltonian.one_body(p, q) + x * observable.one_body(p, q); },
      .two_body =
          [&, x](int p, int q, int r, int s) {
            return hamiltonian.two_body(p, q, r, s) + x * observable.two_body(p, q, r, s);
          },
      .is_thread_safe = hamiltonian.is_thread_safe && observable.is_thread_safe};
}

}  // namespace

MSchemeCalculation::MSchemeCalculation(Device device, Config config, const Request& first, Progress& progress)
    : Calculation(std::move(device), std::move(config), progress),
      partition_(first.hamiltonian),
      size_(partition_, config_),
      makes_ladder_(first.hamiltonian.table && first.observable == nullptr),
      has_singles_(config_.method == Method::ccsd && size_.singles > 0) {
  if (config_.lambda_triples)
    throw InputError(
        "Lambda-CCSD(T) needs the coupled scheme, and so a nucleus, or a molecule in canonical orbitals");
  if (first.observable != nullptr) {
    const Partition other(*first.observable);
    if (*other.holes != *partition_.holes || *other.particles != *partition_.particles)
      throw InputError("an observable needs the Hamiltonian's basis and reference");
  }
  start_result();
  require_memory();
}

void MSchemeCalculation::start_result() {
  result_ = {.states = static_cast<int>(size_.holes + size_.particles),
             .occupied = static_cast<int>(size_.holes),
             .amplitudes = static_cast<std::int64_t>(size_.doubles + (has_singles_ ? size_.singles : 0)),
             .estimated_bytes =
                 size_.bytes(config_, makes_ladder_, device_.ranks().size(), device_.threads().size())};
}

Result MSchemeCalculation::run(const Request& request) {
  start_result();
  const Reference reference(request.hamiltonian, progress_);
  if (reference.is_semicanonical() || config_.method == Method::reference)
    return run_from(request, reference);

  progress_.note("the Fock matrix is not diagonal; turning to semicanonical orbitals");
  makes_ladder_ = false;  // a table holds only in the given orbitals
  start_result();
  const double spare_bytes = static_cast<double>(available_memory()) / device_.ranks().local_size() -
                             (device_.info().has_host_memory() ? result_.estimated_bytes : 0);
  const SemicanonicalOrbitals orbitals(request.hamiltonian, reference,
                                       spare_bytes / (request.observable != nullptr ? 2 : 1));
  const Hamiltonian hamiltonian = orbitals.rotated(request.hamiltonian, device_.threads(), progress_);
  std::optional<Hamiltonian> observable;
  if (request.observable != nullptr)
    observable = orbitals.rotated(*request.observable, device_.threads(), progress_);
  return run_from({hamiltonian, observable ? &*observable : nullptr, request.checkpoint, request.per},
                  Reference(hamiltonian, progress_));
}

Result MSchemeCalculation::run_from(const Request& request, const Reference& reference) {
  result_.e_ref = reference.energy() / request.per;
  std::optional<Reference> of_observable;
  if (request.observable != nullptr)
    result_.observable_ref = of_observable.emplace(*request.observable, progress_).energy();
  end_stage("reference");

  if (config_.method >= Method::mbpt2) result_.de_mbpt2 = 0;
  if (config_.method >= Method::ccd) result_.de_cc = 0, result_.observable_cc = result_.observable_ref;
  if (config_.triples) result_.de_t = 0;
  if (result_.de_mbpt2 && result_.amplitudes > 0) {
    solve(request, reference);
    if (result_.observable_cc) *result_.observable_cc += derivative(request, *of_observable);
  }
  return finish();
}

Calculation::Problem MSchemeCalculation::problem_of(const Request& request,
                                                    const Reference& reference) const {
  std::uint32_t basis = 0;
  for (const auto& space : {partition_.holes, partition_.particles}) {
    basis = libdeflate_crc32(basis, &space->moduli, sizeof(Charge));
    for (const Charge& state : space->states) basis = libdeflate_crc32(basis, &state, sizeof state);
  }
  const Fingerprint fingerprint{basis, static_cast<std::uint64_t>(has_singles_ ? size_.singles : 0),
                                static_cast<std::uint64_t>(size_.doubles), reference.energy()};
  return {Scheme::m,
          fingerprint,
          request.checkpoint,
          reference.singles_energy(),
          request.hamiltonian.ground_state_bound,
          request.per};
}

void MSchemeCalculation::solve(const Request& request, const Reference& reference) {
  check_reference(reference.is_hartree_fock());
  if (!amplitudes_)
    amplitudes_.emplace(device_, queue_, partition_, config_, has_singles_, makes_ladder_, progress_);
  end_stage("planning");
  amplitudes_->load(queue_, request.hamiltonian, reference, progress_);
  std::optional<Solution> solution = correlate(*amplitudes_, problem_of(request, reference));
  if (!config_.triples) return;
  const auto add = [&](TriplesProgress& triples, const std::function<void(double)>& between_rounds) {
    add_triples(device_, queue_, config_, request.hamiltonian, reference, *amplitudes_, triples,
                between_rounds);
  };
  result_.de_t = sum_triples(*solution, add) / request.per;
}

// Of the correlation energy, by a central difference. The shift is 1e-4 of the Hamiltonian, which leaves an
// error of its square. Dividing by it magnifies the error of the solutions, so they are always tight.
double MSchemeCalculation::derivative(const Request& request, const Reference& of_observable) {
  const double norm = amplitudes_->norm_of_elements(queue_);
  amplitudes_->load(queue_, *request.observable, of_observable, progress_);
  const double x = 1e-4 * norm / amplitudes_->norm_of_elements(queue_);
  if (!std::isfinite(x)) return 0;
  double difference = 0;
  for (const int side : {1, -1}) {
    progress_.note(fmt::format("solving for the Hamiltonian {} {:.3g} times the observable",
                               side > 0 ? "plus" : "less", x));
    const Hamiltonian hamiltonian = shifted(request.hamiltonian, side * x, *request.observable);
    const Reference reference(hamiltonian, progress_);
    amplitudes_->load(queue_, hamiltonian, reference, progress_);
    amplitudes_->set_denominators(queue_, level_shift());
    Problem problem = problem_of(request, reference);
    if (!problem.checkpoint.empty()) problem.fingerprint.norm = amplitudes_->norm_of_elements(queue_);
    Checkpoint checkpoint = checkpoint_for(problem, side > 0 ? ".plus" : ".minus", problem.fingerprint);
    const double tolerance = std::min(*config_.tolerance, 1e-9);
    difference +=
        side * iterate(*amplitudes_, std::move(checkpoint), tolerance, config_.diis, 1).history.back().energy;
  }
  end_stage("observable");
  return difference / (2 * x);
}

}  // namespace femto::cc

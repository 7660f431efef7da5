#include "femto/cc/calculation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <libdeflate.h>

#include "femto/cc/semicanonical.hpp"
#include "femto/cc/triples.hpp"

namespace femto::cc {
namespace {

std::string in_bytes(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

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

std::filesystem::path with_suffix(std::filesystem::path file, std::string_view suffix) {
  if (!file.empty()) file += suffix;
  return file;
}

// How far the residual has come from its first value to the tolerance, on a logarithmic scale.
double fraction_converged(const std::vector<Iteration>& history, double tolerance) {
  if (history.empty()) return 0;
  return std::log(history.front().residual / history.back().residual) /
         std::log(history.front().residual / tolerance);
}

}  // namespace

Calculation::Calculation(Device device, Config config, const Request& first, Progress& progress)
    : device_(std::move(device)),
      config_(std::move(config)),
      progress_(progress),
      partition_(first.hamiltonian),
      size_(partition_, config_),
      makes_ladder_(first.hamiltonian.table && first.observable == nullptr),
      has_singles_(config_.method == Method::ccsd && size_.singles > 0),
      estimated_bytes_(size_.bytes(config_, makes_ladder_, device_.ranks().size(), device_.threads().size())),
      queue_(device_.queue()) {
  if (first.observable != nullptr) {
    const Partition other(*first.observable);
    if (*other.holes != *partition_.holes || *other.particles != *partition_.particles)
      throw InputError("an observable needs the Hamiltonian's basis and reference");
  }
  const int sharers = device_.info().is_cpu ? device_.ranks().local_size() : 1;
  const double limit =
      config_.memory_bytes.value_or(static_cast<double>(device_.info().memory_bytes) / sharers);
  const char* const each = device_.ranks().size() > 1 ? " on each rank" : "";
  if (estimated_bytes_ > limit) {
    throw InputError(
        fmt::format("the basis is too large for memory: {} states need about {}{}, and the limit is {}",
                    size_.holes + size_.particles, in_bytes(estimated_bytes_), each, in_bytes(limit)));
  }
  progress_.note(fmt::format("{} of {} states are occupied; {:.0f} amplitudes need about {}{}", size_.holes,
                             size_.holes + size_.particles,
                             size_.doubles + (has_singles_ ? size_.singles : 0), in_bytes(estimated_bytes_),
                             each));
}

void Calculation::end_stage(std::string_view name, double checkpoint_seconds) {
  queue_.wait();
  result_.stages.add(name, stage_watch_.lap() - checkpoint_seconds);
  if (checkpoint_seconds > 0) result_.stages.add("checkpoint", checkpoint_seconds);
}

Result Calculation::run(const Request& request) {
  result_ = {.states = static_cast<int>(size_.holes + size_.particles),
             .occupied = static_cast<int>(size_.holes),
             .amplitudes = static_cast<std::int64_t>(size_.doubles + (has_singles_ ? size_.singles : 0)),
             .estimated_bytes = estimated_bytes_};
  const Reference reference(request.hamiltonian, progress_);
  if (reference.is_semicanonical() || config_.method == Method::reference)
    return run_from(request, reference);

  progress_.note("the Fock matrix is not diagonal; turning to semicanonical orbitals");
  makes_ladder_ = false;  // a table holds only in the given orbitals
  result_.estimated_bytes =
      size_.bytes(config_, makes_ladder_, device_.ranks().size(), device_.threads().size());
  const double spare_bytes = static_cast<double>(available_memory()) / device_.ranks().local_size() -
                             (device_.info().is_cpu ? result_.estimated_bytes : 0);
  const SemicanonicalOrbitals orbitals(request.hamiltonian, reference,
                                       spare_bytes / (request.observable != nullptr ? 2 : 1));
  const Hamiltonian hamiltonian = orbitals.rotated(request.hamiltonian, device_.threads(), progress_);
  std::optional<Hamiltonian> observable;
  if (request.observable != nullptr)
    observable = orbitals.rotated(*request.observable, device_.threads(), progress_);
  return run_from({hamiltonian, observable ? &*observable : nullptr, request.checkpoint, request.per},
                  Reference(hamiltonian, progress_));
}

Result Calculation::run_from(const Request& request, const Reference& reference) {
  result_.e_ref = reference.energy() / request.per;
  std::optional<Reference> of_observable;
  if (request.observable != nullptr)
    result_.observable_ref = of_observable.emplace(*request.observable, progress_).energy();
  end_stage("reference");

  if (config_.method >= Method::mbpt2) result_.de_mbpt2 = 0;
  if (config_.method >= Method::ccd) result_.de_cc = 0, result_.observable_cc = result_.observable_ref;
  if (config_.triples) result_.de_t = 0;
  if (result_.de_mbpt2 && result_.amplitudes > 0) {
    correlate(request, reference);
    if (result_.observable_cc) *result_.observable_cc += derivative(request, *of_observable);
  }
  result_.e_total =
      result_.e_ref + result_.de_cc.value_or(result_.de_mbpt2.value_or(0)) + result_.de_t.value_or(0);
  return std::move(result_);
}

void Calculation::correlate(const Request& request, const Reference& reference) {
  if (!reference.is_hartree_fock()) {
    const std::string cause = "the Fock matrix is not diagonal between holes and particles";
    if (config_.triples) throw InputError("triples need Hartree-Fock orbitals, but " + cause);
    progress_.warn(cause + ", so the reference is not Hartree-Fock's, and MBPT2 includes single excitations");
  }
  if (!amplitudes_)
    amplitudes_.emplace(device_, queue_, partition_, config_, has_singles_, makes_ladder_, progress_);
  end_stage("planning");
  const std::optional<double> de_mbpt2 = prepare(request.hamiltonian, reference);
  result_.de_mbpt2.reset();
  if (de_mbpt2) result_.de_mbpt2 = (*de_mbpt2 + reference.singles_energy()) / request.per;
  end_stage("elements");
  if (config_.method == Method::mbpt2) return;

  Solution solution = find_ground_state(request, reference, de_mbpt2.value_or(0));
  Checkpoint& checkpoint = solution.checkpoint;
  const Diis& diis = solution.diis;
  result_.history = solution.history;
  result_.de_cc = result_.history.back().energy;
  constexpr double strong_correlation = 0.1;
  if (size_.holes > 2 && amplitudes_->weight_of_doubles(queue_) > strong_correlation)
    progress_.warn(
        "the amplitudes are large: the state is far from the reference, and coupled cluster may overbind");
  const double seconds_saving = checkpoint.seconds();
  end_stage("iterations", seconds_saving);
  if (!config_.triples) return;

  TriplesProgress& triples = checkpoint.state.triples;
  add_triples(device_, queue_, config_, request.hamiltonian, reference, *amplitudes_, triples,
              [&](double done) {
                if (!std::isfinite(triples.sum))
                  throw InputError("a denominator of the triples vanishes: the reference is degenerate");
                done < 1 ? checkpoint.save_if_due(queue_, diis) : checkpoint.save(queue_, diis);
                progress_.update("triples", done);
              });
  result_.de_t = triples.sum / request.per;
  if (shifts_.is_inverted() && is_positive(std::abs(triples.sum)))
    throw InputError("(T) has no meaning across an inverted Fock gap; run without triples");
  if (is_positive(*result_.de_t))
    progress_.warn("the (T) correction is positive, so the expansion converges badly");
  end_stage("triples", checkpoint.seconds() - seconds_saving);
}

// Beyond rounding.
bool Calculation::is_positive(double energy) const { return energy > 1e-12 * shifts_.wide_gap(); }

// Loads the elements, sets the amplitudes to first order, and returns their energy if that is finite.
std::optional<double> Calculation::prepare(const Hamiltonian& hamiltonian, const Reference& reference) {
  amplitudes_->load(queue_, hamiltonian, reference, progress_);
  level_shift_ = 0;
  shifts_ = {amplitudes_->set_denominators(queue_, reference, 0), amplitudes_->coupling(queue_)};
  const double de_mbpt2 = amplitudes_->start_from_mbpt2(queue_);
  if (!std::isfinite(de_mbpt2 + reference.singles_energy())) {
    const std::string cause =
        "an energy denominator vanishes: the reference is degenerate, as an open shell is";
    if (config_.method == Method::mbpt2) throw InputError(cause);
    progress_.warn(cause + "; MBPT2 is left out, and the solution may not be the ground state");
    return std::nullopt;
  }
  if (shifts_.is_inverted()) {
    const std::string cause = fmt::format(
        "the Fock gap is inverted: occupied levels lie up to {:.3g} above empty ones, so MBPT2 is no "
        "estimate "
        "of the energy",
        std::abs(shifts_.gap));
    if (config_.method == Method::mbpt2) throw InputError(cause + "; use the method ccd or ccsd");
    progress_.warn(cause + ", and the reference may not be near the ground state");
  }
  return de_mbpt2;
}

// Also starts the amplitudes anew.
void Calculation::shift_levels(const Reference& reference, double shift) {
  progress_.note(fmt::format("the level shift is {:.3g}", shift));
  level_shift_ = shift;
  amplitudes_->set_denominators(queue_, reference, shift);
  if (!std::isfinite(amplitudes_->start_from_mbpt2(queue_)))
    throw InputError(fmt::format("an energy denominator vanishes with the level shift {:g}", shift));
}

// The most that the ground state's correlation energy can be, by the variational principle. Where the
// first-order amplitudes are large, solutions of excited states may lie below the reference too, and a better
// bound is worth one more evaluation. Coupled cluster is not exact, and so need reach only most of that.
double Calculation::highest_ground_state(const Hamiltonian& hamiltonian, const Reference& reference) {
  constexpr double weak_correlation = 0.03, share_to_reach = 0.75, linear_regime = 1e6;
  const double known = std::min(hamiltonian.ground_state_bound.value_or(HUGE_VAL) - reference.energy(), 0.0);
  if (amplitudes_->weight_of_doubles(queue_) < weak_correlation || shifts_.coupling == 0) return known;
  amplitudes_->set_denominators(queue_, reference, linear_regime * shifts_.wide_gap());
  amplitudes_->start_from_mbpt2(queue_);
  const double mixed = amplitudes_->variational_energy(queue_);
  amplitudes_->set_denominators(queue_, reference, 0);
  amplitudes_->start_from_mbpt2(queue_);
  return std::min(known, share_to_reach * mixed);
}

// DIIS is drawn to any solution, but short plain steps are repelled by those of excited states.
Calculation::Solution Calculation::find_ground_state(const Request& request, const Reference& reference,
                                                     double de_mbpt2) {
  const auto solve = [&](const char* suffix, int depth) {
    return iterate(checkpoint_for(with_suffix(request.checkpoint, suffix), reference, de_mbpt2),
                   *config_.tolerance, depth, request.per);
  };
  const double most = highest_ground_state(request.hamiltonian, reference) / request.per;
  const double first_shift = config_.level_shift.value_or(shifts_.for_first_try());
  if (first_shift > 0 || shifts_.is_inverted()) shift_levels(reference, first_shift);
  const auto is_too_high = [&](const Solution& found) {
    return is_positive(found.history.back().energy - most);
  };

  std::vector<Iteration> history;
  if (Solution first = solve("", config_.diis); is_too_high(first)) {
    history = std::move(first.history);
  } else {
    return first;
  }
  if (!config_.level_shift) {
    progress_.note("this solution is too high for the ground state; looking for a lower one");
    shift_levels(reference, shifts_.for_second_try());
    try {
      if (Solution second = solve(".shifted", 0); !is_too_high(second)) {
        progress_.warn(
            "only a second try found a low solution, so the reference may be far from the ground state");
        return second;
      }
    } catch (const NotConverged& failure) {
      progress_.note(failure.what());
    }
  }
  const std::string cause = fmt::format(
      "coupled cluster did not find the ground state: its correction is {:.3g}, but the ground state's is "
      "below "
      "{:.3g}; the reference is too far from it",
      history.back().energy, most);
  throw NotConverged(cause, std::move(history));
}

Checkpoint Calculation::checkpoint_for(const std::filesystem::path& file, const Reference& reference,
                                       double de_mbpt2) {
  std::uint32_t basis = 0;
  for (const auto& space : {partition_.holes, partition_.particles}) {
    basis = libdeflate_crc32(basis, &space->moduli, sizeof(Charge));
    for (const Charge& state : space->states) basis = libdeflate_crc32(basis, &state, sizeof state);
  }
  const Fingerprint problem{basis,
                            static_cast<std::uint64_t>(has_singles_ ? size_.singles : 0),
                            static_cast<std::uint64_t>(size_.doubles),
                            reference.energy(),
                            de_mbpt2,
                            file.empty() ? 0 : amplitudes_->norm_of_elements(queue_)};
  return {device_.ranks(), file, config_.checkpoint_seconds, problem};
}

// A checkpoint has the state before an iteration. So a finished run repeats its last one when it is resumed,
// and no energy is taken on trust.
Calculation::Solution Calculation::iterate(Checkpoint checkpoint, double tolerance, int depth, int per) {
  constexpr double runaway = 1e12;
  Diis diis(device_, queue_, amplitudes_->unknowns(), depth, config_.damping);
  checkpoint.resume(queue_, diis, progress_);
  const std::vector<Iteration>& earlier = checkpoint.state.history;
  for (int count = 0; count < config_.max_iterations; ++count) {
    const Stopwatch watch;
    const double done = fraction_converged(earlier, tolerance);
    const double energy = amplitudes_->evaluate(queue_, [&] { progress_.update("iterations", done); }) / per;
    const double residual = diis.find_step(queue_) * shifts_.step_weight(level_shift_);
    if (!(residual < runaway && std::isfinite(energy))) {
      std::vector<Iteration> history = earlier;
      // This tells the next run not to resume.
      checkpoint.state.history.push_back({energy, std::nan(""), watch.seconds()});
      checkpoint.save(queue_, diis);
      throw NotConverged(
          fmt::format(
              "coupled cluster did not converge: the amplitudes diverge in iteration {}; damping or a "
              "level shift may help",
              earlier.size()),
          std::move(history));
    }
    const bool has_converged = residual < tolerance;
    if (!has_converged) diis.advance(queue_);
    queue_.wait();
    const Iteration latest{energy, residual, watch.seconds()};
    progress_.note(fmt::format("iteration {:3}  correlation energy {:16.10f}  residual {:.2e}  {:.3g} s",
                               earlier.size() + 1, energy, residual, latest.seconds));
    if (has_converged) {
      checkpoint.save(queue_, diis);
      std::vector<Iteration> history = earlier;
      history.push_back(latest);
      return {std::move(checkpoint), std::move(diis), std::move(history)};
    }
    checkpoint.state.history.push_back(latest);
    checkpoint.state.triples = {};
    checkpoint.save_if_due(queue_, diis);
  }
  checkpoint.save(queue_, diis);
  throw NotConverged(
      fmt::format("coupled cluster did not converge: after {} iterations the residual is {:.1e}, "
                  "and the tolerance {:g}; damping, a level shift or more iterations may help",
                  earlier.size(), earlier.back().residual, tolerance),
      earlier);
}

// Of the correlation energy, by a central difference. The shift is 1e-4 of the Hamiltonian, which leaves an
// error of its square. Dividing by it magnifies the error of the solutions, so they are always tight.
double Calculation::derivative(const Request& request, const Reference& of_observable) {
  const double norm = amplitudes_->norm_of_elements(queue_);
  amplitudes_->load(queue_, *request.observable, of_observable, progress_);
  const double x = 1e-4 * norm / amplitudes_->norm_of_elements(queue_);
  if (!std::isfinite(x)) return 0;
  double difference = 0, seconds_saving = 0;
  for (const int side : {1, -1}) {
    progress_.note(fmt::format("solving for the Hamiltonian {} {:.3g} times the observable",
                               side > 0 ? "plus" : "less", x));
    const Hamiltonian hamiltonian = shifted(request.hamiltonian, side * x, *request.observable);
    const Reference reference(hamiltonian, progress_);
    amplitudes_->load(queue_, hamiltonian, reference, progress_);
    amplitudes_->set_denominators(queue_, reference, level_shift_);
    const std::filesystem::path file = with_suffix(request.checkpoint, side > 0 ? ".plus" : ".minus");
    const Solution solution =
        iterate(checkpoint_for(file, reference, 0), std::min(*config_.tolerance, 1e-9), config_.diis, 1);
    difference += side * solution.history.back().energy;
    seconds_saving += solution.checkpoint.seconds();
  }
  end_stage("observable", seconds_saving);
  return difference / (2 * x);
}

}  // namespace femto::cc

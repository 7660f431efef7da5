#include "femto/cc/equations/calculation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace femto::cc {
namespace {

std::string in_bytes(double bytes) {
  return bytes < 1e9 ? fmt::format("{:.0f} MB", bytes / 1e6) : fmt::format("{:.1f} GB", bytes / 1e9);
}

// How far the residual has come from its first value to the tolerance, on a logarithmic scale.
double fraction_converged(const std::vector<Iteration>& history, double tolerance) {
  if (history.empty()) return 0;
  return std::log(history.front().residual / history.back().residual) /
         std::log(history.front().residual / tolerance);
}

}  // namespace

Calculation::Calculation(Device device, Config config, Progress& progress)
    : device_(std::move(device)), config_(std::move(config)), progress_(progress), queue_(device_.queue()) {}

void Calculation::require_memory() const {
  const int sharers = device_.info().has_host_memory() ? device_.ranks().local_size() : 1;
  const double limit =
      config_.memory_bytes.value_or(static_cast<double>(device_.info().memory_bytes) / sharers);
  const std::string needed =
      in_bytes(result_.estimated_bytes) + (device_.ranks().size() > 1 ? " on each rank" : "");
  if (result_.estimated_bytes > limit) {
    throw InputError(
        fmt::format("the basis is too large for memory: {} states need about {}, and the limit is {}",
                    result_.states, needed, in_bytes(limit)));
  }
  progress_.note(fmt::format("{} of {} states are occupied; {} amplitudes need about {}", result_.occupied,
                             result_.states, result_.amplitudes, needed));
}

void Calculation::end_stage(std::string_view name) {
  queue_.wait();
  result_.stages.add(name, stage_watch_.lap() - seconds_saving_);
  if (seconds_saving_ > 0) result_.stages.add("checkpoint", std::exchange(seconds_saving_, 0));
}

Result Calculation::finish() {
  result_.e_total = result_.e_ref + result_.de_cc.value_or(result_.de_mbpt2.value_or(0)) +
                    result_.de_lambda_t.value_or(result_.de_t.value_or(0));
  return std::move(result_);
}

void Calculation::check_reference(bool is_hartree_fock) const {
  if (is_hartree_fock) return;
  const std::string cause = "the Fock matrix is not diagonal between holes and particles";
  if (config_.triples || config_.lambda_triples)
    throw InputError("triples need Hartree-Fock orbitals, but " + cause);
  progress_.warn(cause + ", so the reference is not Hartree-Fock's, and MBPT2 includes single excitations");
}

std::optional<Calculation::Solution> Calculation::correlate(Amplitudes& amplitudes, const Problem& problem) {
  const std::optional<double> de_mbpt2 = prepare(amplitudes, problem.singles_energy);
  result_.de_mbpt2.reset();
  if (de_mbpt2) result_.de_mbpt2 = (*de_mbpt2 + problem.singles_energy) / problem.per;
  end_stage("elements");
  if (config_.method == Method::mbpt2) return std::nullopt;

  fingerprint_ = problem.fingerprint;
  fingerprint_.de_mbpt2 = de_mbpt2.value_or(0);
  if (!problem.checkpoint.empty()) fingerprint_.norm = amplitudes.norm_of_elements(queue_);
  Solution solution = find_ground_state(amplitudes, problem);
  result_.history = solution.history;
  result_.de_cc = result_.history.back().energy;
  constexpr double strong_correlation = 0.1;
  if (result_.occupied > 2 && amplitudes.weight_of_doubles(queue_) > strong_correlation)
    progress_.warn(
        "the amplitudes are large: the state is far from the reference, and coupled cluster may overbind");
  end_stage("iterations");
  return solution;
}

double Calculation::sum_triples(Solution& solution, const TriplesSum& add) {
  Checkpoint& checkpoint = solution.checkpoint;
  const double seconds_before = checkpoint.seconds();
  TriplesProgress& triples = checkpoint.state.triples;
  add(triples, [&](double done) {
    if (!std::isfinite(triples.sum))
      throw InputError("a denominator of the triples vanishes: the reference is degenerate");
    done < 1 ? checkpoint.save_if_due(queue_, solution.diis) : checkpoint.save(queue_, solution.diis);
    progress_.update("triples", done);
  });
  if (shifts_.is_inverted() && is_positive(std::abs(triples.sum)))
    throw InputError("(T) has no meaning across an inverted Fock gap; run without triples");
  if (is_positive(triples.sum))
    progress_.warn("the (T) correction is positive, so the expansion converges badly");
  seconds_saving_ += checkpoint.seconds() - seconds_before;
  end_stage("triples");
  return triples.sum;
}

// Beyond rounding.
bool Calculation::is_positive(double energy) const { return energy > 1e-12 * shifts_.wide_gap(); }

// Sets the amplitudes to first order, and returns their energy if that is finite.
std::optional<double> Calculation::prepare(Amplitudes& amplitudes, double singles_energy) {
  level_shift_ = 0;
  shifts_ = {amplitudes.set_denominators(queue_, 0), amplitudes.coupling(queue_)};
  const double de_mbpt2 = amplitudes.start_from_mbpt2(queue_);
  if (!std::isfinite(de_mbpt2 + singles_energy)) {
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
void Calculation::shift_levels(Amplitudes& amplitudes, double shift) {
  progress_.note(fmt::format("the level shift is {:.3g}", shift));
  level_shift_ = shift;
  amplitudes.set_denominators(queue_, shift);
  if (!std::isfinite(amplitudes.start_from_mbpt2(queue_)))
    throw InputError(fmt::format("an energy denominator vanishes with the level shift {:g}", shift));
}

// The most that the ground state's correlation energy can be, by the variational principle. Where the
// first-order amplitudes are large, solutions of excited states may lie below the reference too, and a better
// bound is worth one more evaluation. Coupled cluster is not exact, and so need reach only most of that.
double Calculation::highest_ground_state(Amplitudes& amplitudes, const Problem& problem) {
  constexpr double weak_correlation = 0.03, share_to_reach = 0.75, linear_regime = 1e6;
  const double known =
      std::min(problem.ground_state_bound.value_or(HUGE_VAL) - problem.fingerprint.e_ref, 0.0);
  if (amplitudes.weight_of_doubles(queue_) < weak_correlation || shifts_.coupling == 0) return known;
  amplitudes.set_denominators(queue_, linear_regime * shifts_.wide_gap());
  amplitudes.start_from_mbpt2(queue_);
  const double mixed = amplitudes.variational_energy(queue_);
  amplitudes.set_denominators(queue_, 0);
  amplitudes.start_from_mbpt2(queue_);
  return std::min(known, share_to_reach * mixed);
}

// DIIS is drawn to any solution, but short plain steps are repelled by those of excited states.
Calculation::Solution Calculation::find_ground_state(Amplitudes& amplitudes, const Problem& problem) {
  const auto solve = [&](const char* suffix, int depth) {
    return iterate(amplitudes, checkpoint_for(problem, suffix, fingerprint_), *config_.tolerance, depth,
                   problem.per);
  };
  const double most = highest_ground_state(amplitudes, problem) / problem.per;
  const double first_shift = config_.level_shift.value_or(shifts_.for_first_try());
  if (first_shift > 0 || shifts_.is_inverted()) shift_levels(amplitudes, first_shift);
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
    shift_levels(amplitudes, shifts_.for_second_try());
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

Checkpoint Calculation::checkpoint_for(const Problem& problem, std::string_view suffix,
                                       const Fingerprint& fingerprint) const {
  std::filesystem::path file = problem.checkpoint;
  if (!file.empty()) file += suffix;
  return {device_.ranks(), file, config_.checkpoint_seconds, {problem.scheme, fingerprint}};
}

// A checkpoint has the state before an iteration. So a finished run repeats its last one when it is resumed,
// and no energy is taken on trust.
Calculation::Solution Calculation::iterate(Equations& equations, Checkpoint checkpoint, double tolerance,
                                           int depth, int per) {
  constexpr double runaway = 1e12;
  Diis diis(device_, queue_, equations.unknowns(), depth, config_.damping);
  checkpoint.resume(queue_, diis, progress_);
  const std::vector<Iteration>& earlier = checkpoint.state.history;
  for (int count = 0; count < config_.max_iterations; ++count) {
    const Stopwatch watch;
    const double done = fraction_converged(earlier, tolerance);
    const double energy = equations.evaluate(queue_, [&] { progress_.update(equations.task(), done); }) / per;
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
    progress_.note(equations.describe(earlier.size() + 1, latest));
    if (has_converged) {
      checkpoint.save(queue_, diis);
      std::vector<Iteration> history = earlier;
      history.push_back(latest);
      seconds_saving_ += checkpoint.seconds();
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

}  // namespace femto::cc

#pragma once

#include "femto/cc/equations/amplitudes.hpp"
#include "femto/cc/equations/checkpoint.hpp"
#include "femto/cc/equations/level_shift.hpp"

namespace femto::cc {

/// What the two schemes share: the way from the first-order amplitudes to those of the ground state.
class Calculation {
 public:
  struct Problem {
    Scheme scheme = Scheme::j;
    Fingerprint fingerprint;  ///< as far as the reference gives it
    std::filesystem::path checkpoint;
    double singles_energy = 0;  ///< what MBPT2 has from them
    std::optional<double> ground_state_bound;
    int per = 1;  ///< energies are divided by this
  };

  /// Leaves the time since the last stage out of the next.
  void restart_clock() { stage_watch_.lap(); }

 protected:
  struct Solution {
    Checkpoint checkpoint;
    Diis diis;
    std::vector<Iteration> history;
  };
  /// Adds the rest of the triples to a sum, and reports the fraction that is done between rounds.
  using TriplesSum = std::function<void(TriplesProgress&, const std::function<void(double)>&)>;

  /// `config` has a tolerance.
  Calculation(Device device, Config config, Progress& progress);

  /// Says what the result's sizes need, and throws `InputError` if there is too little.
  void require_memory() const;
  void check_reference(bool is_hartree_fock) const;
  /// Gives the result its MBPT2 and coupled-cluster energies. Returns nothing if the method is MBPT2.
  std::optional<Solution> correlate(Amplitudes& amplitudes, const Problem& problem);
  Solution iterate(Equations& equations, Checkpoint checkpoint, double tolerance, int depth, int per);
  double sum_triples(Solution& solution, const TriplesSum& add);
  Checkpoint checkpoint_for(const Problem& problem, std::string_view suffix,
                            const Fingerprint& fingerprint) const;
  void end_stage(std::string_view name);
  Result finish();

  /// Those that `correlate` settled on.
  double level_shift() const { return level_shift_; }
  const Fingerprint& fingerprint() const { return fingerprint_; }

  Device device_;
  Config config_;
  Progress& progress_;
  compute::Queue queue_;
  Result result_;

 private:
  std::optional<double> prepare(Amplitudes& amplitudes, double singles_energy);
  void shift_levels(Amplitudes& amplitudes, double shift);
  double highest_ground_state(Amplitudes& amplitudes, const Problem& problem);
  Solution find_ground_state(Amplitudes& amplitudes, const Problem& problem);
  bool is_positive(double energy) const;

  Stopwatch stage_watch_;
  double seconds_saving_ = 0;  // within the present stage
  Fingerprint fingerprint_;
  LevelShifts shifts_{};
  double level_shift_ = 0;
};

}  // namespace femto::cc

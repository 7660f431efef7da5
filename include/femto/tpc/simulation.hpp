#pragma once

#include <memory>
#include <optional>

#include "femto/core/thread_pool.hpp"
#include "femto/tpc/calibration.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

enum class CollisionSystem { pb_pb, pp };

struct SimulationConfig {
  static constexpr int most_collisions = 100'000;

  std::uint64_t seed = 1;
  CollisionSystem system = CollisionSystem::pb_pb;
  double rate_khz = 50;
  std::optional<double> dn_deta;  ///< the mean for every collision; by default that of a random centrality

  // For each primary particle.
  double secondaries = 0.6, gas_electrons = 0.25, deposits = 25;

  /// Throws `InputError` for a setting outside its range.
  void check() const;
};

struct SimulatedDigits {
  Digits digits;                       ///< by row, time and pad
  std::vector<std::int32_t> particle;  ///< the main contributor; -1 for an isolated deposit
};

/// Overlapping collisions in one time frame, as docs/tpc-simulation.md describes. Every result depends only
/// on the arguments, not on the threads.
class SimulatedFrame {
 public:
  /// Makes the collisions [first, first + count) and moves their particles through the gas. In triggered
  /// readout they all happen at time 0. The chamber has the flaws that the calibration corrects. Throws
  /// `InputError` if the frame is too short.
  SimulatedFrame(Detector detector, const SimulationConfig& config, int first, int count,
                 const ThreadPool& threads, const Calibration& calibration = {});

  const Particles& particles() const;
  /// Several threads may call this at once.
  SimulatedDigits digits(int sector) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The corrections for Gaussian gains with the given relative spread.
PadCalibration random_pad_gains(const Detector& detector, double spread, std::uint64_t seed);

/// A map like that of space charge, whose largest shift is about `size` cm. Sectors differ by a tenth.
DistortionMap random_distortions(const Detector& detector, double size, std::uint64_t seed);

}  // namespace femto::tpc

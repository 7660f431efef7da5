#pragma once

#include <span>

#include "femto/tpc/simulation/flight.hpp"

namespace femto::tpc {

/// Drifts, amplifies, shapes and samples the electrons of one sector. It holds only those that have not been
/// sampled yet, so its memory does not grow with the frame's length.
class SectorReadout {
 public:
  /// `correction` is for the sector's pads, or empty.
  SectorReadout(const Detector& detector, int sector, std::span<const float> correction,
                const DistortionMap& distortion, GasDice noise);

  /// Collisions must come in the order of their times.
  void start_collision(double t0_bins);
  void ionise(const Flight::Step& step, std::int32_t particle, GasDice& dice);
  void drift(Position position, int electrons, std::int32_t particle, GasDice& dice);
  SimulatedDigits finish();

 private:
  struct Avalanche {
    std::int32_t pad, bin;
    float phase, counts;  // the arrival within its bin; the height of the pulse
    std::int32_t particle;
  };
  /// `lead` is by how much `particle` outweighs the others, as in Boyer and Moore's majority vote.
  struct Cell {
    float counts = 0, lead = 0;
    std::int32_t particle = -1;
  };

  void sample_until(int end_bin);
  void sample_row(std::size_t row, int end_bin);

  const Detector& detector_;
  int sector_;
  double cos_, sin_;
  std::span<const float> correction_;
  const DistortionMap& distortion_;
  std::vector<int> first_pad_;
  int pulse_bins_;
  GasDice noise_;
  double t0_bins_ = 0;
  int sampled_bins_ = 0;
  std::vector<std::vector<Avalanche>> pending_;  // for each row
  std::vector<SimulatedDigits> rows_;
  std::vector<Cell> image_;  // all empty between calls
};

}  // namespace femto::tpc

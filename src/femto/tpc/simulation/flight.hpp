#pragma once

#include "femto/tpc/simulation/collision.hpp"

namespace femto::tpc {

/// The sector whose pads are over a place; -1 for a side that does not exist.
int sector_over(const Detector& detector, Position position);

/// A particle on its way, in steps along a helix with scattering and energy loss. A copy repeats the same
/// steps.
class Flight {
 public:
  struct Step {
    Position from, to;
    double ionisations;  ///< the mean number
    int sector;          ///< -1 outside the pad rows
  };
  struct Passage {
    Position position;
    double pt, phi, tgl;
  };

  Flight(const Birth& birth, GasDice dice);

  /// Nothing once the particle has left, stopped or decayed.
  std::optional<Step> step(const Detector& detector);
  /// Where it first went out through the radius `reference_x`, if it has.
  const std::optional<Passage>& entry() const { return entry_; }

 private:
  void move(double path, double curvature);
  void pass_matter(double radiation_lengths, double energy_loss);

  GasDice dice_;
  double charge_, mass_;
  Position position_;
  double momentum_, phi_, tgl_;
  double length_left_;
  std::optional<Passage> entry_;
};

}  // namespace femto::tpc

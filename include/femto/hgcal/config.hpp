#pragma once

#include "femto/clue/config.hpp"

namespace femto::hgcal {

enum class Subdetector { silicon, scintillator };

/// The defaults are CMSSW's.
struct Config {
  double noise_cut = 3;                 ///< hits below so many σ are not clustered
  double seed_threshold = 9;            ///< in σ
  double silicon_radius = 1.3;          ///< cm
  double scintillator_radius = 0.0315;  ///< in η and φ
  double outlier_factor = 2;            ///< the outlier distance, in radii
  bool two_by_two = true;               ///< a tile's density takes only its heaviest quadrant of neighbours
  double log_weight_offset = 2.9;
  double position_radius = 1.3;  ///< cm around the most energetic hit

  /// Throws `InputError` unless every setting is in its range.
  void check() const;
  clue::Config clue(Subdetector subdetector) const;
};

}  // namespace femto::hgcal

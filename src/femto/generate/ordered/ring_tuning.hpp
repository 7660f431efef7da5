#pragma once

#include <cstdint>
#include <vector>

namespace femto::generate {

struct RingPlan;

/// How the points of a `RingPlan` are drawn.
struct RingTuning {
  struct Map {
    double probability = 0;  ///< among all maps of all sets
    std::vector<double> grids;
    std::vector<double> coefficients;  ///< see `SampleRings`; none if its points are not screened
  };

  /// Classes of one shape that share their maps.
  struct Set {
    std::vector<std::uint32_t> classes;
    std::vector<double> class_probabilities;
    std::vector<Map> maps;
  };

  /// Whether every class is in one set, and every set has the maps of its classes.
  bool fits(const RingPlan& plan) const;

  std::vector<Set> sets;
  // In pb, as weights of this plan's points alone:
  double screening_level = 1;  ///< for the estimate
  double first_maximum = 0;    ///< for the weight at leading colour
  double maximum_weight = 0;   ///< for the exact one; 0 if no point has any weight
};

}  // namespace femto::generate

#pragma once

#include <cstdint>
#include <vector>

#include "femto/generate/config.hpp"
#include "femto/generate/event.hpp"
#include "femto/generate/sampling/kernels/statistics.hpp"

namespace femto::generate {

/// Throws `Error` if more weights were NaN or infinite than rounding explains.
void require_valid_weights(std::uint64_t invalid, std::uint64_t points);

/// The warm-up of one part of a problem: of all groups that have channels, or of one plan of rings.
class PartWarmUp {
 public:
  /// As in `GeneratorConfig`, but relative to the part's own cross section.
  struct Goal {
    double accuracy, overweight;
  };

  /// With the part's points alone.
  struct Survey {
    CrossSection total;
    std::vector<CrossSection> by_process;
    double mean_magnitude = 0, nonzero_fraction = 0, maximum_weight = 0;
    std::uint64_t invalid_points = 0;
  };

  virtual ~PartWarmUp() = default;

  /// Takes the first steps of training. Returns about the size of the cross section, or 0 if no point has a
  /// weight.
  virtual double explore() = 0;
  /// Trains as long as the goal makes it worth while, and then surveys the frozen result. It needs a weight.
  virtual Survey finish(const Goal& goal) = 0;
  virtual std::uint64_t points() const = 0;

 protected:
  static constexpr double most_points_without_a_hit = 5e6;

  /// The share of the usual training and survey that a run gets. It is below 1 for a quick look.
  static double thoroughness(const GeneratorConfig& config);
  /// An excess shows only in a sample worth several times 1/excess unweighted events.
  static double points_for_maximum(const GeneratorConfig& config, const Goal& goal, double variance);
  /// The most points of that cost that a survey may take.
  static double affordable_points(const GeneratorConfig& config, double operations);
  static CrossSection estimate(const Moments& moments, double points);
};

}  // namespace femto::generate

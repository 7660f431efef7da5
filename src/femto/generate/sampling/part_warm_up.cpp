#include "femto/generate/sampling/part_warm_up.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"

namespace femto::generate {

void require_valid_weights(std::uint64_t invalid, std::uint64_t points) {
  // Rounding spoils a point at the very edge of the phase space now and then: under one in a million.
  constexpr double most_invalid_share = 1e-4, always_allowed = 5;
  if (static_cast<double>(invalid) <= always_allowed + most_invalid_share * static_cast<double>(points))
    return;
  throw Error(
      fmt::format("{} of {} points have a weight that is NaN or infinite; check the PDF and the parameters",
                  invalid, points));
}

double PartWarmUp::thoroughness(const GeneratorConfig& config) {
  constexpr double thorough_accuracy = 0.01, least = 0.03;
  return std::clamp(std::pow(thorough_accuracy / config.accuracy, 2), least, 1.0);
}

double PartWarmUp::points_for_maximum(const GeneratorConfig& config, const Goal& goal, double variance) {
  constexpr double events_per_excess = 3, least_excess = 1e-4;
  // The points for each event are not known yet, and grow with the weights' variance.
  constexpr double least_points_per_event = 3, per_variance = 10;
  return thoroughness(config) * events_per_excess / std::max(goal.overweight, least_excess) *
         (least_points_per_event + per_variance * variance);
}

double PartWarmUp::affordable_points(const GeneratorConfig& config, double operations) {
  constexpr double survey_operations = 2e12;  // a few minutes of one core, at the default accuracy
  return survey_operations / operations *
         std::max(1.0, std::pow(GeneratorConfig{}.accuracy / config.accuracy, 2));
}

CrossSection PartWarmUp::estimate(const Moments& moments, double points) {
  const double mean = moments.weight / points;
  return {mean, std::sqrt(std::max(moments.weight2 / points - mean * mean, 0.0) / (points - 1))};
}

}  // namespace femto::generate

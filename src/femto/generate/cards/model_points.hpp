#pragma once

#include <string>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/generate/config.hpp"
#include "femto/generate/model/model.hpp"

namespace femto::generate {

/// The run's model at other values of its parameters, for reweighting.
struct ModelPoint {
  std::string name;
  std::string changes;  ///< in MadGraph's commands, a line for each
  Parameters parameters;
  Model model;
};

/// A width below this share of its mass is lost in the rounding of p^2. It is raised to that, and the
/// particle's `pole_factor` keeps the area of its peak.
inline constexpr double least_relative_width = 1e-8;

/// The model as the run's amplitudes have it, for parameters whose widths are all worked out.
Model model_of_run(const GeneratorConfig& config, Parameters parameters);

/// The reweighting points, of a configuration whose automatic widths are not yet worked out. They are so at
/// every point, which `config` then says for each. A scan in a point becomes a point for each of its values.
std::vector<ModelPoint> model_points(GeneratorConfig& config, const Device& device, Progress& progress);

}  // namespace femto::generate

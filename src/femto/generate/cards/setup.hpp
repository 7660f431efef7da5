#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/generate/cards/model_points.hpp"
#include "femto/generate/config.hpp"
#include "femto/generate/event.hpp"
#include "femto/generate/pdf/pdf_set.hpp"
#include "femto/generate/process/process.hpp"

namespace femto::generate {

/// A configuration with every default settled, and the model, beams and PDF that it stands for.
struct RunSetup {
  /// Adds what is wrong to `config.obstacles`, and throws them only if it cannot go on to look for more.
  RunSetup(GeneratorConfig settings, const Device& device, Progress& progress);

  GeneratorConfig config;
  Model model;
  std::vector<ModelPoint> points;  ///< to reweight to
  std::vector<Process> processes;
  std::array<Beam, 2> beams;
  std::optional<PdfGrid> pdf;
  std::string pdf_name;
  std::vector<Variation> variations;
};

}  // namespace femto::generate

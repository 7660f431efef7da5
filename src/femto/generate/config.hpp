#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "femto/core/progress.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/precision.hpp"
#include "femto/generate/settings/run_card.hpp"

namespace femto::generate {

struct GeneratorConfig {
  /// Such as `p p > t t~ j`. An entry `define NAME = ...` makes a label for the entries after it.
  std::vector<std::string> processes;
  Parameters parameters;
  RunCard run;
  Precision precision = Precision::full;
  std::uint64_t seed = 1;     ///< of the warm-up
  double accuracy = 0.002;    ///< the relative error to aim at for the cross section
  double overweight = 0.001;  ///< the most of the cross section that may lie above the maximum weight

  /// Sets a parameter or a run-card setting. Throws `InputError`, with the nearest name, if it is neither.
  void set(std::string_view name, std::string_view value, Progress& progress = Progress::silent());

  /// Reads a MadGraph command file: its model, labels, processes and `set` commands.
  void read_process_card(const std::filesystem::path& file, Progress& progress = Progress::silent());
};

}  // namespace femto::generate

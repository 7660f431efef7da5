#pragma once

#include <filesystem>
#include <string>

#include "femto/core/progress.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

struct EvaluationFiles {
  std::filesystem::path clusters, particles, tracks;
  std::filesystem::path labels;  ///< if empty, the labels are in `clusters`
  std::string label_column = "track";
  std::vector<std::string> columns;  ///< as `io::TableInput` has them, for each table that has their source
};

/// The contents of the files, with particles and tracks named by their rows.
struct EvaluationInput {
  std::vector<std::uint8_t> row;
  std::vector<std::int32_t> particle, track;
  Particles particles;
  Tracks tracks;

  static EvaluationInput read(const EvaluationFiles& files, Progress& progress = Progress::silent());
};

}  // namespace femto::tpc

#pragma once

// Points from a table file, and their clusters to table files, a few events at a time.

#include <filesystem>
#include <string>
#include <vector>

#include "femto/clue/clusterer.hpp"
#include "femto/core/progress.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::clue {

struct PointFile {
  std::filesystem::path path;
  std::vector<std::string>
      coordinates;     ///< by default, the columns before the weight that have no other meaning
  std::string weight;  ///< by default `weight`, `energy` or the last column; `none` gives every point 1
  bool double_precision = false;
};

struct DefaultCoordinates {
  std::vector<std::string> taken;
  std::vector<std::string> left_out;  ///< columns that are neither taken nor have another meaning
};

/// The columns before the weight that have no other meaning. They are all taken if the weight is the first of
/// them or missing, or if the table keeps no order.
DefaultCoordinates default_coordinates(const std::vector<std::string>& columns, bool keeps_order,
                                       const std::string& weight);

struct FileReport {
  std::size_t points = 0;
  std::size_t clusters = 0;
  std::size_t outliers = 0;  ///< points in no cluster
  StageTimes stages;
  double io_seconds = 0;
};

/// Either writer may be null. They are not committed.
FileReport cluster_file(Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
                        io::TableWriter* clusters, Progress& progress = Progress::silent());

}  // namespace femto::clue

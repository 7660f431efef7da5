#pragma once

// Points from a table file, and their clusters to table files, a few events at a time.

#include <filesystem>
#include <string>
#include <vector>

#include "femto/clue/clusterer.hpp"
#include "femto/clue/point_columns.hpp"
#include "femto/core/progress.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::clue {

enum class Precision {
  enough,  ///< float, until that would move a distance by a thousandth of a radius
  single,
  full,
};

struct PointFile {
  io::TableInput input;
  ColumnRequest columns;
  Precision precision = Precision::enough;
};

struct FileReport {
  std::size_t points = 0;
  std::size_t clusters = 0;
  std::size_t outliers = 0;  ///< points in no cluster
  StageTimes stages;
};

/// Either writer may be null. They are not committed.
FileReport cluster_file(const Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
                        io::TableWriter* clusters, Progress& progress = Progress::silent());

}  // namespace femto::clue

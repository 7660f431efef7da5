#pragma once

// Hits and clusters to and from table files, a few events at a time. The writers may be null, and are not
// committed.

#include "femto/core/progress.hpp"
#include "femto/io/table_header.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/pflow/clusterer.hpp"
#include "femto/pflow/simulation.hpp"

namespace femto::pflow {

struct ClusterWriters {
  io::TableWriter* clusters = nullptr;
  io::TableWriter* fractions = nullptr;
  io::TableWriter* merged = nullptr;
};

struct FileReport {
  std::size_t events = 0;
  std::size_t hits = 0;
  std::size_t clusters = 0;
  std::size_t fractions = 0;
  std::size_t merged_clusters = 0;
  double energy = 0;  ///< of the clusters, or of a simulation's hits
  StageTimes stages;
};

/// For `--help`.
std::string describe_hit_columns();

FileReport cluster_file(const Clusterer& clusterer, const io::TableInput& hits, const ClusterWriters& writers,
                        Progress& progress = Progress::silent());

/// Events 0 to `events` - 1.
FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         io::TableWriter* hits, Progress& progress = Progress::silent());

}  // namespace femto::pflow

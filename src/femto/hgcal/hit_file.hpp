#pragma once

// Hits to and from table files, a few events at a time. The writers may be null, and are not committed.

#include "femto/core/progress.hpp"
#include "femto/hgcal/reconstructor.hpp"
#include "femto/hgcal/simulation.hpp"
#include "femto/hgcal/truth.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::hgcal {

struct HitFile {
  std::filesystem::path path;
  Intervals intervals;
  std::optional<std::int64_t> run;  ///< for a file without a column `run`
  bool use_truth = true;            ///< if the file has a column `particle`
};

struct FileReport {
  std::size_t events = 0;
  std::size_t hits = 0;
  std::size_t selected_hits = 0;
  std::size_t clusters = 0;
  double energy = 0;  ///< of the clusters, or for a simulation the true one
  std::size_t conditions_filled = 0;
  std::optional<TruthMatch> truth;
  StageTimes stages;
  double io_seconds = 0;  ///< and the time of the comparison with the truth
};

FileReport reconstruct_file(const Reconstructor& reconstructor, const HitFile& file,
                            io::TableWriter* clusters, io::TableWriter* hits,
                            Progress& progress = Progress::silent());

/// Events 0 to `events` - 1, with a column `run` if one is given.
FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         std::optional<std::int64_t> run, io::TableWriter* hits,
                         Progress& progress = Progress::silent());

}  // namespace femto::hgcal

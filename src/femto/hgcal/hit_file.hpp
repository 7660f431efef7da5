#pragma once

// Hits to and from table files, a few events at a time. The writers may be null, and are not committed.

#include "femto/core/progress.hpp"
#include "femto/hgcal/reconstructor.hpp"
#include "femto/hgcal/run_conditions.hpp"
#include "femto/hgcal/simulation.hpp"
#include "femto/hgcal/truth.hpp"
#include "femto/io/table_header.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::hgcal {

struct HitColumns {
  std::vector<std::uint32_t> detid;
  std::vector<std::uint8_t> tdc;
  std::vector<std::uint16_t> counts;
  std::vector<std::int32_t> toa, particle;
  std::vector<float> energy, time, x, y, z;

  io::Schema schema(bool is_calibrated, bool with_truth = true);
};

struct HitFile {
  io::TableInput input;
  std::optional<std::int64_t> run;  ///< for a table without a column `run`
  bool use_truth = true;            ///< if the table has a column `particle`
  bool insists_on_run = false;      ///< a column `run` beside `run` is then an error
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
};

FileReport reconstruct_file(const Reconstructor& reconstructor, RunConditions& conditions,
                            const HitFile& file, io::TableWriter* clusters, io::TableWriter* hits,
                            Progress& progress = Progress::silent());

/// Events 0 to `events` - 1, with a column `run` if one is given.
FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         std::optional<std::int64_t> run, io::TableWriter* hits,
                         Progress& progress = Progress::silent());

}  // namespace femto::hgcal

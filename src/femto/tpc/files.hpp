#pragma once

// Each step of the chain from file to file, a few events at a time. A writer may be null.

#include "femto/core/progress.hpp"
#include "femto/io/table_header.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/tpc/cluster_finder.hpp"
#include "femto/tpc/simulation.hpp"
#include "femto/tpc/tracker.hpp"

namespace femto::tpc {

struct FileReport {
  std::size_t events = 0, particles = 0, digits = 0, clusters = 0, tracks = 0, attached_clusters = 0;
  StageTimes stages;
};

struct SimulationJob {
  Detector detector;
  SimulationConfig config;
  Calibration calibration;  ///< which corrects the flaws that are to be simulated
  int collisions = 1;       ///< in triggered readout each is an event
  int sectors = 0;          ///< only the first so many are read out; 0 for all
};

FileReport simulate_file(const SimulationJob& job, const ThreadPool& threads, io::TableWriter* digits,
                         io::TableWriter* particles, Progress& progress = Progress::silent());

/// In the form that `PadCalibration::read` takes.
void write_pad_corrections(const Detector& detector, const PadCalibration& pads, io::TableWriter& writer);
/// In the form that `DistortionMap::read` takes.
void write_distortions(const DistortionMap& map, io::TableWriter& writer);

/// The digits have `charge4`, or `adc` in counts. A column `particle` is passed on, from each cluster's peak.
FileReport clusterize_file(const ClusterFinder& finder, const Conditions& conditions,
                           const io::TableInput& digits, io::TableWriter* clusters,
                           Progress& progress = Progress::silent());

struct TrackingJob {
  io::TableInput input;  ///< packed clusters, or points
  Detector detector;
  Calibration calibration;
  /// By default points are triggered, and packed clusters are read out as the detector says.
  std::optional<bool> continuous;
};

/// Tracks are numbered over the whole file.
FileReport track_file(const Tracker& tracker, const TrackingJob& job, io::TableWriter* tracks,
                      io::TableWriter* labels, Progress& progress = Progress::silent());

}  // namespace femto::tpc

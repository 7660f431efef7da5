#pragma once

// Showers from a table of layer clusters, a few events at a time.

#include "femto/core/progress.hpp"
#include "femto/hgcal/showers.hpp"
#include "femto/io/table_header.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::hgcal {

struct LayerClusterVectors {
  std::vector<std::int32_t> plane;
  std::vector<float> energy, x, y, z, radius, time, time_error;
  std::vector<std::uint32_t> hits;
  std::vector<std::uint8_t> tile;

  io::Schema schema();
};

struct ClusterFile {
  io::TableInput input;
  std::optional<std::int64_t> run;  ///< for a table without a column `run`
  std::optional<int> first_layer;   ///< if `layer` counts from this in each endcap, and is not the plane
  bool insists_on_run = false;      ///< a column `run` is then an error, if `run` is given
};

struct ShowerReport {
  std::size_t events = 0, clusters = 0, showers = 0, attached_clusters = 0;
  double energy = 0;
  StageTimes stages;
};

/// The writers may be null, and are not committed.
ShowerReport find_showers(const ShowerFinder& finder, const Intervals& conditions, const ClusterFile& file,
                          io::TableWriter* showers, io::TableWriter* labels,
                          Progress& progress = Progress::silent());

}  // namespace femto::hgcal

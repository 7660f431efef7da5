#pragma once

// The reconstruction's stages on device memory. Between them only counts cross to the host.

#include "femto/clue/stages.hpp"
#include "femto/hgcal/conditions.hpp"
#include "femto/hgcal/config.hpp"
#include "femto/hgcal/device_tables.hpp"

namespace femto::hgcal {

using compute::Buffer;
using compute::Queue;
using compute::Table;

/// Consecutive planes of one subdetector in one event. The hits must be in them, ordered by plane. Those at
/// +z start at `RawColumns::layers`.
struct Region {
  Subdetector subdetector;
  int first_plane;
  int planes;
};

struct Selection {
  Buffer<std::uint32_t> rows;  ///< among the raw hits
  Table<SelectedColumns> hits;
};

/// Throws `RowError` for an unknown DetId.
Table<CalibratedColumns> calibrate(Queue& queue, const Config& config, const Conditions& conditions,
                                   const RawColumns& raw);

Selection select_hits(Queue& queue, const Conditions& conditions, Region region, const RawColumns& raw,
                      const CalibratedColumns& hits);

/// By selected hit.
clue::Labels<float> cluster_hits(Queue& queue, const Config& config, const Conditions& conditions,
                                 Region region, const Selection& selection);

Table<ClusterColumns> measure_clusters(Queue& queue, const Config& config, Subdetector subdetector,
                                       const CalibratedColumns& hits, const Selection& selection,
                                       const clue::Labels<float>& labels);

/// The message for a DetId that is not in the geometry, with its fields.
std::string describe_unknown(DetId id);

}  // namespace femto::hgcal

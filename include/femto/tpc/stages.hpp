#pragma once

// The tracker's stages, in order, each from device memory to device memory. Only counts cross to the host.

#include "femto/compute/stage_clock.hpp"
#include "femto/tpc/device_tables.hpp"
#include "femto/tpc/tracker.hpp"

namespace femto::tpc {

using compute::Buffer;
using compute::Queue;
using compute::StageClock;
using compute::Table;

/// In the order of the input, and without the distortion map.
struct MeasuredHits {
  Buffer<Hit> hits;
  float least_w = 0, most_w = 0;
  bool are_clusters = false;
};
MeasuredHits make_hits(Queue& queue, const Conditions& conditions, const ClusterTable<OnDevice>& clusters);
MeasuredHits make_hits(Queue& queue, const Conditions& conditions, const PointTable<OnDevice>& points);

struct SortedHits {
  Buffer<std::uint32_t> source;  ///< each hit's row in the input
  Buffer<std::uint32_t> bin_hits, first_cell, cell_start;
  Buffer<Measurement> measurements;
  Buffer<HitDetail> details;
  HitGrid grid;
};
SortedHits sort_hits(Queue& queue, const Conditions& conditions, const MeasuredHits& measured);

/// Chains of hits on one side and within one half turn. No hit is in two.
struct Pieces {
  Table<Legs> legs;
  Buffer<std::int32_t> hits;
};
Pieces find_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                   const HitGrid& grid, StageClock& clock);

/// The final fit, and only that, has each leg's time offset.
Table<Fits> fit_legs(Queue& queue, const Conditions& conditions, const HitGrid& grid,
                     Span<const std::int32_t> hits, const Legs& legs, Span<const float> time_offset = {});

struct MergedPieces {
  Table<Chains> chains;
  Table<ChainHits> hits;
};
MergedPieces merge_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                          const HitGrid& grid, const Pieces& pieces, const Fits& fits);

DeviceTracks write_tracks(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                          const SortedHits& sorted, const MergedPieces& merged, const Fits& fits);

}  // namespace femto::tpc

#pragma once

// Strings linked pieces into chains, and writes those that could be fitted as tracks.
//
// In continuous readout a hit's z depends on the unknown time of its collision. A chain that crosses the
// central electrode fixes that time. Any other is taken to come from z = 0 if it points to the beam line, and
// to have a typical slope if not, as in ALICE's O2. The time is then limited so that all of its hits lie in
// the drift volume.

#include "femto/tpc/kernels/merge.hpp"

namespace femto::tpc {

struct LinkedPieces {
  Legs pieces;
  Span<const std::int32_t> hits;
  Fits fits;
  Span<const Helix> ends;
  Span<const Link> links;
};

/// For each piece. The counts are 0 unless a chain starts there.
struct ChainHeads {
  Span<std::uint32_t> is_head, start_end, hits;
  Span<std::uint32_t> hits_before_fitted, fitted_hits;
  void visit(auto column) {
    column(is_head), column(start_end), column(hits), column(hits_before_fitted), column(fitted_hits);
  }
};

struct FindChainHeads {
  LinkedPieces linked;
  ChainHeads heads;
  FEMTO_DEVICE void operator()(compute::Item piece) const;
};

struct StringChains {
  Chamber chamber;
  LinkedPieces linked;
  ChainHeads heads;
  Span<const std::uint32_t> head, hits_before;  ///< for each chain; for each piece
  Chains chains;
  ChainHits chain_hits;
  FEMTO_DEVICE void operator()(compute::Item chain) const;
};

/// The w that each chain's hits would have if they had not drifted at all, by its first piece.
struct TimeChains {
  Chamber chamber;
  bool continuous;
  StateColumns piece_states;
  Chains chains;
  Span<float> offset;
  FEMTO_DEVICE void operator()(compute::Item chain) const;
};

/// Corrects each chain's hits again, now at the z that its time gives them.
struct UndistortChains {
  ConditionsView conditions;
  Span<const Hit> measured;
  Span<const std::uint32_t> source;
  Span<const float> offset;
  Chains chains;
  Span<const std::int32_t> hits;
  HitGrid grid;
  FEMTO_DEVICE void operator()(compute::Item chain) const;
};

struct TrackSelection {
  std::uint32_t least_hits, least_stiff_hits;
  float stiff_radius;
};

/// Keys that sort the tracks by their first hits, and the rejected chains last.
struct SelectTracks {
  Chamber chamber;
  HitGrid grid;
  Chains chains;
  Span<const std::int32_t> hits;
  Fits fits;
  TrackSelection selection;
  Span<std::uint64_t> keys;
  Span<std::uint32_t> chain, totals;  ///< the totals, of tracks and of their clusters, are zero before
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

struct WriteTracks {
  Chamber chamber;
  bool continuous;
  Chains chains;
  Fits fits;
  Span<const std::uint32_t> chain;
  TrackTable<OnDevice> tracks;
  FEMTO_DEVICE void operator()(compute::Item track) const;
};

struct ClearLabels {
  Span<std::int32_t> labels;
  FEMTO_DEVICE void operator()(compute::Rows<float> lanes) const;
};

struct WriteTrackClusters {
  Chains chains;
  ChainHits chain_hits;
  Fits fits;
  Span<const std::uint32_t> chain, clusters_before, source;
  TrackClusterTable<OnDevice> clusters;
  Span<std::int32_t> labels;
  FEMTO_DEVICE void operator()(compute::Item track) const;
};

}  // namespace femto::tpc

// The stages from pieces to tracks.

#include <algorithm>

#include "femto/tpc/kernels/tracks.hpp"
#include "femto/tpc/track_lists.hpp"

namespace femto::tpc {

Table<Fits> fit_legs(Queue& queue, const Conditions& conditions, const HitGrid& grid,
                     Span<const std::int32_t> hits, const Legs& legs, Span<const float> time_offset) {
  Table<Fits> fits(queue, legs.first.size(), Fits::shaped_for(grid.shape.rows));
  queue.launch(per_track(fits.rows(), FitLegs::scratch_bytes(grid.shape.rows)),
               FitLegs{conditions.view(), grid, hits, legs, time_offset, *fits});
  return fits;
}

MergedPieces merge_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                          const HitGrid& grid, const Pieces& pieces, const Fits& fits) {
  const Chamber& chamber = conditions.view().chamber;
  const std::size_t count = pieces.legs.rows();
  const compute::Matrix<std::uint32_t> order(queue, count, 2);
  const auto invariants = queue.allocate<HelixInvariants>(count),
             sorted_invariants = queue.allocate<HelixInvariants>(count);
  const auto ends = queue.allocate<Helix>(2 * count);
  const auto offers = queue.allocate<std::uint64_t>(2 * count);
  const auto links = queue.allocate<Link>(2 * count);
  const PieceIndex index{grid.shape, order[0], order[1], invariants, ends};
  const float mip_charge = grid.has_clusters ? conditions.view().gas.mip_charge : 0;
  queue.launch(per_track(count), IndexPieces{chamber, mip_charge, fits, index, offers});
  if (config.merge) {
    compute::sort_by_key(queue, index.key, index.piece,
                         PieceIndex::w_bits + static_cast<int>(std::bit_width(1U * PieceIndex::bins)));
    queue.launch(count, SortInvariants{index, sorted_invariants});
    if (const double pitch = std::ranges::max(conditions.detector().rows, {}, &PadRow::pitch).pitch;
        pitch > wide_pitch) {
      const auto is_ghost = queue.zeros<std::uint32_t>(count);
      queue.launch(per_track(count),
                   MarkGhosts{chamber, static_cast<float>(pitch), fits, index, sorted_invariants, is_ghost});
      queue.launch(count, DropGhosts{is_ghost, fits});
    }
    OfferLinks offer{chamber, conditions.detector().readout.continuous, fits, index, sorted_invariants, {},
                     offers};
    queue.launch(per_track(count), offer);
    const auto far_end = queue.allocate<std::int32_t>(2 * count);
    queue.launch(2 * count, AcceptLinks{fits, ends, offers, chamber.sectors, links});
    queue.launch(2 * count, ReopenEnds{links, offers, far_end});
    offer.far_end = far_end;
    queue.launch(per_track(count), offer);
  }
  queue.launch(2 * count, AcceptLinks{fits, ends, offers, chamber.sectors, links});

  const LinkedPieces linked{*pieces.legs, pieces.hits, fits, ends, links};
  const Table<ChainHeads> heads(queue, count);
  queue.launch(count, FindChainHeads{linked, *heads});
  const Offsets offsets = offsets_of(queue, heads->hits);
  const auto head = list_by_length(queue, heads->is_head, heads->fitted_hits);
  MergedPieces merged{{queue, head.size()}, {queue, offsets.total}};
  queue.launch(per_track(head.size()),
               StringChains{chamber, linked, *heads, head, offsets.before, *merged.chains, *merged.hits});
  return merged;
}

DeviceTracks write_tracks(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                          const SortedHits& sorted, const MergedPieces& merged, const Fits& fits) {
  const Chamber& chamber = conditions.view().chamber;
  const Detector& detector = conditions.detector();
  const std::size_t count = merged.chains.rows();
  // A track from the beam line with a larger radius leaves through the outer wall.
  const TrackSelection selection{static_cast<std::uint32_t>(config.least_clusters(chamber.rows)),
                                 static_cast<std::uint32_t>(config.least_stiff_clusters(chamber.rows)),
                                 static_cast<float>(detector.rows.back().x / 2)};
  const auto keys = queue.allocate<std::uint64_t>(count);
  const auto chain = queue.allocate<std::uint32_t>(count);
  const auto totals = queue.zeros<std::uint32_t>(2);
  queue.launch(count, SelectTracks{chamber, sorted.grid, *merged.chains, merged.hits->hit, fits, selection,
                                   keys, chain, totals});
  compute::sort_by_key(queue, keys, chain);
  const std::vector<std::uint32_t> total = queue.download(totals);

  DeviceTracks result{
      {queue, total[0]}, {queue, total[1]}, queue.allocate<std::int32_t>(sorted.source.size())};
  const auto clusters_before = queue.allocate<std::uint32_t>(total[0]);
  queue.launch(per_track(total[0]), WriteTracks{chamber, detector.readout.continuous, *merged.chains, fits,
                                                chain, *result.tracks});
  compute::exclusive_scan(queue, result.tracks->n_clusters, clusters_before);
  queue.launch({.count = result.labels.size(), .grain = 32768}, ClearLabels{result.labels});
  queue.launch(per_track(total[0]),
               WriteTrackClusters{*merged.chains, *merged.hits, fits, chain, clusters_before, sorted.source,
                                  *result.clusters, result.labels});
  return result;
}

}  // namespace femto::tpc

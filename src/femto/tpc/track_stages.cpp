// The stages from the grid of hits to tracks.

#include <algorithm>
#include <bit>
#include <cmath>

#include "femto/compute/algorithms.hpp"
#include "femto/tpc/stages.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

// A track costs as much as hundreds of cheap items, so a few are worth a task.
compute::Launch per_track(std::size_t count, std::size_t scratch_bytes = 0) {
  return {.count = count, .scratch_bytes = scratch_bytes, .grain = 32};
}

int length_key_bits(std::size_t count) {
  return length_bits + static_cast<int>(std::bit_width(count / length_block));
}

struct SeedingRound {
  std::vector<std::int32_t> rows;  // of the middle hits
  float most_slope_y, most_slope_w;
};

// One seed is enough for a track, and its hits then leave the search. So the first rounds look only at narrow
// bands, outermost where hits are sparse, and the last ones search all rows among the hits that are left.
std::vector<SeedingRound> plan_rounds(int rows) {
  const auto every_other = [rows](int first, int count) {
    std::vector<std::int32_t> list;
    for (int row = std::max(first, seed_row_step); row < rows - seed_row_step && std::ssize(list) < count;
         row += seed_row_step)
      list.push_back(row);
    return list;
  };
  const auto bands = [&](std::initializer_list<double> fractions) {
    std::vector<std::int32_t> list;
    for (const double fraction : fractions) {
      for (const int row : every_other(static_cast<int>(fraction * rows) | 1, 4)) {
        if (std::ranges::find(list, row) == list.end()) list.push_back(row);
      }
    }
    return list;
  };
  return {{bands({0.66}), 0.9F, 1.7F},
          {bands({0.44, 0.88}), 1.3F, 2.2F},
          {bands({0.2}), 1.5F, 2.5F},
          {every_other(0, rows), 1.6F, 2.6F}};
}

// For each hit.
struct SeedingState {
  Buffer<std::uint64_t> claims;
  Buffer<std::uint32_t> place;
};

compute::Matrix<std::int32_t> find_seeds(Queue& queue, const Chamber& chamber, const HitGrid& grid,
                                         const SeedingRound& round, const SeedingState& state) {
  const auto rows = queue.upload(round.rows);
  const std::size_t segments = grid.shape.lines(grid.spots.size(), chamber.all_sectors) * rows.size();
  const auto before = queue.zeros<std::uint32_t>(segments + 1);
  const compute::Launch per_segment{.count = segments, .grain = 256};
  queue.launch(per_segment, ListFreeHits{grid, rows, state.claims, before, {}, state.place});
  compute::exclusive_scan(queue, before, before);
  const std::size_t count = download_one(queue, before.view(), segments);
  if (count == 0) return {queue, 0, seed_hits};

  const compute::Matrix<std::int32_t> columns(queue, count, 3);
  const Triplets triplets{columns[0], columns[1], columns[2]};
  queue.launch(per_segment, ListFreeHits{grid, rows, state.claims, before, triplets.middle, state.place});
  queue.launch({.count = count, .scratch_bytes = FindTriplets::scratch_bytes, .grain = 256},
               FindTriplets{chamber, grid, state.claims, round.most_slope_y, round.most_slope_w, triplets});
  const auto is_seed = queue.allocate<std::uint32_t>(count);
  queue.launch(count, MarkSeeds{triplets, state.place, is_seed});
  const auto first_triplet = compute::compact(queue, is_seed);
  compute::Matrix<std::int32_t> seeds(queue, first_triplet.size(), seed_hits);
  queue.launch(seeds.rows(), WriteSeeds{triplets, state.place, first_triplet, seeds});
  return seeds;
}

Table<Candidates> follow_seeds(Queue& queue, const ConditionsView& conditions, const HitGrid& grid,
                               Columns<std::int32_t> seeds, int least_hits) {
  const std::size_t count = seeds.rows();
  const Table<OuterEnds> ends(queue, count);
  queue.launch(per_track(count), FollowOutwards{conditions, grid, seeds, *ends});
  queue.launch(count, KeyByOuterRow{*ends});
  compute::sort_by_key(queue, ends->key, ends->seed, length_key_bits(count));
  Table<Candidates> candidates(queue, count, {.hit = Columns<std::int32_t>::of(most_steps(grid.shape.rows))});
  queue.launch(per_track(count),
               FollowInwards{conditions, grid, *ends, static_cast<float>(least_hits), *candidates});
  return candidates;
}

/// The indices of the flags that are set, in an order that suits lanes.
Buffer<std::uint32_t> list_by_length(Queue& queue, Span<const std::uint32_t> flags,
                                     Span<const std::uint32_t> length) {
  auto list = compute::compact(queue, flags);
  const auto keys = queue.allocate<std::uint32_t>(list.size());
  queue.launch(list.size(), KeyByLength{list, length, keys});
  compute::sort_by_key(queue, keys, list, length_key_bits(list.size()));
  return list;
}

struct Offsets {
  Buffer<std::uint32_t> before;
  std::size_t total = 0;
};

Offsets offsets_of(Queue& queue, Span<const std::uint32_t> counts) {
  if (counts.empty()) return {};
  auto before = queue.allocate<std::uint32_t>(counts.size());
  compute::exclusive_scan(queue, counts, before);
  const std::size_t last = counts.size() - 1;
  const std::size_t total = download_one(queue, before.view(), last) + download_one(queue, counts, last);
  return {std::move(before), total};
}

int least_piece_hits(const TrackerConfig& config) { return std::min(config.min_clusters, 10); }

}  // namespace

Pieces find_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                   const HitGrid& grid, StageClock& clock) {
  const std::size_t hit_count = grid.spots.size();
  const SeedingState state{queue.zeros<std::uint64_t>(hit_count), queue.zeros<std::uint32_t>(hit_count)};
  std::vector<Table<Candidates>> tables;
  std::vector<Round> rounds;
  std::uint32_t count = 0;
  for (const SeedingRound& plan : plan_rounds(grid.shape.rows)) {
    const auto seeds = find_seeds(queue, conditions.view().chamber, grid, plan, state);
    clock.finish("seeds");
    tables.push_back(follow_seeds(queue, conditions.view(), grid, seeds, least_piece_hits(config)));
    clock.finish("following");
    rounds.push_back({*tables.back(), count});
    queue.launch(per_track(seeds.rows()), ClaimHits{rounds.back(), state.claims});
    count += static_cast<std::uint32_t>(seeds.rows());
    clock.finish("selection");
  }

  const Table<Stretches> stretches(queue, count);
  const auto least_hits = static_cast<std::uint32_t>(least_piece_hits(config));
  for (const Round& round : rounds)
    queue.launch(per_track(round.candidates.steps.size()),
                 FindStretches{round, state.claims, least_hits, *stretches});
  const Offsets offsets = offsets_of(queue, stretches->hits);
  const auto candidate = list_by_length(queue, stretches->is_piece, stretches->hits);
  Pieces pieces{{queue, candidate.size()}, queue.allocate<std::int32_t>(offsets.total)};
  for (const Round& round : rounds) {
    queue.launch(per_track(round.candidates.steps.size()),
                 CopyStretches{round, state.claims, *stretches, offsets.before, pieces.hits});
  }
  queue.launch(candidate.size(), DescribePieces{candidate, stretches->hits, offsets.before, *pieces.legs});
  clock.finish("selection");
  return pieces;
}

Table<Fits> fit_legs(Queue& queue, const Conditions& conditions, const HitGrid& grid,
                     Span<const std::int32_t> hits, const Legs& legs, bool is_final) {
  Table<Fits> fits(queue, legs.first.size(), Fits::shaped_for(grid.shape.rows));
  queue.launch(per_track(fits.rows(), FitLegs::scratch_bytes(grid.shape.rows)),
               FitLegs{conditions.view(), grid, hits, legs, is_final, *fits});
  return fits;
}

MergedPieces merge_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                          const GridShape& shape, const Pieces& pieces, const Fits& fits) {
  const Chamber& chamber = conditions.view().chamber;
  const std::size_t count = pieces.legs.rows();
  const compute::Matrix<std::uint32_t> order(queue, count, 2);
  const auto signature = queue.allocate<Signature>(count),
             sorted_signature = queue.allocate<Signature>(count);
  const auto ends = queue.allocate<Helix>(2 * count);
  const auto offers = queue.allocate<std::uint64_t>(2 * count);
  const auto links = queue.allocate<Link>(2 * count);
  const PieceIndex index{shape, order[0], order[1], signature, ends};
  queue.launch(per_track(count), IndexPieces{chamber, fits, index, offers});
  if (config.merge) {
    compute::sort_by_key(queue, index.key, index.piece,
                         PieceIndex::w_bits + static_cast<int>(std::bit_width(1U * PieceIndex::bins)));
    queue.launch(count, SortSignatures{index, sorted_signature});
    queue.launch(per_track(count), OfferLinks{chamber, conditions.detector().readout.continuous, fits, index,
                                              sorted_signature, offers});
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
  const TrackSelection selection{
      static_cast<std::uint32_t>(config.min_clusters),
      static_cast<std::uint32_t>(std::max(config.min_clusters, config.min_stiff_clusters)),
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

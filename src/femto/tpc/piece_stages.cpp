// The stages from the grid of hits to pieces of tracks.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "femto/tpc/track_lists.hpp"

namespace femto::tpc {
namespace {

constexpr int usual_row_step = 2;

struct SeedingRound {
  std::vector<std::int32_t> rows;  // of the middle hits
  float most_slope_y = 1.6F, most_slope_w = 2.6F;
  int row_step = usual_row_step;
};

// One seed is enough for a track, and its hits then leave the search. So the first rounds look only at narrow
// bands, outermost where hits are sparse, and the last ones search all rows among the hits that are left.
std::vector<SeedingRound> plan_rounds(int rows) {
  const auto every_other = [rows](int first, int count) {
    std::vector<std::int32_t> list;
    for (int row = std::max(first, usual_row_step); row < rows - usual_row_step && std::ssize(list) < count;
         row += usual_row_step)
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
          {every_other(0, rows)}};
}

// A seed needs hits in five evenly spaced rows. Where many are missing, every row and spacing is another
// chance. With every n-th row dead, the spacing n works for n up to 5, and the spacing 1 beyond.
std::vector<SeedingRound> plan_thorough_rounds(int rows) {
  std::vector<SeedingRound> rounds = plan_rounds(rows);
  rounds.pop_back();
  for (const int step : {2, 1, 3, 4, 5}) {
    if (rows <= (seed_hits - 1) * step) continue;
    rounds.push_back({.rows = std::vector<std::int32_t>(rows - 2 * step), .row_step = step});
    std::iota(rounds.back().rows.begin(), rounds.back().rows.end(), step);
  }
  return rounds;
}

// For each hit.
struct SeedingState {
  Buffer<std::uint64_t> claims;
  Buffer<std::uint32_t> place;
};

compute::Matrix<std::int32_t> find_seeds(Queue& queue, const Chamber& chamber, const HitGrid& grid,
                                         const SeedingRound& round, const SeedingState& state) {
  const auto rows = queue.upload(round.rows);
  const std::size_t segments = grid.shape.lines(grid.measurements.size(), chamber.all_sectors) * rows.size();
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
               FindTriplets{chamber, grid, state.claims, round.row_step, round.most_slope_y,
                            round.most_slope_w, triplets});
  const auto is_seed = queue.allocate<std::uint32_t>(count);
  queue.launch(count, MarkSeeds{triplets, state.place, is_seed});
  const auto first_triplet = compute::compact(queue, is_seed);
  compute::Matrix<std::int32_t> seeds(queue, first_triplet.size(), seed_hits);
  queue.launch(seeds.rows(), WriteSeeds{triplets, state.place, first_triplet, seeds});
  return seeds;
}

Table<Candidates> follow_seeds(Queue& queue, const ConditionsView& conditions, const HitGrid& grid,
                               Columns<std::int32_t> seeds, int row_step, int least_hits,
                               float miss_penalty) {
  const std::size_t count = seeds.rows();
  const Table<OuterEnds> ends(queue, count);
  queue.launch(per_track(count), FollowOutwards{conditions, grid, seeds, row_step, miss_penalty, *ends});
  queue.launch(count, KeyByOuterRow{*ends});
  compute::sort_by_key(queue, ends->key, ends->seed, length_key_bits(count));
  Table<Candidates> candidates(queue, count, {.hit = Columns<std::int32_t>::of(most_steps(grid.shape.rows))});
  queue.launch(per_track(count), FollowInwards{conditions, grid, *ends, static_cast<float>(least_hits),
                                               miss_penalty, *candidates});
  return candidates;
}

/// The candidates of all rounds, and their claims on the hits.
struct Search {
  SeedingState state;
  std::vector<Table<Candidates>> tables;
  std::vector<Round> rounds;
  std::uint32_t candidates = 0;
  std::uint32_t steps = 0, steps_with_hits = 0;
};

Search search(Queue& queue, const Conditions& conditions, const HitGrid& grid,
              const std::vector<SeedingRound>& plans, int least_hits, float miss_penalty, StageClock& clock) {
  const std::size_t hit_count = grid.measurements.size();
  Search found{{queue.zeros<std::uint64_t>(hit_count), queue.zeros<std::uint32_t>(hit_count)}};
  const auto tally = queue.zeros<std::uint32_t>(2);
  for (const SeedingRound& plan : plans) {
    compute::Matrix<std::int32_t> seeds;
    queue.converging([&] { seeds = find_seeds(queue, conditions.view().chamber, grid, plan, found.state); });
    clock.lap("seeds");
    found.tables.push_back(
        follow_seeds(queue, conditions.view(), grid, seeds, plan.row_step, least_hits, miss_penalty));
    clock.lap("following");
    found.rounds.push_back({*found.tables.back(), found.candidates});
    queue.launch(per_track(seeds.rows()), ClaimHits{found.rounds.back(), found.state.claims, tally});
    found.candidates += static_cast<std::uint32_t>(seeds.rows());
    clock.lap("selection");
  }
  const std::vector<std::uint32_t> totals = queue.download(tally);
  found.steps = totals[0], found.steps_with_hits = totals[1];
  return found;
}

// In a chamber of few rows, a track has room for hardly any seeds of the usual length.
bool is_coarse(const Detector& detector) {
  constexpr std::size_t few_rows = 50;
  return detector.rows.size() < few_rows ||
         std::ranges::any_of(detector.rows, [](const PadRow& row) { return row.pitch > wide_pitch; });
}

/// Whether a tenth of some sector's rows are dead.
bool has_dead_rows(Queue& queue, const Chamber& chamber, const HitGrid& grid) {
  const auto counts = queue.allocate<std::uint32_t>(std::size_t{1} * chamber.all_sectors * chamber.rows);
  const auto most = queue.zeros<std::uint32_t>(1);
  queue.launch({.count = counts.size(), .grain = 2048}, CountRowHits{grid, counts});
  queue.launch(chamber.all_sectors, CountDeadRows{counts, chamber.rows, most});
  return 10 * static_cast<int>(queue.download(most)[0]) >= chamber.rows;
}

// The usual search is much the faster, so the thorough one is made only where the hits show that it is
// needed.
Search search_as_needed(Queue& queue, const Conditions& conditions, const HitGrid& grid, int least_hits,
                        StageClock& clock) {
  constexpr double least_usual_efficiency = 0.8, least_claimed_share = 0.1, assumed_efficiency = 0.5;
  const int rows = grid.shape.rows;
  Search usual = search(queue, conditions, grid, plan_rounds(rows), least_hits, usual_miss_penalty, clock);
  const bool found_little =
      usual.steps_with_hits < least_claimed_share * static_cast<double>(grid.measurements.size());
  const double efficiency = usual.steps == 0 ? assumed_efficiency : 1.0 * usual.steps_with_hits / usual.steps;
  bool is_enough = false;
  queue.converging([&] {
    is_enough = grid.measurements.empty() ||
                (!found_little && efficiency >= least_usual_efficiency && !is_coarse(conditions.detector()) &&
                 !has_dead_rows(queue, conditions.view().chamber, grid));
  });
  if (is_enough) return usual;
  usual = {};
  // Half the log-likelihood of a miss, as the usual penalty is.
  const double penalty = std::min<double>(-0.5 * std::log(1.001 - efficiency), usual_miss_penalty);
  return search(queue, conditions, grid, plan_thorough_rounds(rows), least_hits, static_cast<float>(penalty),
                clock);
}

}  // namespace

Pieces find_pieces(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                   const HitGrid& grid, StageClock& clock) {
  constexpr int most_needed_of_a_piece = 10;
  const int least_hits = std::min(config.least_clusters(grid.shape.rows), most_needed_of_a_piece);
  Search found;
  queue.converging([&] { found = search_as_needed(queue, conditions, grid, least_hits, clock); });

  const Table<Segments> segments(queue, found.candidates);
  for (const Round& round : found.rounds)
    queue.launch(per_track(round.candidates.steps.size()),
                 FindSegments{round, found.state.claims, static_cast<std::uint32_t>(least_hits), *segments});
  const Offsets offsets = offsets_of(queue, segments->hits);
  const auto candidate = list_by_length(queue, segments->is_piece, segments->hits);
  Pieces pieces{{queue, candidate.size()}, queue.allocate<std::int32_t>(offsets.total)};
  for (const Round& round : found.rounds) {
    queue.launch(per_track(round.candidates.steps.size()),
                 CopySegments{round, found.state.claims, *segments, offsets.before, pieces.hits});
  }
  queue.launch(candidate.size(), DescribePieces{candidate, segments->hits, offsets.before, *pieces.legs});
  clock.lap("selection");
  return pieces;
}

}  // namespace femto::tpc

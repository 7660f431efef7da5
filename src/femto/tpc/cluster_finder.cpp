#include "femto/tpc/cluster_finder.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/compute/stage_clock.hpp"
#include "femto/tpc/faults.hpp"
#include "femto/tpc/kernels/clusters.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

using compute::Buffer;
using compute::Queue;

struct SortedDigits {
  Buffer<std::uint64_t> keys;
  Buffer<std::uint16_t> charge;
  Buffer<std::uint32_t> row_cell;
  Buffer<std::uint32_t> source;  // empty if the input was sorted
  Buffer<std::uint32_t> tile_starts;
};

RowError bad_digit(Queue& queue, const Detector& detector, const DigitTable<OnDevice>& digits,
                   std::size_t i) {
  const auto at = [&](auto column) { return download_one(queue, column, i); };
  return {i,
          geometry_fault(detector, at(digits.sector), at(digits.row), at(digits.pad), at(digits.time))
              .value_or(fmt::format("charge4 {} is above the ADC's {}", at(digits.charge4), most_charge4))};
}

SortedDigits sort_digits(Queue& queue, const Conditions& conditions, const DigitTable<OnDevice>& digits,
                         std::uint32_t tile_bins, std::uint32_t stride) {
  const std::size_t count = digits.size();
  SortedDigits sorted{queue.allocate<std::uint64_t>(count),
                      queue.allocate<std::uint16_t>(count),
                      queue.allocate<std::uint32_t>(count),
                      {},
                      {}};
  const auto starts_tile = queue.allocate<std::uint32_t>(count);
  const auto notes = queue.upload(std::vector<std::uint32_t>(3, no_bad_row));
  const auto note = [&](std::size_t which) { return notes.view().slice(which, 1); };
  queue.launch(count, KeyDigits{conditions.view(), digits, sorted.keys, sorted.charge, note(0)});
  queue.launch(count, MarkTiles{sorted.keys, tile_bins, stride, sorted.row_cell, starts_tile, note(1)});
  const std::vector<std::uint32_t> first = queue.download(notes);
  if (first[0] != no_bad_row) throw bad_digit(queue, conditions.detector(), digits, first[0]);

  queue.converging([&] {
    if (first[1] == no_bad_row) return;
    const Chamber& chamber = conditions.view().chamber;
    const DigitKey end = DigitKey::of(chamber.all_sectors * chamber.rows, 0, 0);
    sorted.source = compute::iota(queue, count);
    compute::sort_by_key(queue, sorted.keys, sorted.source, static_cast<int>(std::bit_width(end.bits)));
    const auto unsorted = std::exchange(sorted.charge, queue.allocate<std::uint16_t>(count));
    queue.launch(count, PermuteCharges{sorted.source, unsorted, sorted.charge});
    queue.launch(count, MarkTiles{sorted.keys, tile_bins, stride, sorted.row_cell, starts_tile, note(2)});
    if (const std::uint32_t twin = download_one(queue, notes.view(), 2); twin != no_bad_row) {
      throw RowError(download_one(queue, sorted.source.view(), twin),
                     "an earlier digit has the same sector, row, pad and time");
    }
  });
  sorted.tile_starts = compute::compact(queue, starts_tile);
  return sorted;
}

// Rows are independent, so digits that come row by row can be cut into batches. Returns their limits.
std::vector<std::size_t> cut_between_rows(const DigitTable<Viewed>& digits, std::size_t batch_size) {
  const auto place = [&](std::size_t i) { return digits.sector[i] << 8 | digits.row[i]; };
  int disorder = 0;
  for (std::size_t i = 1; i < digits.size(); ++i) disorder |= static_cast<int>(place(i) < place(i - 1));
  std::vector<std::size_t> limits{0};
  for (std::size_t i = batch_size; disorder == 0 && i < digits.size(); i += batch_size) {
    while (i < digits.size() && place(i) == place(i - 1)) ++i;
    if (i < digits.size()) limits.push_back(i);
  }
  limits.push_back(digits.size());
  return limits;
}

struct FoundBatch {
  std::uint32_t first_digit = 0;
  DeviceClusters found;
  std::optional<RowError> error;
  StageTimes stages;
};

// A task for each column: most of the time goes to the first touch of its pages.
FoundClusters download_joined(const Device& device, const std::vector<FoundBatch>& batches) {
  std::vector<std::size_t> starts{0};
  for (const FoundBatch& batch : batches) starts.push_back(starts.back() + batch.found.peak_digit.size());
  FoundClusters result;
  std::size_t columns = 1;
  result.clusters.visit([&](auto&) { ++columns; });
  device.for_each(columns, [&](Queue& queue, std::size_t task) {
    for (std::size_t b = 0; b < batches.size(); ++b) {
      const auto fetch = [&](auto from, auto& to) {
        to.resize(starts.back());
        const std::span part = std::span(to).subspan(starts[b], from.size());
        queue.download(from, part);
        return part;
      };
      std::size_t column = 0;
      Clusters::zip(
          [&](const char*, auto from, auto& to) {
            if (++column == task) fetch(from, to);
          },
          *batches[b].found.clusters, result.clusters);
      if (task > 0) continue;
      for (std::uint32_t& digit : fetch(batches[b].found.peak_digit.view(), result.peak_digit))
        digit += batches[b].first_digit;
    }
  });
  return result;
}

}  // namespace

DeviceClusters ClusterFinder::operator()(Queue& queue, const Conditions& conditions,
                                         const DigitTable<OnDevice>& digits, StageTimes& stages) const {
  compute::StageClock clock(queue, stages);
  const Chamber& chamber = conditions.view().chamber;
  const int pads = std::ranges::max(conditions.detector().rows, {}, &PadRow::pads).pads;
  // A GPU's tile fits in shared memory; a CPU's has less margin for its size. The clusters are the same.
  const int tile_bins = queue.device().tuned<int>({.cpu = noise_window / 8, .gpu = noise_window / 20});
  const SortedDigits sorted =
      sort_digits(queue, conditions, digits, tile_bins, FindClusters::stride_for(pads));
  const Tiles tiles{sorted.keys, sorted.tile_starts, tile_bins};
  const std::size_t tile_count = sorted.tile_starts.size();
  if (config_.find_noisy_pads) {
    queue.launch({.count = tile_count, .scratch_bytes = compute::round_up(4 * pads, 8), .grain = 64},
                 MuteNoisyPads{chamber, tiles, sorted.charge});
  }
  clock.lap("digits");

  const auto records = queue.allocate<ClusterRecord>(digits.size());
  const auto counts = queue.zeros<std::uint32_t>(tile_count + 1);
  const int tiles_per_group = queue.device().tuned<int>({.cpu = 256, .gpu = 4});
  const FindClusters find{pads,          tiles_per_group, chamber, tiles, sorted.row_cell,
                          sorted.charge, records,         counts};
  queue.launch({.count = compute::divide_up(tile_count, tiles_per_group),
                .scratch_bytes = find.scratch_bytes(),
                .group_size = 64},
               find);
  clock.lap("clusters");

  compute::exclusive_scan(queue, counts, counts);
  const std::size_t found = download_one(queue, counts.view(), tile_count);
  DeviceClusters result{{queue, found}, queue.allocate<std::uint32_t>(found)};
  queue.launch({.count = tile_count,
                .scratch_bytes = compute::round_up(4 * find.most_peaks(), 8),
                .grain = 64,
                .group_size = 32},
               PlaceClusters{chamber.rows, tiles, records, counts, sorted.source, *result.clusters,
                             result.peak_digit});
  clock.finish("order");
  return result;
}

FoundClusters ClusterFinder::operator()(Queue& queue, const Conditions& conditions,
                                        const DigitTable<Viewed>& digits) const {
  check_columns(digits, most_digits);
  FoundClusters result;
  compute::StageClock clock(queue, result.stages);
  const auto input = upload(queue, digits);
  clock.lap("transfers");
  const DeviceClusters found = (*this)(queue, conditions, *input, result.stages);
  clock.skip();
  queue.side_by_side([&] {
    result.clusters = download(queue, *found.clusters);
    result.peak_digit = queue.download(found.peak_digit);
  });
  clock.finish("transfers");
  return result;
}

FoundClusters ClusterFinder::operator()(const Conditions& conditions,
                                        const DigitTable<Viewed>& digits) const {
  const Stopwatch watch;
  check_columns(digits, most_digits);
  // A CPU's batch stays in its cache; a GPU's fills the device.
  const std::size_t batch_size = device_.info().tuned<std::size_t>({.cpu = 1 << 14, .gpu = 1 << 24});
  const std::vector<std::size_t> limits = cut_between_rows(digits, batch_size);
  std::vector<FoundBatch> batches(limits.size() - 1);
  const auto run = [&](Queue& queue, std::size_t b) {
    FoundBatch& batch = batches[b];
    const Stopwatch batch_watch;
    batch.first_digit = static_cast<std::uint32_t>(limits[b]);
    try {
      const auto input = upload(queue, slice(digits, limits[b], limits[b + 1]));
      batch.found = (*this)(queue, conditions, *input, batch.stages);
    } catch (const RowError& error) {
      batch.error.emplace(limits[b] + error.row(), error.cause());
    }
    batch.stages.add("transfers", batch_watch.seconds() - batch.stages.total());
  };
  if (batches.size() > 1 || digits.size() <= 2 * batch_size) {
    device_.for_each(batches.size(), run);
  } else {
    Queue queue = device_.queue();
    run(queue, 0);
  }

  StageTimes stages;
  for (const FoundBatch& batch : batches) {
    if (batch.error) throw RowError(*batch.error);
    stages.add(batch.stages);
  }
  const double finding_seconds = watch.seconds();
  FoundClusters result = download_joined(device_, batches);
  result.stages = stages.scaled_to(finding_seconds);
  result.stages.add("transfers", watch.seconds() - finding_seconds);
  return result;
}

}  // namespace femto::tpc

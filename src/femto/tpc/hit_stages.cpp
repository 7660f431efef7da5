// The stages that turn the input into a grid of hits.

#include <bit>
#include <limits>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/tpc/faults.hpp"
#include "femto/tpc/kernels/hits.hpp"
#include "femto/tpc/stages.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

template <class Kernel, class Explain>
MeasuredHits run_conversion(Queue& queue, std::size_t count, Kernel kernel, Explain explain) {
  using Limits = std::numeric_limits<std::int32_t>;
  MeasuredHits measured{queue.allocate<Hit>(count)};
  const auto w_range = queue.upload(std::vector{Limits::max(), Limits::min()});
  const auto first_bad = queue.upload(std::vector{no_bad_row});
  kernel.out = {measured.hits, w_range, first_bad};
  queue.launch(count, kernel);
  if (const std::uint32_t row = queue.download(first_bad)[0]; row != no_bad_row)
    throw RowError(row, explain(row));
  if (count > 0) {
    const std::vector<std::int32_t> range = queue.download(w_range);
    measured.least_w = static_cast<float>(range[0] - 1);
    measured.most_w = static_cast<float>(range[1] + 1);
  }
  return measured;
}

// Lanes gather signed integers only.
Span<const std::int32_t> as_signed(const Buffer<std::uint32_t>& values) {
  return {reinterpret_cast<const std::int32_t*>(values.view().address()), values.size()};
}

}  // namespace

MeasuredHits make_hits(Queue& queue, const Conditions& conditions, const ClusterTable<OnDevice>& clusters) {
  const Detector& detector = conditions.detector();
  // A trigger's window also holds noise and later collisions, which seem to lie beyond the electrode. Where
  // the geometry has the frame of continuous readout in place of a window, two drift times stand in for one.
  constexpr double longest_window = 100;  // drift times
  const bool has_window =
      detector.readout.time_bins * detector.cm_per_bin() < longest_window * detector.drift_length;
  const double latest_bin =
      detector.readout.continuous || has_window
          ? detector.readout.time_bins
          : detector.readout.delay_bins +
                (2 * detector.drift_length + PointsToHits::slack) / detector.cm_per_bin();
  MeasuredHits measured = run_conversion(
      queue, clusters.size(), ClustersToHits{conditions.view(), clusters, static_cast<float>(latest_bin), {}},
      [&](std::size_t i) {
        const auto at = [&](auto column) { return download_one(queue, column, i); };
        return geometry_fault(detector, at(clusters.sector), at(clusters.row), at(clusters.pad64) / 64.0,
                              at(clusters.time64) / 64.0)
            .value_or(
                fmt::format("time bin {} is over two drift times after the trigger; count the time from "
                            "the trigger, or use continuous readout",
                            at(clusters.time64) / 64));
      });
  measured.are_clusters = true;
  return measured;
}

MeasuredHits make_hits(Queue& queue, const Conditions& conditions, const PointTable<OnDevice>& points) {
  const Detector& detector = conditions.detector();
  if (detector.readout.continuous && detector.sides > 1 && points.sector.empty() && points.size() > 0)
    throw InputError("in continuous readout z does not show a point's side, so a column 'sector' is needed");
  const PointsToHits kernel{conditions.view(), points, detector.readout.continuous, {}};
  return run_conversion(queue, points.size(), kernel, [&](std::size_t i) {
    const auto at = [&](auto column) { return column.empty() ? 0 : download_one(queue, column, i); };
    if (const float qtot = at(points.qtot); !(qtot >= 0 && qtot <= 1e9F))
      return fmt::format("qtot {} is not between 0 and 1e9", qtot);
    const char* const place =
        points.sector.empty() && points.row.empty() ? "the gas" : "its sector, pad row or the gas";
    return geometry_fault(detector, at(points.sector), at(points.row), 0, 0)
        .value_or(fmt::format("the point ({}, {}, {}) is more than {} cm outside {}", at(points.x),
                              at(points.y), at(points.z), PointsToHits::slack, place));
  });
}

SortedHits sort_hits(Queue& queue, const Conditions& conditions, const MeasuredHits& measured) {
  const Chamber& chamber = conditions.view().chamber;
  const std::size_t count = measured.hits.size();
  Span<const Hit> hits = measured.hits;
  Buffer<Hit> corrected;
  if (!conditions.view().distortion.shift.empty()) {
    corrected = queue.allocate<Hit>(count);
    queue.launch(count,
                 UndistortHits{conditions.view(), conditions.detector().readout.continuous, hits, corrected});
    hits = corrected;
  }

  const auto bins = static_cast<std::int32_t>((measured.most_w - measured.least_w) / GridShape::bin_cm) + 1;
  const GridShape shape{measured.least_w, bins, chamber.rows, chamber.tan_half_sector};
  const std::size_t cells = shape.lines(count, chamber.all_sectors) * chamber.rows * GridShape::columns;
  SortedHits sorted{queue.allocate<std::uint32_t>(count),
                    queue.zeros<std::uint32_t>(std::size_t{1} * chamber.all_sectors * bins),
                    queue.allocate<std::uint32_t>(std::size_t{1} * chamber.all_sectors * bins),
                    queue.zeros<std::uint32_t>(cells + 1),
                    queue.allocate<Measurement>(count),
                    queue.allocate<HitDetail>(count),
                    {}};
  queue.launch(count, CountInBins{shape, hits, sorted.bin_hits});
  compute::exclusive_scan(queue, sorted.bin_hits, sorted.first_cell);
  queue.launch(sorted.first_cell.size(), JoinBins{shape, sorted.first_cell});
  const auto keys = queue.allocate<std::uint32_t>(count);
  queue.launch(count, KeyByCell{shape, chamber.row_x, sorted.first_cell, hits, keys, sorted.source,
                                sorted.cell_start});
  compute::exclusive_scan(queue, sorted.cell_start, sorted.cell_start);
  compute::sort_by_key(queue, keys, sorted.source, static_cast<int>(std::bit_width(cells)));
  queue.launch(count, ArrangeHits{hits, sorted.source, sorted.measurements, sorted.details});
  sorted.grid = {
      shape,          as_signed(sorted.first_cell), as_signed(sorted.cell_start), sorted.measurements,
      sorted.details, as_signed(sorted.bin_hits),   measured.are_clusters};
  return sorted;
}

}  // namespace femto::tpc

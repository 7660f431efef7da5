#include "femto/tpc/tracker.hpp"

#include <algorithm>

#include "femto/tpc/kernels/tracks.hpp"
#include "femto/tpc/row_crossings.hpp"
#include "femto/tpc/stages.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

DeviceTracks track_hits(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                        MeasuredHits measured, StageClock& clock) {
  const SortedHits sorted = sort_hits(queue, conditions, measured);
  const bool corrects_again =
      conditions.detector().readout.continuous && !conditions.view().distortion.shift.empty();
  if (!corrects_again) measured = {};
  clock.lap("grid");

  const Pieces pieces = find_pieces(queue, conditions, config, sorted.grid, clock);
  const Table<Fits> piece_fits = fit_legs(queue, conditions, sorted.grid, pieces.hits, *pieces.legs);
  clock.lap("piece fit");
  const MergedPieces merged = merge_pieces(queue, conditions, config, sorted.grid, pieces, *piece_fits);
  clock.lap("merging");

  const auto time_offset = queue.allocate<float>(merged.chains.rows());
  queue.launch(time_offset.size(),
               TimeChains{conditions.view().chamber, conditions.detector().readout.continuous,
                          piece_fits->inner, *merged.chains, time_offset});
  if (corrects_again) {
    queue.launch({.count = merged.chains.rows(), .grain = 32},
                 UndistortChains{conditions.view(), measured.hits, sorted.source, time_offset, *merged.chains,
                                 merged.hits->hit, sorted.grid});
  }
  const Table<Fits> fits =
      fit_legs(queue, conditions, sorted.grid, merged.hits->hit, merged.chains->fitted, time_offset);
  clock.lap("final fit");
  DeviceTracks tracks = write_tracks(queue, conditions, config, sorted, merged, *fits);
  clock.lap("output");
  return tracks;
}

template <class MakeHits>
FoundTracks track_from_host(Queue& queue, const Conditions& conditions, const TrackerConfig& config,
                            MakeHits upload_and_convert) {
  FoundTracks found;
  StageClock clock(queue, found.stages);
  MeasuredHits measured = upload_and_convert();
  clock.lap("input");
  const DeviceTracks tracks = track_hits(queue, conditions, config, std::move(measured), clock);
  found.tracks = download(queue, *tracks.tracks);
  found.clusters = download(queue, *tracks.clusters);
  found.labels = queue.download(tracks.labels);
  clock.finish("output");
  return found;
}

}  // namespace

void TrackerConfig::check() const {
  if (min_clusters && (*min_clusters < 6 || *min_clusters > 1000))
    throw InputError("a track's least clusters must be from 6 to 1000");
  if (min_stiff_clusters && (*min_stiff_clusters < 6 || *min_stiff_clusters > 1000))
    throw InputError("a stiff track's least clusters must be from 6 to 1000");
}

int TrackerConfig::least_clusters(int rows) const {
  return min_clusters.value_or(std::min(10, 3 * rows / 5));
}

int TrackerConfig::least_stiff_clusters(int rows) const {
  return std::max(least_clusters(rows), min_stiff_clusters.value_or(std::min(18, 3 * rows / 5)));
}

Tracker::Tracker(Device device, const TrackerConfig& config)
    : Configured(std::move(device), config), queue_(device_) {
  config_.check();
}

FoundTracks Tracker::operator()(const Conditions& conditions, const ClusterTable<Viewed>& clusters) const {
  return queue_.use([&](Queue& queue) { return (*this)(queue, conditions, clusters); });
}

FoundTracks Tracker::operator()(const Conditions& conditions, const PointTable<Viewed>& points) const {
  return queue_.use([&](Queue& queue) { return (*this)(queue, conditions, points); });
}

FoundTracks Tracker::operator()(Queue& queue, const Conditions& conditions,
                                const ClusterTable<Viewed>& clusters) const {
  check_columns(clusters, most_clusters);
  return track_from_host(queue, conditions, config_,
                         [&] { return make_hits(queue, conditions, *upload(queue, clusters)); });
}

FoundTracks Tracker::operator()(Queue& queue, const Conditions& conditions,
                                const PointTable<Viewed>& points) const {
  check_columns(points, most_clusters, 3);
  RowCrossings crossings;
  FoundTracks found = track_from_host(queue, conditions, config_, [&] {
    const auto table = upload(queue, points);
    PointTable<OnDevice> given = *table;
    points.zip([](const char*, const auto& from, auto& to) { to = to.slice(0, from.size()); }, points, given);
    MeasuredHits measured = make_hits(queue, conditions, given);
    crossings = find_row_crossings(conditions.detector(), queue.download(measured.hits));
    if (!crossings.hits.empty()) measured.hits = queue.upload(crossings.hits);
    return measured;
  });
  if (crossings.hits.empty()) return found;
  for (std::uint32_t& hit : found.clusters.cluster) hit = crossings.first_point[hit];
  const std::vector<std::int32_t> of_hit = std::exchange(found.labels, {});
  for (const std::uint32_t hit : crossings.hit_of_point) found.labels.push_back(of_hit[hit]);
  return found;
}

DeviceTracks Tracker::operator()(Queue& queue, const Conditions& conditions,
                                 const ClusterTable<OnDevice>& clusters, StageTimes& stages) const {
  check_columns(clusters, most_clusters);
  StageClock clock(queue, stages);
  MeasuredHits measured = make_hits(queue, conditions, clusters);
  clock.lap("input");
  DeviceTracks tracks = track_hits(queue, conditions, config_, std::move(measured), clock);
  clock.finish();
  return tracks;
}

}  // namespace femto::tpc

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/tpc/compression/frame_columns.hpp"
#include "femto/tpc/compression/record_sort.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

constexpr float softest_kept = 20;  // q/pT in 1/GeV, at 5 kG

struct KeptTracks {
  std::vector<std::uint32_t> starts = {0}, clusters;
  std::vector<std::uint32_t> fates;  // of all the given clusters, if any may be rejected
};

KeptTracks keep_tracks(const TrackList& tracks, const FrameFormat& format, std::size_t cluster_count) {
  const bool rejects = format.rejection != Rejection::none;
  if (std::accumulate(tracks.lengths.begin(), tracks.lengths.end(), std::size_t{0}) !=
          tracks.clusters.size() ||
      std::ranges::any_of(tracks.clusters, [&](std::uint32_t cluster) { return cluster >= cluster_count; }))
    throw InputError("the tracks' lengths or clusters do not fit the frame");
  if (rejects &&
      (tracks.legs.size() != tracks.clusters.size() || tracks.q_over_pt.size() != tracks.lengths.size()))
    throw InputError("rejection needs the tracks' legs and momenta");
  KeptTracks kept;
  kept.clusters.reserve(tracks.clusters.size());
  for (std::size_t track = 0, member = 0; track < tracks.lengths.size(); ++track) {
    const bool is_soft = rejects && std::abs(tracks.q_over_pt[track] * format.bz_kg / 5) > softest_kept;
    for (const std::size_t end = member + tracks.lengths[track]; member < end; ++member) {
      const bool stays = !rejects || (!is_soft && tracks.legs[member] == 0);
      if (stays) kept.clusters.push_back(tracks.clusters[member]);
      if (rejects) kept.fates.push_back(stays ? Fate::kept : Fate::rejected);
    }
    if (kept.clusters.size() > kept.starts.back())
      kept.starts.push_back(static_cast<std::uint32_t>(kept.clusters.size()));
  }
  return kept;
}

/// Returns the bits that the times take.
std::uint32_t make_records(FrameRun& run, const ClusterTable<OnDevice>& clusters, Span<Record> records) {
  const auto on_device = run.queue.zeros<InputSummary>(1);
  run.queue.launch({.count = compute::divide_up(records.size(), CheckClusters::chunk), .grain = 256},
                   CheckClusters{clusters, run.lines, on_device});
  run.queue.launch(records.size(), MakeRecords{clusters, static_cast<std::int32_t>(run.format.rows.size()),
                                               run.format.truncated, records});
  const InputSummary summary = run.queue.download(on_device)[0];
  if (summary.last_bad_row == 0) return std::bit_width(summary.most_time);
  const std::size_t bad = records.size() - summary.last_bad_row;
  const auto of = [&](auto column) -> std::uint32_t { return download_one(run.queue, column, bad); };
  throw RowError(
      bad, fmt::format("the cluster at sector {}, row {}, pad {} and time bin {} is outside the geometry",
                       of(clusters.sector), of(clusters.row), of(clusters.pad64) / 64.0,
                       of(clusters.time64) / 64.0));
}

compute::Buffer<std::uint32_t> find_unattached(FrameRun& run, Span<const Record> records,
                                               std::uint32_t time_bits, const TrackList& tracks,
                                               const KeptTracks& kept, Span<const std::uint32_t> attached) {
  compute::Queue& queue = run.queue;
  const auto fates = queue.zeros<std::uint32_t>(records.size()), clashes = queue.zeros<std::uint32_t>(1);
  if (!kept.fates.empty()) {
    const auto order = compute::iota(queue, records.size());
    const auto keys = queue.allocate<std::uint64_t>(records.size());
    queue.launch(records.size(), KeyRecords{records, time_bits, keys});
    compute::sort_by_key(queue, keys.view(), order,
                         static_cast<int>(time_bits + std::bit_width(run.lines.count())));
    queue.launch(kept.fates.size(), MarkAdjacent{records, queue.upload(tracks.clusters),
                                                 queue.upload(kept.fates), keys, order, time_bits, fates});
  }
  queue.launch(attached.size(), MarkOnTrack{attached, fates, clashes});
  if (queue.download(clashes)[0] > 0) throw InputError("a cluster is on two tracks, or twice on one");
  queue.launch(records.size(), FlagUnattached{run.format.rejection != Rejection::b, fates});
  return compute::compact(queue, fates);
}

}  // namespace

std::string FrameCodec::encode(const ClusterTable<Viewed>& clusters, const TrackList& tracks) {
  check_columns(clusters, most_clusters);
  compute::StageClock clock(queue(), state_->stages);
  const auto on_device = upload(queue(), clusters);
  clock.lap("transfer");
  std::string bytes = encode(*on_device, tracks);
  clock.finish();
  return bytes;
}

std::string FrameCodec::encode(const ClusterTable<OnDevice>& clusters, const TrackList& tracks) {
  return encode(queue(), clusters, tracks, state_->stages);
}

std::string FrameCodec::encode(compute::Queue& queue, const ClusterTable<OnDevice>& clusters,
                               const TrackList& tracks, StageTimes& stages) const {
  check_columns(clusters, most_clusters);
  FrameRun run(*state_, queue, stages);
  const KeptTracks kept = keep_tracks(tracks, run.format, clusters.size());
  const auto records = queue.allocate<Record>(clusters.size());
  FrameContents contents{.input_clusters = clusters.size(),
                         .attached = kept.clusters.size(),
                         .tracks = kept.starts.size() - 1,
                         .time_bits = make_records(run, clusters, records)};
  const auto attached = queue.upload(kept.clusters);
  const auto unattached = find_unattached(run, records, contents.time_bits, tracks, kept, attached);
  contents.unattached = unattached.size();
  const auto ordered = queue.allocate<Record>(contents.clusters());
  queue.launch(attached.size(), OrderRecords{records, attached, ordered});
  std::vector<std::uint32_t> starts = sort_records(queue, ListedRecords{records, unattached}, run.lines,
                                                   ordered.view().slice(attached.size(), unattached.size()));
  for (std::uint32_t& start : starts) start += static_cast<std::uint32_t>(attached.size());
  run.clock.lap("sorting");

  std::vector<entropy::Column> listed;
  FrameColumns columns(
      run, contents,
      [&](entropy::Destination column, const entropy::Contexts& contexts, const entropy::Config& config) {
        std::visit([&](auto values) { listed.push_back({values, contexts, config}); }, column);
      });
  const auto checksum = queue.zeros<std::uint64_t>(1);
  queue.launch({.count = compute::divide_up(ordered.size(), records_per_group),
                .scratch_bytes = SpreadRecords::scratch_bytes},
               SpreadRecords{ordered, run.format.truncated, *columns.symbols, *columns.known, checksum});
  const auto track_start = queue.upload(kept.starts), line_start = queue.upload(starts),
             fields = queue.allocate<std::uint32_t>(contents.tracks * TrackField::count);
  const FrameLayout frame{run.lines, run.gains, track_start, line_start, fields, contents.time_bits};
  run.launch_both(frame, EncodeTracks{frame, ordered, run.format.truncated, *columns.symbols},
                  EncodeLines{frame, ordered, *columns.symbols});
  std::adjacent_difference(starts.begin(), starts.end(), starts.begin());
  const auto line_counts = queue.upload(std::span(starts).subspan(1));
  columns.code_layout(fields, line_counts);
  columns.code_up_to_positions(frame, true);
  columns.code_rest(true);
  run.clock.lap("track model");

  const std::vector<std::string> encoded = entropy::encode(queue, listed);
  contents.checksum = queue.download(checksum)[0];
  for (const std::string& column : encoded) contents.column_bytes.emplace_back("", column.size());
  entropy::BitWriter out;
  write_contents(out, contents);
  for (const std::string& column : encoded) out.append(column);
  run.clock.finish("entropy coding");
  return out.take();
}

}  // namespace femto::tpc

#include <algorithm>

#include <fmt/format.h>

#include "femto/tpc/compression/frame_columns.hpp"
#include "femto/tpc/compression/record_sort.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

using entropy::Damaged;

constexpr std::size_t bytes_to_decode_a_cluster = 80;
// Each block of each column stores its states, which bounds what few bytes can claim.
constexpr std::size_t most_clusters_per_byte = 1 << 14;

std::vector<std::uint32_t> track_starts(const std::vector<std::uint32_t>& fields,
                                        const FrameContents& contents, std::uint32_t lines) {
  const std::array<std::uint64_t, TrackField::count> limits = {contents.attached, lines, 8, 8, 12, 15, 3};
  std::vector<std::uint32_t> starts = {0};
  for (std::size_t first = 0; first < fields.size() && starts.back() < contents.attached;
       first += TrackField::count) {
    if (!std::ranges::equal(std::span(fields).subspan(first, limits.size()), limits, std::less{}))
      throw Damaged("a track's field is outside its range");
    starts.push_back(starts.back() + fields[first + TrackField::length] + 1);
  }
  if (starts.size() != contents.tracks + 1 || starts.back() != contents.attached)
    throw Damaged("the tracks' lengths do not add up");
  return starts;
}

std::vector<std::uint32_t> line_starts(const std::vector<std::uint32_t>& counts,
                                       const FrameContents& contents) {
  std::uint64_t total = contents.attached;
  std::vector starts = {static_cast<std::uint32_t>(total)};
  for (const std::uint32_t count : counts) starts.push_back(static_cast<std::uint32_t>(total += count));
  if (total != contents.clusters()) throw Damaged("the rows' counts do not add up");
  return starts;
}

compute::Table<ClusterTable<OnDevice>> decode_frame(FrameRun& run, std::string_view bytes) {
  compute::Queue& queue = run.queue;
  entropy::BitReader in(bytes);
  const FrameContents contents = read_contents(in);
  const std::size_t count = contents.clusters();
  if (count > most_clusters_per_byte * bytes.size()) throw Damaged("it is too short for its clusters");
  if (count * bytes_to_decode_a_cluster > queue.device().memory_bytes)
    throw OutOfMemory(
        fmt::format("decoding {} clusters needs {} MB", count, count * bytes_to_decode_a_cluster >> 20));

  auto next_column = contents.column_bytes.begin();
  FrameColumns columns(
      run, contents,
      [&](entropy::Destination column, const entropy::Contexts& contexts, const entropy::Config& /*config*/) {
        entropy::BitReader own(in.take(next_column++->second));
        run.clock.lap("track model");
        entropy::decode(queue, own, column, contexts);
        run.clock.lap("entropy coding");
      });
  const auto fields = queue.allocate<std::uint32_t>(contents.tracks * TrackField::count),
             counts = queue.allocate<std::uint32_t>(run.lines.count());
  columns.code_layout(fields, counts);
  const auto track_start = queue.upload(track_starts(queue.download(fields), contents, run.lines.count()));
  const auto line_start = queue.upload(line_starts(queue.download(counts), contents));
  const FrameLayout frame{run.lines, run.gains, track_start, line_start, fields, contents.time_bits};
  columns.code_up_to_positions(frame, false);
  run.launch_both(frame, DecodeTracks{frame, *columns.symbols, *columns.known},
                  DecodeLines{frame, *columns.symbols, *columns.known});
  columns.code_rest(false);

  const auto records = queue.allocate<Record>(count);
  sort_records(queue, DecodedRecords{*columns.symbols, *columns.known, run.format.truncated}, run.lines,
               records);
  columns.symbols = {}, columns.known = {};
  compute::Table<ClusterTable<OnDevice>> clusters(queue, count);
  const auto checksum = queue.zeros<std::uint64_t>(1);
  queue.launch(
      {.count = compute::divide_up(count, records_per_group), .scratch_bytes = WriteClusters::scratch_bytes},
      WriteClusters{records, static_cast<std::int32_t>(run.format.rows.size()), *clusters, checksum});
  if (queue.download(checksum)[0] != contents.checksum)
    throw Damaged("the decoded clusters do not have their checksum");
  run.clock.lap("sorting");
  return clusters;
}

}  // namespace

compute::Table<ClusterTable<OnDevice>> FrameCodec::decode_on_device(std::string_view bytes) {
  FrameRun run(*state_, queue(), state_->stages);
  auto clusters = decode_frame(run, bytes);
  run.clock.finish();
  return clusters;
}

Clusters FrameCodec::decode(std::string_view bytes) { return decode(queue(), bytes, state_->stages); }

Clusters FrameCodec::decode(compute::Queue& queue, std::string_view bytes, StageTimes& stages) const {
  FrameRun run(*state_, queue, stages);
  Clusters clusters = download(queue, *decode_frame(run, bytes));
  run.clock.finish("transfer");
  return clusters;
}

}  // namespace femto::tpc

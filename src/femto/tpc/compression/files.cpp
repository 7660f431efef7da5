#include "femto/tpc/compression/files.hpp"

#include <fmt/format.h>

#include "femto/entropy/bits.hpp"
#include "femto/tpc/compression/frame_table.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/frame_loop.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

struct EncodedFrame {
  std::string bytes;
  StageTimes stages;
};

class OnlineChain {
 public:
  OnlineChain(const Device& device, const CompressionJob& job, const FrameFormat& format)
      : conditions_(device, job.detector, job.calibration),
        finder_(device),
        tracker_(device),
        codec_(device, format),
        use_tracks_(job.use_tracks) {}

  const Device& device() const { return tracker_.device(); }

  EncodedFrame operator()(const DigitTable<Viewed>& digits, compute::Queue& queue) const {
    check_columns(digits, most_digits);
    StageTimes stages;
    const DeviceClusters found = finder_(queue, conditions_, *upload(queue, digits), stages);
    return track_and_encode(queue, *found.clusters, std::move(stages));
  }
  EncodedFrame operator()(const ClusterTable<Viewed>& clusters, compute::Queue& queue) const {
    check_columns(clusters, most_clusters);
    return track_and_encode(queue, *upload(queue, clusters), {});
  }
  template <class Table>
  EncodedFrame operator()(const Table& table) {
    return (*this)(table, codec_.queue());
  }

 private:
  EncodedFrame track_and_encode(compute::Queue& queue, const ClusterTable<OnDevice>& clusters,
                                StageTimes stages) const {
    std::vector<std::uint32_t> lengths, members;
    std::vector<std::uint16_t> legs;
    std::vector<float> q_over_pt;
    if (use_tracks_) {
      StageTimes steps;
      const DeviceTracks found = tracker_(queue, conditions_, clusters, steps);
      stages.add("tracking", steps.total());
      queue.side_by_side([&] {
        lengths = queue.download(found.tracks->n_clusters), members = queue.download(found.clusters->cluster);
        legs = queue.download(found.clusters->leg), q_over_pt = queue.download(found.tracks->q_over_pt);
      });
    }
    std::string bytes = codec_.encode(queue, clusters, {lengths, members, legs, q_over_pt}, stages);
    return {std::move(bytes), std::move(stages)};
  }

  Conditions conditions_;
  ClusterFinder finder_;
  Tracker tracker_;
  FrameCodec codec_;
  bool use_tracks_;
};

/// `table_of(event)` gives an event's digits or clusters.
void compress_frames(io::TableReader& reader, OnlineChain& chain, FrameWriter* output,
                     CompressionReport& report, auto table_of) {
  report.file.stages = for_each_frame(reader, chain.device(), table_of, std::ref(chain),
                                      [&](const io::TableEvent& event, const EncodedFrame& frame) {
                                        report.add(FrameContents::of(frame.bytes));
                                        if (output != nullptr)
                                          report.bytes +=
                                              output->write({event.run, event.number}, frame.bytes);
                                      });
}

/// A frame on its way from the file, with what was found to be wrong with it.
struct StoredFrame {
  const FrameReader::Frame* place;
  std::string bytes{}, damage{};
};

struct DecodedFrame {
  Clusters clusters;
  StageTimes stages;
};

}  // namespace

void CompressionReport::add(const FrameContents& frame) {
  ++file.events;
  file.clusters += frame.clusters(), file.attached_clusters += frame.attached, file.tracks += frame.tracks;
  input_clusters += frame.input_clusters;
  column_bytes.resize(frame.column_bytes.size());
  for (std::size_t i = 0; const auto& [name, size] : frame.column_bytes)
    column_bytes[i].first = name, column_bytes[i++].second += size;
}

CompressionReport compress_file(const Device& device, const CompressionJob& job, FrameWriter* output,
                                Progress& progress) {
  if (job.rejection != Rejection::none && !job.use_tracks) throw InputError("rejection needs tracks");
  io::TableReader reader(with_frames_decoded(job.input, device, job.detector), progress);
  const bool is_packed = contents_of(reader) == Contents::clusters;
  if (!is_packed && contents_of(reader) != Contents::digits)
    reader.fail_at_header(
        "the table needs packed clusters (time64, pad64, ...) or digits (pad, time, charge4)");
  if (is_packed && job.insists_on_pads)
    reader.fail_at_header("the pads' calibration is for digits, and these are clusters");
  const FileHeader header{FrameFormat(job.detector, job.truncate, job.rejection), reader.has("run"),
                          reader.has("event")};
  OnlineChain chain(device, job, header.format);
  CompressionReport report;
  if (output != nullptr) report.bytes += output->write_header(header);
  if (is_packed) {
    Clusters clusters;
    bind_all(reader, clusters);
    compress_frames(reader, chain, output, report, [&](const io::TableEvent& event) {
      return slice(view(clusters), event.begin, event.end);
    });
  } else {
    DigitColumns digits(reader);
    compress_frames(reader, chain, output, report,
                    [&](const io::TableEvent& event) { return digits.of(event); });
  }
  if (output != nullptr) report.bytes += output->commit();
  return report;
}

CompressionReport decompress_file(const Device& device, const DecompressionJob& job,
                                  io::TableWriter* clusters, Progress& progress) {
  FrameReader reader(job.input, job.recover);
  for (const std::string& damage : reader.damage()) progress.warn(job.input.string() + ": " + damage);
  FrameCodec codec(device, reader.header().format);
  CompressionReport report{.bytes = reader.bytes()};
  io::EventWriter writer(clusters, {reader.header().has_runs, reader.header().has_events});
  writer.add({}, columns_of(Clusters()));
  std::vector<StoredFrame> batch;
  std::vector<std::size_t> rows;
  const auto unless_damaged = [&](StoredFrame& frame, auto step) {
    try {
      if (frame.damage.empty()) step();
    } catch (const entropy::Damaged& error) {
      frame.damage = frame.place->damage(job.input, error);
    }
  };
  const auto decode = [&](std::size_t i, auto&... own) {
    DecodedFrame decoded;
    compute::Queue& queue = std::get<0>(std::tie(own..., codec.queue()));
    unless_damaged(batch[i], [&] { decoded.clusters = codec.decode(queue, batch[i].bytes, decoded.stages); });
    return decoded;
  };
  const auto write = [&](std::size_t i, const DecodedFrame& decoded) {
    const auto& [place, bytes, damage] = batch[i];
    if (!damage.empty() && !job.recover) throw InputError(damage + "; --recover saves the intact frames");
    if (!damage.empty()) return progress.warn(damage);
    writer.add({.number = place->name.event, .run = place->name.run}, columns_of(decoded.clusters));
    report.add(FrameContents::of(bytes));
  };
  std::size_t batch_rows = 0;
  const auto finish_batch = [&] {
    report.file.stages.add(work_on_frames(device, rows, decode, write));
    batch.clear(), rows.clear(), batch_rows = 0;
  };
  for (const FrameReader::Frame& frame : reader.frames()) {
    if (job.event && frame.name.event != job.event) continue;
    progress.update("decoding", static_cast<double>(frame.offset) / static_cast<double>(reader.bytes()));
    StoredFrame& stored = batch.emplace_back(StoredFrame{&frame});
    std::size_t& count = rows.emplace_back();
    unless_damaged(stored, [&] { count = FrameContents::of(stored.bytes = reader.read(frame)).clusters(); });
    batch_rows += count + 1;
    if (batch_rows >= device.rows_at_once(1)) finish_batch();
  }
  finish_batch();
  if (report.file.events == 0 && job.event)
    throw InputError(fmt::format("{} has no intact frame of event {}", job.input.string(), *job.event));
  if (report.file.events == 0 && (!reader.frames().empty() || !reader.damage().empty()))
    throw InputError(job.input.string() + " has no intact frame");
  writer.finish();
  return report;
}

CompressionReport describe_file(FrameReader& reader, const std::string& name) {
  CompressionReport report{.bytes = reader.bytes()};
  for (const FrameReader::Frame& frame : reader.frames()) {
    try {
      report.add(FrameContents::of(reader.read(frame)));
    } catch (const entropy::Damaged& error) {
      throw InputError(frame.damage(name, error));
    }
  }
  return report;
}

}  // namespace femto::tpc

#include "femto/tpc/compression/files.hpp"

#include <fmt/format.h>

#include "femto/entropy/bits.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

std::string frame_damage(const std::string& file, const FrameReader::Frame& frame,
                         const entropy::Damaged& error) {
  return fmt::format("{}: the frame of event {}, at byte {}, is damaged: {}", file, frame.name.event,
                     frame.offset, error.what());
}

class OnlineChain {
 public:
  OnlineChain(const Device& device, const CompressionJob& job, const FrameFormat& format)
      : conditions_(device, job.detector, job.calibration),
        finder_(device),
        tracker_(device),
        codec_(device, format),
        use_tracks_(job.use_tracks) {}

  std::string operator()(const DigitTable<Viewed>& digits) {
    check_columns(digits, most_digits);
    const DeviceClusters found =
        finder_(codec_.queue(), conditions_, *upload(codec_.queue(), digits), stages_);
    return track_and_encode(*found.clusters);
  }
  std::string operator()(const ClusterTable<Viewed>& clusters) {
    check_columns(clusters, most_clusters);
    return track_and_encode(*upload(codec_.queue(), clusters));
  }

  StageTimes stages() const {
    StageTimes all = stages_;
    all.add(codec_.stages());
    return all;
  }

 private:
  std::string track_and_encode(const ClusterTable<OnDevice>& clusters) {
    if (!use_tracks_) return codec_.encode(clusters);
    compute::Queue& queue = codec_.queue();
    StageTimes steps;
    const DeviceTracks found = tracker_(queue, conditions_, clusters, steps);
    stages_.add("tracking", steps.total());
    const auto lengths = queue.download(found.tracks->n_clusters),
               members = queue.download(found.clusters->cluster);
    return codec_.encode(clusters, {lengths, members, queue.download(found.clusters->leg),
                                    queue.download(found.tracks->q_over_pt)});
  }

  Conditions conditions_;
  ClusterFinder finder_;
  Tracker tracker_;
  FrameCodec codec_;
  bool use_tracks_;
  StageTimes stages_;
};

/// `table_of(event)` gives an event's digits or clusters.
void compress_frames(io::TableReader& reader, OnlineChain& chain, FrameWriter* output,
                     CompressionReport& report, auto table_of) {
  io::for_each_event(reader, [&](const io::TableEvent& event) {
    const std::string frame = chain(table_of(event));
    report.add(FrameContents::of(frame));
    if (output != nullptr) report.bytes += output->write({event.run, event.number}, frame);
  });
}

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
  io::TableReader reader(job.input, progress);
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
  report.file.stages = chain.stages();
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
  for (const FrameReader::Frame& frame : reader.frames()) {
    if (job.event && frame.name.event != job.event) continue;
    progress.update("decoding", static_cast<double>(frame.offset) / static_cast<double>(reader.bytes()));
    try {
      const std::string bytes = reader.read(frame);
      writer.add({.number = frame.name.event, .run = frame.name.run}, columns_of(codec.decode(bytes)));
      report.add(FrameContents::of(bytes));
    } catch (const entropy::Damaged& error) {
      const std::string message = frame_damage(job.input, frame, error);
      if (!job.recover) throw InputError(message + "; --recover saves the intact frames");
      progress.warn(message);
    }
  }
  if (report.file.events == 0 && job.event)
    throw InputError(fmt::format("{} has no intact frame of event {}", job.input.string(), *job.event));
  if (report.file.events == 0 && (!reader.frames().empty() || !reader.damage().empty()))
    throw InputError(job.input.string() + " has no intact frame");
  writer.finish();
  report.file.stages = codec.stages();
  return report;
}

CompressionReport describe_file(FrameReader& reader, const std::string& name) {
  CompressionReport report{.bytes = reader.bytes()};
  for (const FrameReader::Frame& frame : reader.frames()) {
    try {
      report.add(FrameContents::of(reader.read(frame)));
    } catch (const entropy::Damaged& error) {
      throw InputError(frame_damage(name, frame, error));
    }
  }
  return report;
}

}  // namespace femto::tpc

#pragma once

// What the encoder and the decoder of a frame share.

#include <functional>

#include "femto/compute/constants.hpp"
#include "femto/compute/stage_clock.hpp"
#include "femto/entropy/coder.hpp"
#include "femto/tpc/compression/frame_codec.hpp"
#include "femto/tpc/compression/kernels/positions.hpp"
#include "femto/tpc/compression/kernels/records.hpp"

namespace femto::tpc {

struct FrameCodec::State {
  FrameFormat format;
  compute::Queue queue, line_queue;
  compute::Constants tables;
  Lines lines{};
  Span<const Gains> gains;
  StageTimes stages;
};

/// The coding of one frame.
struct FrameRun {
  FrameRun(FrameCodec::State& codec, compute::Queue& own, StageTimes& stages)
      : format(codec.format),
        lines(codec.lines),
        gains(codec.gains),
        queue(own),
        line_queue(&own == &codec.queue ? &codec.line_queue : nullptr),
        clock(own, stages) {}

  /// Neither kernel fills a GPU, so for a lone frame they run on two queues. Both come after what is queued
  /// and before what follows.
  template <class ForTracks, class ForLines>
  void launch_both(const FrameLayout& frame, const ForTracks& for_tracks, const ForLines& for_lines) {
    if (line_queue != nullptr) line_queue->wait_for(queue.record());
    queue.launch({.count = frame.track_start.size() - 1, .grain = 16}, for_tracks);
    (line_queue != nullptr ? *line_queue : queue).launch({.count = lines.count(), .grain = 16}, for_lines);
    if (line_queue != nullptr) queue.wait_for(line_queue->record());
  }

  const FrameFormat& format;
  Lines lines;
  Span<const Gains> gains;
  compute::Queue& queue;
  compute::Queue* line_queue;
  compute::StageClock clock;
};

void write_contents(entropy::BitWriter& out, const FrameContents& contents);
FrameContents read_contents(entropy::BitReader& in);

/// Takes a frame's columns in turn, each with its contexts, to `code`, which lists or fills it. The
/// contexts last as long as this object.
class FrameColumns {
 public:
  using Code = std::function<void(entropy::Destination column, const entropy::Contexts& contexts,
                                  const entropy::Config& config)>;
  static constexpr std::array<std::string_view, 11> names = {
      "tracks", "counts",       "steps",     "flags",      "qtot", "time",
      "pad",    "pad fraction", "sigma_pad", "sigma_time", "qmax"};

  FrameColumns(FrameRun& run, const FrameContents& contents, Code code);

  void code_layout(Span<std::uint32_t> track_fields, Span<std::uint32_t> line_counts);
  void code_up_to_positions(const FrameLayout& frame, bool is_encoding);
  /// Needs the positions in `known`. An encoder's column `qmax` must still hold levels, which this subtracts
  /// from.
  void code_rest(bool is_encoding);

  compute::Table<Symbols> symbols;
  compute::Table<KnownClusters> known;

 private:
  void code(entropy::Destination column, std::size_t contexts, int precision, int bits);
  Span<std::uint8_t> new_contexts(std::size_t count);
  template <Coded column>
  void find_contexts();
  template <Coded column>
  void code_with_contexts(entropy::Destination values, int precision, int bits);

  FrameRun& run_;
  std::size_t attached_;
  Code code_;
  std::vector<compute::Buffer<std::uint8_t>> contexts_;
  compute::Buffer<std::uint32_t> plain_steps_;
};

}  // namespace femto::tpc

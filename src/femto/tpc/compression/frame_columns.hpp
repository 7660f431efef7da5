#pragma once

// What the encoder and the decoder of a frame share.

#include <functional>

#include "femto/compute/constants.hpp"
#include "femto/entropy/coder.hpp"
#include "femto/tpc/compression/frame_codec.hpp"
#include "femto/tpc/compression/kernels/positions.hpp"
#include "femto/tpc/compression/kernels/records.hpp"
#include "femto/tpc/stage_clock.hpp"

namespace femto::tpc {

struct FrameCodec::State {
  FrameFormat format;
  compute::Queue queue, line_queue;  // tracks and lines go side by side
  compute::Constants tables;
  Lines lines{};
  Span<const Gains> gains;
  StageTimes stages;

  /// Runs the two on their own queues, after what is queued and before what follows.
  template <class ForTracks, class ForLines>
  void launch_both(const FrameLayout& frame, const ForTracks& for_tracks, const ForLines& for_lines) {
    line_queue.wait_for(queue.record());
    queue.launch({.count = frame.track_start.size() - 1, .grain = 16}, for_tracks);
    line_queue.launch({.count = lines.count(), .grain = 16}, for_lines);
    queue.wait_for(line_queue.record());
  }
};

void write_contents(entropy::BitWriter& out, const FrameContents& contents);
FrameContents read_contents(entropy::BitReader& in);

/// Takes a frame's columns in turn, each with its contexts, to `code`, which encodes or fills it.
class FrameColumns {
 public:
  using Code = std::function<void(entropy::Destination column, const entropy::Contexts& contexts,
                                  const entropy::Config& config)>;
  static constexpr std::array<std::string_view, 11> names = {
      "tracks", "counts",       "steps",     "flags",      "qtot", "time",
      "pad",    "pad fraction", "sigma_pad", "sigma_time", "qmax"};

  FrameColumns(FrameCodec::State& state, const FrameContents& contents, StageClock& clock, Code code);

  void code_layout(Span<std::uint32_t> track_fields, Span<std::uint32_t> line_counts);
  void code_up_to_positions(const FrameLayout& frame);
  /// Needs the positions in `known`. An encoder's column `qmax` must still hold levels, which this subtracts
  /// from.
  void code_rest(bool is_encoding);

  compute::Table<Symbols> symbols;
  compute::Table<KnownClusters> known;

 private:
  void code(entropy::Destination column, std::size_t contexts, int precision, int bits);
  template <Coded column>
  void find_contexts();
  template <Coded column>
  void code_with_contexts(entropy::Destination values, int precision, int bits);

  FrameCodec::State& state_;
  std::size_t attached_;
  StageClock& clock_;
  Code code_;
  compute::Buffer<std::uint8_t> contexts_;
};

}  // namespace femto::tpc

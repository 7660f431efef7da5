#include "femto/tpc/compression/frame_columns.hpp"

#include <algorithm>
#include <cmath>

#include "femto/tpc/transfer.hpp"

namespace femto::tpc {
namespace {

// A group or a thread decodes one block, so a frame that is worth a GPU gets many. The shortest cost 0.2 bits
// a cluster, about what such a frame saves on its tables.
int block_bits_for(std::size_t clusters) {
  constexpr int least = 16, most = 19;
  return clusters < 1 << 20 ? most
                            : std::clamp(static_cast<int>(std::bit_width(clusters / 512)), least, most);
}

}  // namespace

FrameFormat::FrameFormat(const Detector& detector, bool truncate, Rejection reject)
    : sectors(detector.all_sectors()), bz_kg(detector.bz_kg), truncated(truncate), rejection(reject) {
  const auto microns = [](double cm) {
    return static_cast<std::uint32_t>(std::clamp(std::round(cm * 1e4), 0.0, 1e9));
  };
  for (const PadRow& row : detector.rows)
    rows.push_back({microns(row.x), microns(row.pad_width), static_cast<std::uint32_t>(row.pads)});
}

bool FrameFormat::has_pads_of(const Detector& detector) const {
  const FrameFormat other(detector);
  return sectors == other.sectors && rows == other.rows;
}

FrameCodec::FrameCodec(const Device& device, FrameFormat format)
    : state_(new State{std::move(format), device.queue(), device.queue()}) {
  const std::vector<FrameFormat::Row>& rows = state_->format.rows;
  const auto fits = [](const FrameFormat::Row& row) {
    return row.pads >= 1 && row.pads <= Detector::most_pads && row.pad_width_um <= 1'000'000 &&
           row.x_um <= 1'000'000'000;
  };
  if (state_->format.sectors < 1 || state_->format.sectors > 256 || rows.empty() ||
      rows.size() > Detector::most_rows || !std::ranges::all_of(rows, fits))
    throw InputError(
        "compression needs 1 to 256 sectors of 1 to 255 rows, with 1 to 1023 pads of up to a metre");
  std::vector<RowScale> scales;
  for (const auto [x, pad_width, pads] : rows) {
    const auto width = static_cast<std::int32_t>(pad_width / 16 + 1);
    scales.push_back({static_cast<std::int32_t>(x / 128), width, (1 << 24) / width,
                      static_cast<std::int32_t>(pads), 4 * pad_width >= 5 * rows[0].pad_width_um ? 1 : 0});
  }
  std::vector<Gains> gains(Gains::most_points + 1);
  for (std::size_t n = 1; n < gains.size(); ++n) gains[n] = Gains::at(n);
  state_->lines = {state_->tables.add(state_->queue, scales), state_->format.sectors};
  state_->gains = state_->tables.add(state_->queue, gains);
  state_->queue.wait();
}

compute::Queue& FrameCodec::queue() { return state_->queue; }

const StageTimes& FrameCodec::stages() const { return state_->stages; }

void write_contents(entropy::BitWriter& out, const FrameContents& contents) {
  for (const std::uint64_t count :
       {contents.input_clusters, contents.attached, contents.unattached, contents.tracks})
    out.number(count);
  out.number(contents.time_bits);
  out.put(contents.checksum, 64);
  for (const auto& [name, bytes] : contents.column_bytes) out.number(bytes);
}

FrameContents read_contents(entropy::BitReader& in) {
  FrameContents contents;
  contents.input_clusters = in.number(most_clusters);
  contents.attached = in.number(contents.input_clusters);
  contents.unattached = in.number(contents.input_clusters - contents.attached);
  contents.tracks = in.number(contents.attached);
  contents.time_bits = static_cast<std::uint32_t>(in.number(24));
  contents.checksum = in.get(64);
  for (const std::string_view name : FrameColumns::names)
    contents.column_bytes.emplace_back(name, in.number(in.bytes_left()));
  return contents;
}

FrameContents FrameContents::of(std::string_view frame) {
  entropy::BitReader in(frame);
  return read_contents(in);
}

FrameColumns::FrameColumns(FrameRun& run, const FrameContents& contents, Code code)
    : symbols(run.queue, contents.clusters()),
      known(run.queue, contents.clusters()),
      run_(run),
      attached_(contents.attached),
      code_(std::move(code)) {}

Span<std::uint8_t> FrameColumns::new_contexts(std::size_t count) {
  return contexts_.emplace_back(run_.queue.allocate<std::uint8_t>(count));
}

void FrameColumns::code(entropy::Destination column, std::size_t contexts, int precision, int bits) {
  code_(
      column,
      {.count = contexts, .of_values_narrow = contexts > 1 ? contexts_.back().view() : Span<std::uint8_t>()},
      {.alphabet = entropy::Alphabet::logarithmic(precision, bits),
       .table_bits = contexts > 16 ? 10 : 12,
       .block_bits = block_bits_for(symbols.rows())});
}

template <Coded column>
void FrameColumns::find_contexts() {
  run_.queue.launch(symbols.rows(), FindContexts<column>{*symbols, *known, run_.format.truncated,
                                                         new_contexts(symbols.rows())});
}

template <Coded column>
void FrameColumns::code_with_contexts(entropy::Destination values, int precision, int bits) {
  find_contexts<column>();
  code(values, context_count(column), precision, bits);
}

void FrameColumns::code_layout(Span<std::uint32_t> track_fields, Span<std::uint32_t> line_counts) {
  run_.queue.launch(track_fields.size(), FindSimpleContexts{{}, new_contexts(track_fields.size())});
  code(track_fields, TrackField::count, 3, 29);
  code(line_counts, 1, 3, 29);
}

void FrameColumns::code_up_to_positions(const FrameLayout& frame, bool is_encoding) {
  const Span<std::uint32_t> steps = symbols->place.slice(0, attached_),
                            fractions = symbols->place.slice(attached_, symbols.rows() - attached_);
  // The survey overwrites the steps, and the encoder reads its columns only at the end.
  if (is_encoding)
    run_.queue.copy(steps, (plain_steps_ = run_.queue.allocate<std::uint32_t>(attached_)).view());
  code(is_encoding ? plain_steps_.view() : steps, 1, 3, 17);
  run_.launch_both(frame, SurveyTracks{frame, steps, *known}, SurveyLines{frame, *known});
  code_with_contexts<Coded::shape>(symbols->shape, 5, 10);
  code_with_contexts<Coded::qtot>(symbols->qtot, run_.format.truncated ? 6 : 2,
                                  run_.format.truncated ? 7 : 16);
  code_with_contexts<Coded::time>(symbols->time, 2, 26);
  code_with_contexts<Coded::pad>(symbols->pad, 2, 18);
  run_.queue.launch(fractions.size(), FindSimpleContexts{symbols->shape.slice(attached_, fractions.size()),
                                                         new_contexts(fractions.size())});
  code(fractions, 2, 5, 6);
}

void FrameColumns::code_rest(bool is_encoding) {
  code_with_contexts<Coded::sigma_pad>(symbols->sigma_pad, 7, 8);
  code_with_contexts<Coded::sigma_time>(symbols->sigma_time, 7, 8);
  find_contexts<Coded::qmax>();
  if (is_encoding) run_.queue.launch(symbols.rows(), SubtractPeak{known->expected_qmax, symbols->qmax});
  code(symbols->qmax, context_count(Coded::qmax), 4, 17);
}

}  // namespace femto::tpc

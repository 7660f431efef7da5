#include "femto/tpc/compression/kernels/positions.hpp"

#include "femto/tpc/compression/kernels/predictor.hpp"

namespace femto::tpc {
namespace {

// The classes of clusters on tracks come first: eight by the track's noise, and then these.
enum PositionClass : std::uint8_t { first_point = 8, after_turn, second_point, early_point, on_no_track };

FEMTO_INLINE Span<std::uint32_t> fields_of(const FrameLayout& frame, std::size_t track) {
  return frame.track_fields.slice(track * TrackField::count, TrackField::count);
}

}  // namespace

FEMTO_DEVICE void EncodeTracks::operator()(compute::Item track) const {
  const std::uint32_t begin = frame.track_start[track.index],
                      length = frame.track_start[track.index + 1] - begin;
  const Symbols out = symbols;
  LineWalk walk(frame.lines, records[begin].line);
  Predictor predictor(frame.lines, frame.gains);
  std::uint32_t pad_miss = 0, time_miss = 0, charge = 0, width = 0, split = 0;
  for (std::uint32_t i = begin; i < begin + length; ++i) {
    const Record record = records[i];
    const std::uint32_t step = i == begin ? 0 : walk.step_to(record), shape = out.shape[i];
    if (i > begin) walk.take(step);
    predictor.advance(walk);
    out.place[i] = step;
    out.pad[i] = residual(record.pad, predictor.pad, (shape & 1) != 0);
    out.time[i] = residual(record.time, predictor.time, (shape & 2) != 0);
    // Sums of logarithms, which outliers cannot swamp.
    pad_miss += log_class(residual(record.pad, predictor.pad, false) / 2 + 8, 2);
    time_miss += log_class(residual(record.time, predictor.time, false) / 2 + 8, 2);
    predictor.learn(walk, record.pad, record.time, record.flags);
    charge += log_class(Levels::of_qtot(truncated).value(record.qtot) | 1, 2) -
              2 * frame.lines.rows[record.row].is_outer + 2;
    width += Levels::of_width(truncated).value(record.sigma_time);
    split += (record.flags & 3) != 0 ? 1 : 0;
  }
  const auto mean = [&](std::uint32_t sum, std::uint32_t times = 1) {
    return static_cast<std::int32_t>(std::uint64_t{sum} * times / length);
  };
  const Span<std::uint32_t> fields = fields_of(frame, track.index);
  fields[TrackField::length] = length - 1;
  fields[TrackField::first_line] = records[begin].line;
  // The offsets and scales put the usual range of each mean into a few classes. A poor class costs bits and
  // loses nothing.
  fields[TrackField::pad_noise] = bounded(mean(pad_miss) - 14, 7);
  fields[TrackField::time_noise] = bounded(mean(time_miss) - 14, 7);
  fields[TrackField::charge] = bounded((mean(charge) - 22) * 2 / 3, 11);
  fields[TrackField::time_width] = bounded(mean(width) / 2 - 6, 14);
  fields[TrackField::crowding] = mean(split, 8) < 1 ? 0 : mean(split, 8) < 3 ? 1 : 2;
}
FEMTO_KERNEL(EncodeTracks);

FEMTO_DEVICE void EncodeLines::operator()(compute::Item line) const {
  const auto pads = static_cast<std::uint32_t>(frame.lines.rows[line.index % frame.lines.rows.size()].pads);
  std::uint32_t last_time = 0, last_pad = 0;
  for (std::uint32_t i = frame.line_start[line.index]; i < frame.line_start[line.index + 1]; ++i) {
    const std::uint32_t time = records[i].time, pad = records[i].pad >> 6;
    symbols.time[i] = (symbols.shape[i] & 2) != 0 ? (time >> 6) - (last_time >> 6) : time - last_time;
    // The shorter way round the row, so that there are no more differences than pads.
    const std::uint32_t ahead = pad >= last_pad ? pad - last_pad : pad + pads - last_pad;
    symbols.pad[i] = fold_sign(static_cast<std::int32_t>(2 * ahead < pads ? ahead : ahead - pads));
    symbols.place[i] = records[i].pad & 63;
    last_time = time, last_pad = pad;
  }
}
FEMTO_KERNEL(EncodeLines);

FEMTO_DEVICE void SurveyTracks::operator()(compute::Item track) const {
  const Span<std::uint32_t> fields = fields_of(frame, track.index);
  const std::uint32_t begin = frame.track_start[track.index], end = frame.track_start[track.index + 1];
  const std::uint32_t charge = fields[TrackField::charge], pad_noise = fields[TrackField::pad_noise],
                      time_noise = fields[TrackField::time_noise];
  Surroundings around{};
  around.crowding = 1 + fields[TrackField::crowding];
  around.time_width = 1 + fields[TrackField::time_width];
  LineWalk walk(frame.lines, fields[TrackField::first_line]);
  for (std::uint32_t i = begin; i < end; ++i) {
    if (i > begin) walk.take(steps[i]);
    const std::uint32_t stage = i == begin                       ? first_point
                                : walk.turned                    ? after_turn
                                : walk.points == 2               ? second_point
                                : walk.points < 5 || walk.jumped ? early_point
                                                                 : 0;
    around.is_outer = frame.lines.rows[walk.row].is_outer;
    around.charge = 2 + charge + 2 * around.is_outer;
    around.pad_class = stage != 0 ? stage : pad_noise;
    around.time_class = stage != 0 ? stage : time_noise;
    known.around[i] = around.packed();
    known.line[i] = static_cast<std::uint16_t>(walk.line());
    steps[i] = walk.packed();
  }
}
FEMTO_KERNEL(SurveyTracks);

FEMTO_DEVICE void SurveyLines::operator()(compute::Item line) const {
  const RowScale& row = frame.lines.rows[line.index % frame.lines.rows.size()];
  const std::uint32_t begin = frame.line_start[line.index], end = frame.line_start[line.index + 1];
  if (begin == end) return;
  Surroundings around{};
  around.is_outer = around.charge = row.is_outer;
  around.pad_class = on_no_track + bounded(log_class(row.pads, 2) - 24, pad_classes - on_no_track - 1);
  around.time_class = on_no_track + bounded(log_class((1U << frame.time_bits) / (end - begin) | 1, 1) - 6,
                                            time_classes - on_no_track - 1);
  for (std::uint32_t i = begin; i < end; ++i)
    known.around[i] = around.packed(), known.line[i] = static_cast<std::uint16_t>(line.index);
}
FEMTO_KERNEL(SurveyLines);

FEMTO_DEVICE void DecodeTracks::operator()(compute::Item track) const {
  const std::uint32_t begin = frame.track_start[track.index], end = frame.track_start[track.index + 1];
  const std::uint32_t time_mask = (1U << frame.time_bits) - 1;
  Predictor predictor(frame.lines, frame.gains);
  for (std::uint32_t i = begin; i < end; ++i) {
    const Stride stride = Stride::unpack(symbols.place[i]);
    predictor.advance(stride);
    const std::uint32_t shape = symbols.shape[i];
    const std::uint32_t pad = restore(symbols.pad[i], predictor.pad, (shape & 1) != 0) & 0xffff;
    const std::uint32_t time = restore(symbols.time[i], predictor.time, (shape & 2) != 0) & time_mask;
    known.pad[i] = pad, known.time[i] = time;
    predictor.learn(stride, pad, time, shape >> 2);
  }
}
FEMTO_KERNEL(DecodeTracks);

FEMTO_DEVICE void DecodeLines::operator()(compute::Item line) const {
  const auto pads = static_cast<std::uint32_t>(frame.lines.rows[line.index % frame.lines.rows.size()].pads);
  const std::uint32_t time_mask = (1U << frame.time_bits) - 1, end = frame.line_start[line.index + 1];
  std::uint32_t time = 0, pad = 0;
  for (std::uint32_t i = frame.line_start[line.index]; i < end; ++i) {
    const std::uint32_t whole = symbols.shape[i] >> 1 & 1;
    time = (((time >> 6 * whole) + symbols.time[i]) << 6 * whole) & time_mask;
    pad += unfold_sign(symbols.pad[i]);
    pad += pad >> 31 != 0 ? pads : pad >= pads ? 0 - pads : 0;
    known.time[i] = time;
    known.pad[i] = (pad << 6 | symbols.place[i]) & 0xffff;
  }
}
FEMTO_KERNEL(DecodeLines);

}  // namespace femto::tpc

#pragma once

// The frozen predictor of format version 1. It is all in wrapping 64-bit integers, so that no back end or
// compiler flag can change a bit, and no track can make it fail. Any change here needs a new version.
//
// Within a sector, a track's y and drift time are each nearly a parabola in x. The predictor is a recursive
// least-squares fit of those, an alpha-beta-gamma filter: each residual corrects the value, the slope and the
// curvature by the fixed `Gains`. A Kalman filter in floats would let one differing bit in the decoder spoil
// the rest of a track.

#include "femto/compute/kernel.hpp"
#include "femto/tpc/compression/kernels/record.hpp"

namespace femto::tpc {

/// The zigzag code: 0, -1, 1, -2, ... become 0, 1, 2, 3, ...
FEMTO_INLINE std::uint32_t fold_sign(std::int32_t value) {
  return static_cast<std::uint32_t>(value) << 1 ^ static_cast<std::uint32_t>(value >> 31);
}
FEMTO_INLINE std::uint32_t unfold_sign(std::uint32_t folded) { return folded >> 1 ^ (0 - (folded & 1)); }

/// 2^fine steps for each doubling of a value from 1 to 2^24, read off its exact float.
FEMTO_INLINE std::int32_t log_class(std::uint32_t value, int fine) {
  return (__builtin_bit_cast(std::int32_t, static_cast<float>(static_cast<std::int32_t>(value))) >>
          (23 - fine)) -
         (127 << fine);
}
FEMTO_INLINE std::uint32_t bounded(std::int32_t value, std::int32_t most) {
  return value < 0 ? 0 : value > most ? most : value;
}

/// One coordinate of a track as a function of the distance travelled in x.
class Parabola {
 public:
  FEMTO_INLINE std::int64_t value() const { return static_cast<std::int64_t>(value_); }

  FEMTO_INLINE void advance(std::uint64_t distance) {
    const std::uint64_t turn = bend_ * distance;
    value_ += (slope_ + turn) * distance;
    slope_ += 2 * turn;
  }

  /// The shifts take out the 2^20 of the gains and the 2^16 of each `per_distance`. A doubtful cluster counts
  /// half.
  FEMTO_INLINE void correct(std::int64_t measured, const Gains& gains, std::uint64_t per_distance,
                            bool is_doubtful) {
    const std::uint64_t miss =
        down(static_cast<std::uint64_t>(measured) - value_, 12 + static_cast<int>(is_doubtful));
    value_ += down(miss * gains.value, 8);
    slope_ += down(down(miss * gains.slope, 8) * per_distance, 16);
    bend_ += down(down(down(miss * gains.bend, 8) * per_distance, 16) * per_distance, 16);
  }

  /// The neighbouring sector begins at the opposite edge.
  FEMTO_INLINE void mirror() { *this = Parabola(0 - value_); }
  FEMTO_INLINE void straighten() { bend_ = 0; }

  Parabola() = default;

 private:
  FEMTO_INLINE explicit Parabola(std::uint64_t value) : value_(value) {}
  FEMTO_INLINE static std::uint64_t down(std::uint64_t value, int bits) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value) >> bits);
  }

  std::uint64_t value_ = 0, slope_ = 0, bend_ = 0;
};

/// What the predictor needs of the way to a track's next cluster.
struct Stride {
  std::uint32_t row;
  std::uint32_t distance = 64;  ///< from the last cluster, at most 2^14
  std::uint32_t points = 1;     ///< since the fit last began, with this one, up to `Gains::most_points`
  bool turned = false;

  FEMTO_INLINE std::uint32_t packed() const {
    return row | points << 8 | std::uint32_t{turned} << 15 | distance << 16;
  }
  FEMTO_INLINE static Stride unpack(std::uint32_t bits) {
    return {bits & 255, bits >> 16, bits >> 8 & 127, (bits >> 15 & 1) != 0};
  }
};

/// Follows a track's lines, which do not depend on its positions.
class LineWalk : public Stride {
 public:
  FEMTO_INLINE LineWalk(const Lines& lines, std::uint32_t line)
      : Stride{line % static_cast<std::uint32_t>(lines.rows.size())}, lines_(lines), sector(line / rows()) {}

  FEMTO_INLINE std::uint32_t line() const { return sector * rows() + row; }

  /// 0 for the next row in the same direction.
  FEMTO_INLINE std::uint32_t step_to(const Record& next) const {
    const std::int32_t ahead = (next.row - static_cast<std::int32_t>(row)) * direction_;
    if (next.line == sector * rows() + next.row) return fold_sign(ahead - 1);
    const std::uint32_t turn = (next.line / rows() + lines_.sectors - sector) % lines_.sectors;
    return turn << 9 | fold_sign(ahead - 1);
  }

  FEMTO_INLINE void take(std::uint32_t step) {
    const std::int32_t ahead = static_cast<std::int32_t>(unfold_sign(step & 511)) + 1;
    const std::int32_t last_x = lines_.rows[row].x;
    row = bounded(static_cast<std::int32_t>(row) + ahead * direction_, static_cast<std::int32_t>(rows()) - 1);
    direction_ = ahead < 0 ? -direction_ : direction_;
    turned = step >> 9 != 0;
    if (turned) sector = (sector + (step >> 9)) % lines_.sectors;
    const std::int32_t moved = lines_.rows[row].x - last_x;
    distance = moved == 0 ? 64 : bounded(moved < 0 ? -moved : moved, 1 << 14);
    points += points < Gains::most_points ? 1 : 0;
    points = turned ? 1 : ahead <= 0 && points > 2 ? 2 : points;
    jumped = ahead > 3;
  }

 private:
  FEMTO_INLINE std::uint32_t rows() const { return static_cast<std::uint32_t>(lines_.rows.size()); }

  Lines lines_;
  std::int32_t direction_ = 1;

 public:
  std::uint32_t sector;
  bool jumped = false;
};

/// Predicts each cluster's pad and time from the track's earlier ones.
class Predictor {
 public:
  FEMTO_INLINE Predictor(const Lines& lines, Span<const Gains> gains) : lines_(lines), gains_(gains) {}

  FEMTO_INLINE void advance(const Stride& stride) {
    if (stride.points <= 2) across_.straighten(), drift_.straighten();
    if (stride.turned) {
      across_.mirror();
    } else {
      across_.advance(stride.distance), drift_.advance(stride.distance);
    }
    const RowScale& row = lines_.rows[stride.row];
    const std::int64_t y = within(across_.value() >> y_bits, -(1 << 30), 1 << 30);
    pad = static_cast<std::uint32_t>(
        within(((y * row.per_width + (1 << 23)) >> 24) + 32 * (row.pads - 1), 0, 64 * row.pads - 1));
    time =
        static_cast<std::uint32_t>(within(((drift_.value() >> (time_bits - 1)) + 1) >> 1, 0, (1 << 24) - 1));
  }

  FEMTO_INLINE void learn(const Stride& stride, std::uint32_t true_pad, std::uint32_t true_time,
                          std::uint32_t flags) {
    const RowScale& row = lines_.rows[stride.row];
    const Gains& gains = gains_[stride.points];
    const std::uint32_t per_distance = (1 << 16) / stride.distance;
    const std::uint32_t doubts = stride.points >= Gains::first_curved ? flags : 0;
    across_.correct((std::int64_t{true_pad} - 32 * (row.pads - 1)) * row.pad_width * (1 << y_bits), gains,
                    per_distance, (doubts & (ClusterFlag::split_pad | ClusterFlag::edge)) != 0);
    drift_.correct(std::int64_t{true_time} << time_bits, gains, per_distance,
                   (doubts & ClusterFlag::split_time) != 0);
  }

  std::uint32_t pad = 0, time = 0;

 private:
  static constexpr int y_bits = 16, time_bits = 24;

  FEMTO_INLINE static std::int64_t within(std::int64_t value, std::int64_t least, std::int64_t most) {
    return value < least ? least : value > most ? most : value;
  }

  Lines lines_;
  Span<const Gains> gains_;

  Parabola across_, drift_;
};

/// A position as its difference from a prediction: in whole pads or bins if it is known to be whole.
FEMTO_INLINE std::uint32_t residual(std::uint32_t position, std::uint32_t predicted, bool is_whole) {
  const int shift = 6 * static_cast<int>(is_whole);
  return fold_sign(
      static_cast<std::int32_t>((position >> shift) - ((predicted + (1U << shift) / 2) >> shift)));
}
FEMTO_INLINE std::uint32_t restore(std::uint32_t folded, std::uint32_t predicted, bool is_whole) {
  const int shift = 6 * static_cast<int>(is_whole);
  return (unfold_sign(folded) + ((predicted + (1U << shift) / 2) >> shift)) << shift;
}

}  // namespace femto::tpc

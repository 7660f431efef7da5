#pragma once

// Prepares digits for the cluster finder: keys that sort them, corrected charges, tiles and noisy pads.
//
// A digit is one ADC sample of one pad, above the threshold of the zero suppression.

#include "femto/tpc/conditions_view.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// Sorts by sector and row, time, and pad. The time has a spare bit, so no two rows are close in `line`.
struct DigitKey {
  static constexpr int pad_bits = 10, time_bits = 19;
  std::uint64_t bits;

  FEMTO_INLINE static DigitKey of(std::uint64_t sector_row, std::uint64_t time, std::uint64_t pad) {
    return {(sector_row << time_bits | time) << pad_bits | pad};
  }
  FEMTO_INLINE std::int64_t line() const { return static_cast<std::int64_t>(bits >> pad_bits); }
  FEMTO_INLINE int sector_row() const { return static_cast<int>(line() >> time_bits); }
  FEMTO_INLINE int time() const { return static_cast<int>(line() & ((1 << time_bits) - 1)); }
  FEMTO_INLINE int pad() const { return static_cast<int>(bits & ((1 << pad_bits) - 1)); }
};

/// Charges are in sixteenths of a count, in the low 14 bits of a word.
inline constexpr unsigned charge_mask = 0x3FFF;
/// Marks the charge of a digit on a noisy pad.
inline constexpr unsigned muted_bit = 0x8000;
inline constexpr unsigned most_charge4 = 4095;
/// Pads are judged noisy in windows of so many time bins, which are whole numbers of tiles.
inline constexpr int noise_window = 1000;

struct KeyDigits {
  ConditionsView conditions;
  DigitTable<OnDevice> digits;
  Span<std::uint64_t> keys;
  Span<std::uint16_t> charge;
  Span<std::uint32_t> first_bad;
  FEMTO_DEVICE void operator()(compute::Item digit) const;
};

struct PermuteCharges {
  Span<const std::uint32_t> source;
  Span<const std::uint16_t> from;
  Span<std::uint16_t> to;
  FEMTO_DEVICE void operator()(compute::Item digit) const;
};

/// A tile is `tile_bins` time bins of one row. Only tiles with digits exist.
struct MarkTiles {
  Span<const std::uint64_t> keys;
  std::uint32_t tile_bins, stride;
  Span<std::uint32_t> row_cell;  ///< time · stride + pad
  Span<std::uint32_t> starts_tile;
  Span<std::uint32_t> first_disorder;  ///< the first key that is not above the one before it
  FEMTO_DEVICE void operator()(compute::Item digit) const;
};

struct Tiles {
  Span<const std::uint64_t> keys;
  Span<const std::uint32_t> first_digit;
  std::int32_t bins;

#ifdef FEMTO_KERNEL_BUILD
  FEMTO_INLINE std::size_t begin(std::size_t tile) const {
    return tile < first_digit.size() ? first_digit[tile] : keys.size();
  }
  FEMTO_INLINE int first_bin(std::size_t tile) const {
    return DigitKey{keys[first_digit[tile]]}.time() / bins * bins;
  }
  /// The `line` at which a span of `length` bins around the tile starts.
  FEMTO_INLINE std::int64_t first_line(std::size_t tile, int length) const {
    const DigitKey key{keys[first_digit[tile]]};
    return key.line() - key.time() % length;
  }
#endif
};

/// A group for each tile, of which the first in each window works. Scratch: a word for each pad of a row.
struct MuteNoisyPads {
  Chamber chamber;
  Tiles tiles;
  Span<std::uint16_t> charge;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tpc

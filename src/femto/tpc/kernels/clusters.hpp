#pragma once

// The cluster finder, with the rules and constants of ALICE's O2, whose clusters it equals bit for bit. Each
// pad row is an image in pad and time. Local maxima become peaks, a peak is suppressed if no dip separates it
// from a higher one, and cells that several peaks claim are split equally. A cluster is then the sum, mean
// and r.m.s. of its 5 x 5 cells. docs/tpc-tracking.md has the rules in full.

#include "femto/tpc/kernels/digits.hpp"

namespace femto::tpc {

/// A cluster's fields, packed so that the two words sort in the canonical order.
struct ClusterRecord {
  std::uint64_t place;   ///< time 24 bits, pad 16, time width 8, pad width 8
  std::uint64_t charge;  ///< qmax 10 bits, qtot 15, flags 4, the peak's digit 32
};

/// A group paints each of its tiles as an image in scratch memory, and wipes it again. A tile's clusters go
/// to `records` from the place of its first digit on, in any order.
struct FindClusters {
  /// A cluster sums cells within 2 bins, whose share depends on peaks within 2 more, which a peak within 3
  /// more may suppress, which is a peak by its neighbours.
  static constexpr int margin_bins = 8, margin_pads = 2;
  static constexpr std::size_t mark_values = 256;

  FEMTO_INLINE static int stride_for(int pads) {
    return static_cast<int>(compute::round_up(pads + 2 * margin_pads, 8));
  }
  FEMTO_INLINE int stride() const { return stride_for(most_pads); }
  FEMTO_INLINE std::size_t cells() const {
    return static_cast<std::size_t>(tiles.bins + 2 * margin_bins) * stride();
  }
  /// No two peaks touch.
  FEMTO_INLINE std::size_t most_peaks() const { return (tiles.bins / 2 + margin_bins) * (most_pads / 2 + 1); }
  std::size_t scratch_bytes() const {
    return 3 * cells() + 8 * mark_values + compute::round_up(4 * (most_peaks() + 1), 8);
  }

  std::int32_t most_pads, tiles_per_group;
  Chamber chamber;
  Tiles tiles;
  Span<const std::uint32_t> row_cell;
  Span<const std::uint16_t> charge;
  Span<ClusterRecord> records;
  Span<std::uint32_t> count;  ///< for each tile, zero before
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

/// A group for each tile, which unpacks its records to their places in the canonical order. Scratch: a word
/// for each.
struct PlaceClusters {
  std::int32_t rows;
  Tiles tiles;
  Span<const ClusterRecord> records;
  Span<const std::uint32_t> clusters_before;  ///< for each tile and one more
  Span<const std::uint32_t> source;           ///< each sorted digit's row in the input; empty if the same
  ClusterTable<OnDevice> clusters;
  Span<std::uint32_t> peak_digit;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::tpc

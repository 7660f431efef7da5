#pragma once

// Which table codes each symbol, from the columns before it. Encoder and decoder run the same kernels, and
// these too are frozen with the format.
//
// A value costs its conditional entropy, so each context is something that narrows its distribution: the
// charge and the flags for a residual, the position within the pad for a width, and qTot and the widths for
// qMax. The limits between classes only affect the size of a file. docs/ftf.md defines them, with their
// numbers.

#include "femto/tpc/compression/kernels/record.hpp"

namespace femto::tpc {

/// The clusters in the order of the symbols, as far as they are known.
struct KnownClusters {
  Span<std::uint32_t> around;  ///< `Surroundings`
  Span<std::uint32_t> time;
  Span<std::uint16_t> pad, line;
  Span<std::uint16_t> expected_qmax;  ///< its level, from qTot, the widths and the position within the cell

  void visit(auto column) { column(around), column(time), column(pad), column(line), column(expected_qmax); }
};

/// In the order in which they are coded. The positions are decoded after `pad`.
enum class Coded : std::uint8_t { shape, qtot, time, pad, sigma_pad, sigma_time, qmax };

inline constexpr std::uint32_t pad_classes = 16, time_classes = 40;

constexpr std::uint32_t context_count(Coded column) {
  constexpr std::uint32_t counts[] = {
      8, 16 * 4, 4 * time_classes, 4 * pad_classes, 1 + 2 * 3 * 33, 1 + 16 * 4 + 6 * 8, 2 * 20};
  return counts[static_cast<int>(column)];
}

/// For `qmax` it also fills `expected_qmax`.
template <Coded column>
struct FindContexts {
  Symbols symbols;
  KnownClusters known;
  bool truncated;
  Span<std::uint8_t> contexts;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

/// The context of each unattached cluster's fraction of a pad, or of each track's field.
struct FindSimpleContexts {
  Span<const std::uint16_t> shape;  ///< empty for the fields
  Span<std::uint8_t> contexts;
  FEMTO_DEVICE void operator()(compute::Item i) const;
};

/// Turns the column `qmax` from levels into residuals.
struct SubtractPeak {
  Span<const std::uint16_t> expected_qmax;
  Span<std::uint32_t> qmax;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

}  // namespace femto::tpc

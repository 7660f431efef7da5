#pragma once

// Which table codes each symbol, from the columns before it. Encoder and decoder run the same kernels, and
// these too are frozen with the format.

#include "femto/tpc/compression/kernels/record.hpp"

namespace femto::tpc {

/// The clusters in the order of the symbols, as far as they are known.
struct KnownClusters {
  Span<std::uint32_t> around;  ///< `Surroundings`
  Span<std::uint32_t> time, pad;
  Span<std::uint16_t> line;

  void visit(auto column) { column(around), column(time), column(pad), column(line); }
};

/// In the order in which they are coded. The positions are decoded after `pad`.
enum class Coded : std::uint8_t { shape, qtot, time, pad, sigma_pad, sigma_time, qmax };

inline constexpr std::uint32_t pad_classes = 16, time_classes = 40;

constexpr std::uint32_t context_count(Coded column) {
  constexpr std::uint32_t counts[] = {
      8, 16 * 4, 4 * time_classes, 4 * pad_classes, 1 + 2 * 3 * 33, 1 + 16 * 4 + 6 * 8, 2 * 20};
  return counts[static_cast<int>(column)];
}

template <Coded column>
struct FindContexts {
  Symbols symbols;
  KnownClusters known;
  bool truncated;
  Span<const std::uint32_t> expected_qmax;
  Span<std::uint32_t> contexts;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

/// The level of qMax that qTot, the widths and the position within the cell lead one to expect.
struct ExpectPeak {
  static constexpr std::int32_t share_count = 256;

  /// The share of a wide cluster's charge in its highest cell along one axis, times 2^10: 0.73/(1 + 0.6
  /// sigma^2).
  static constexpr std::int32_t share(std::int32_t sigma32) { return 1'276'000 / (1707 + sigma32 * sigma32); }

  Symbols symbols;
  KnownClusters known;
  bool truncated;
  Span<const std::int32_t> shares;
  Span<std::uint32_t> expected_qmax;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

/// Turns the column `qmax` from levels into residuals.
struct SubtractPeak {
  Span<const std::uint32_t> expected_qmax;
  Span<std::uint32_t> qmax;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

}  // namespace femto::tpc

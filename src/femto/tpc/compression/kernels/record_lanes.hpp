#pragma once

// The records and levels of record.hpp, with a cluster in each lane. Both must give the same numbers.

#include "femto/compute/bit_lanes.hpp"
#include "femto/tpc/compression/kernels/record.hpp"

namespace femto::tpc {

using compute::BitRows;
using compute::Bits;

/// 2^fine steps for each doubling of a value below 2^24, read off its exact float. 0 counts as 1.
FEMTO_INLINE Bits log_classes(Bits value, int fine) {
  return (compute::bits_as<std::int32_t>(to_real(value | 1)) >> (23 - fine)) - (127 << fine);
}

/// Decoded levels may be any 16 bits, so they are bounded first.
FEMTO_INLINE Bits values_of(Bits level, Levels levels) {
  const auto kept = static_cast<std::int32_t>(levels.kept), most = static_cast<std::int32_t>(levels.most);
  if (kept == 16) return min(level, most);
  const Bits dropped = min(max((level >> (kept - 1)) - 1, 0), 16);
  return min(min(level - (dropped << (kept - 1)), 255) << dropped, most);
}
/// Rounds to the nearest.
FEMTO_INLINE Bits levels_of(Bits value, Levels levels) {
  const auto kept = static_cast<std::int32_t>(levels.kept);
  if (kept == 16) return value;
  const Bits dropped = max(log_classes(value, 0) + 1 - kept, 0);
  return (dropped << (kept - 1)) + ((((value << 1) >> dropped) + 1) >> 1);
}

/// Each field must fit its place in a `Record`.
struct UnpackedRecords {
  Bits qtot, qmax, sigma_pad, sigma_time, pad, time, line, flags, row;

  FEMTO_INLINE static UnpackedRecords load(BitRows rows, Span<const Record> records) {
    const auto [charges, shape, time, place] = load_quads(rows, records);
    return {charges & 0xffff, charges >> 16,      shape & 0xff, shape >> 8 & 0xff, shape >> 16, time,
            place & 0xffff,   place >> 16 & 0xff, place >> 24};
  }
  FEMTO_INLINE void store(BitRows rows, Span<Record> records) const {
    store_quads(
        rows, records,
        {qtot | qmax << 16, sigma_pad | sigma_time << 8 | pad << 16, time, line | flags << 16 | row << 24});
  }

  /// With `values_of` or `levels_of`.
  template <Bits (&convert)(Bits, Levels)>
  FEMTO_INLINE void convert_truncated() {
    qtot = convert(qtot, Levels::of_qtot(true));
    qmax = convert(qmax, Levels::of_qmax(true));
    sigma_pad = convert(sigma_pad, Levels::of_width(true));
    sigma_time = convert(sigma_time, Levels::of_width(true));
  }
};

}  // namespace femto::tpc

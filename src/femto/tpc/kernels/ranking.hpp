#pragma once

// Packs a float and an index into one integer, so that an atomic minimum or maximum picks the best of many
// offers and breaks ties in the same way on every run.

#include <cstring>

#include "femto/compute/kernel.hpp"

namespace femto::tpc {

/// Bits that sort as the numbers do.
FEMTO_INLINE std::uint32_t sortable(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000U;
}

/// A word that sorts by the value, and by the tag between equal values.
FEMTO_INLINE std::uint64_t ranked(float value, std::uint32_t tag) {
  return std::uint64_t{sortable(value)} << 32 | tag;
}

}  // namespace femto::tpc

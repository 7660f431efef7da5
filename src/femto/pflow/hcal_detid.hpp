#pragma once

#include <cstdint>
#include <optional>

namespace femto::pflow {

/// The fields of CMS's identifier for a channel of HB (the barrel) or HE (the endcaps).
struct HcalDetId {
  bool is_endcap;
  std::int32_t ieta, iphi, depth;

  constexpr std::uint32_t encode() const {
    const std::int32_t side_and_ring = ieta > 0 ? 1 << 9 | ieta : -ieta;
    return 4 << 28 | (is_endcap ? 2 : 1) << 25 | 1 << 24 | depth << 20 | side_and_ring << 10 | iphi;
  }

  /// Reads today's format and the old one, whose bit 24 is clear. Nothing for an id of another detector.
  static constexpr std::optional<HcalDetId> decode(std::uint64_t bits) {
    const auto field = [bits](int first, int count) {
      return static_cast<std::int32_t>(bits >> first & ((1U << count) - 1));
    };
    const std::int32_t subdetector = field(25, 3);
    if (bits >> 28 != 4 || subdetector < 1 || subdetector > 2) return std::nullopt;
    const bool is_endcap = subdetector == 2;
    if (field(24, 1) == 1)
      return HcalDetId{is_endcap, (2 * field(19, 1) - 1) * field(10, 9), field(0, 10), field(20, 4)};
    if (field(18, 6) != 0) return std::nullopt;  // spare bits, or a depth that no channel has
    return HcalDetId{is_endcap, (2 * field(13, 1) - 1) * field(7, 6), field(0, 7), field(14, 4)};
  }
};

}  // namespace femto::pflow

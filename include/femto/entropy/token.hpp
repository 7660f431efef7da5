#pragma once

#include <cstdint>

namespace femto::entropy {

/// The 2^bits values from `first`, which is a multiple of that.
struct Token {
  std::uint32_t first, bits;
  bool operator==(const Token&) const = default;
};

/// A token's part of its context's table.
struct Slots {
  std::uint16_t first, count;
};

}  // namespace femto::entropy

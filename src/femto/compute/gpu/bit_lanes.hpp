#pragma once

// cpu/bit_lanes.hpp documents the interface, which is the same.

#include "femto/compute/gpu/execution.hpp"

namespace femto::compute {

using Bits = Lanes<std::int32_t>;
using BitRows = Rows<float>;

FEMTO_INLINE Bits operator<<(Bits a, Bits places) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a.raw) << places.raw);
}
FEMTO_INLINE Bits operator>>(Bits a, Bits places) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a.raw) >> places.raw);
}

FEMTO_INLINE Bits look_up(Span<const std::int32_t> table, Bits index) { return gather(table, index); }

template <class U>
FEMTO_INLINE Bits load_bits(BitRows rows, Span<U> column, std::size_t offset = 0) {
  return static_cast<std::int32_t>(column[offset + rows.first()]);
}
template <class U>
FEMTO_INLINE void store_bits(BitRows rows, Span<U> column, std::size_t offset, Bits values) {
  column[offset + rows.first()] = static_cast<U>(values.raw);
}

struct RangeSearch {
  static constexpr bool available = false;
};

struct Quads {
  Bits first, second, third, fourth;
};
template <class Struct>
FEMTO_INLINE Quads load_quads(BitRows rows, Span<const Struct> column) {
  return __builtin_bit_cast(Quads, column[rows.first()]);
}
template <class Struct>
FEMTO_INLINE void store_quads(BitRows rows, Span<Struct> column, const Quads& quads) {
  column[rows.first()] = __builtin_bit_cast(Struct, quads);
}

}  // namespace femto::compute

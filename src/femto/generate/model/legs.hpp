#pragma once

#include <bit>
#include <cstdint>

#include "femto/compute/scalars.hpp"

namespace femto::generate {

/// The most external particles in a process, after its decays.
inline constexpr int max_legs = 12;
/// The most that meet at one vertex.
inline constexpr int max_vertex_legs = 8;

/// External particles, a bit each: the incoming ones first.
using LegSet = std::uint32_t;

FEMTO_INLINE constexpr LegSet single_leg(int leg) { return LegSet{1} << leg; }
FEMTO_INLINE constexpr LegSet first_legs(int count) { return single_leg(count) - 1; }
FEMTO_INLINE constexpr bool has_leg(LegSet legs, int leg) { return (legs & single_leg(leg)) != 0; }
FEMTO_INLINE constexpr int leg_count(LegSet legs) { return compute::bit_count(legs); }
constexpr int lowest_leg(LegSet legs) { return std::countr_zero(legs); }

/// Calls `visit` with each non-empty subset, the set itself included.
template <class Visit>
void for_each_subset(LegSet legs, Visit visit) {
  for (LegSet subset = legs; subset != 0; subset = (subset - 1) & legs) visit(subset);
}

/// Calls `visit(first, second)` once for each way of cutting the set in two; `first` has its lowest leg.
template <class Visit>
void for_each_split(LegSet legs, Visit visit) {
  for_each_subset(legs & (legs - 1), [&](LegSet second) { visit(legs ^ second, second); });
}

}  // namespace femto::generate

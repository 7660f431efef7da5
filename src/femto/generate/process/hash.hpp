#pragma once

#include <bit>
#include <cstdint>

namespace femto::generate {

/// Folds numbers into a hash, with the mixing function of SplitMix64.
template <class... Values>
std::uint64_t mix(std::uint64_t hash, Values... values) {
  for (const double value : {static_cast<double>(values)...}) {
    hash = (hash ^ std::bit_cast<std::uint64_t>(value + 0.0)) + 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 30)) * 0xbf58476d1ce4e5b9;
    hash = (hash ^ (hash >> 27)) * 0x94d049bb133111eb;
    hash ^= hash >> 31;
  }
  return hash;
}

}  // namespace femto::generate

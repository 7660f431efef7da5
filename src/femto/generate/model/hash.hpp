#pragma once

#include <bit>
#include <cmath>
#include <complex>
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

/// Folds in value/unit. Ratios that are equal but for rounding must hash alike, so only their first bits
/// count.
inline std::uint64_t mix_ratio(std::uint64_t hash, std::complex<double> value, std::complex<double> unit) {
  constexpr int kept_bits = 36;
  if (value == 0.0) return mix(hash, 0);
  const std::complex<double> ratio = value / unit;
  // The 0.7 keeps a power of two, which is the commonest size, away from where the exponent changes.
  const int exponent = std::ilogb(0.7 * (std::abs(ratio.real()) + std::abs(ratio.imag())));
  const double scale = std::ldexp(1.0, kept_bits - exponent);
  return mix(hash, exponent, std::nearbyint(scale * ratio.real()), std::nearbyint(scale * ratio.imag()));
}

}  // namespace femto::generate

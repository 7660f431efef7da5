#pragma once

// Elementary functions from +, -, *, / and square roots alone. Unlike a vendor's, they give the same bits on
// every back end, so no device stops a round earlier or picks another parent.

#include <cmath>
#include <limits>
#include <numbers>

#include "femto/compute/kernel.hpp"
#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

using compute::Index;
using compute::Lanes;

// These let one formula serve for lanes and for a plain double.
template <class To, class From>
  requires std::is_arithmetic_v<From>
FEMTO_INLINE To bits_as(From x) {
  return __builtin_bit_cast(To, x);
}
template <int bits>
FEMTO_INLINE std::int64_t shift_left(std::int64_t i) {
  return i << bits;
}
template <int bits>
FEMTO_INLINE std::int64_t shift_right(std::int64_t i) {
  return i >> bits;
}
FEMTO_INLINE double to_real(std::int64_t i) { return static_cast<double>(i); }
FEMTO_INLINE double max(double a, double b) { return a > b ? a : b; }
FEMTO_INLINE double min(double a, double b) { return a < b ? a : b; }

template <class T>
inline constexpr int mantissa_bits = std::numeric_limits<T>::digits - 1;

/// (-ln 2)^n / n!
template <int n>
inline constexpr double halving_term = halving_term<n - 1> * -std::numbers::ln2 / n;
template <>
inline constexpr double halving_term<0> = 1;

/// Every second term of the series of 2^-r, from `first` to `last`, as a polynomial in r².
template <class T, int first, int last, class V>
FEMTO_INLINE V halving_series(V r2) {
  if constexpr (first + 2 > last) {
    return static_cast<T>(halving_term<first>);
  } else {
    return halving_series<T, first + 2, last>(r2) * r2 + static_cast<T>(halving_term<first>);
  }
}

/// 1/first + x/(first + 2) + x²/(first + 4) + ..., up to 1/last.
template <class T, int first, int last, class V>
FEMTO_INLINE V odd_series(V x) {
  if constexpr (first == last) {
    return T{1} / first;
  } else {
    return odd_series<T, first + 2, last>(x) * x + T{1} / first;
  }
}

/// 2^-r for |r| ≤ ½: to 1e-11 by the series, or to 2e-7 by interpolation at Chebyshev's nodes.
template <class T, class V>
FEMTO_INLINE V power_of_half_near_zero(V r) {
  const V r2 = r * r;
  if constexpr (sizeof(T) == 8) {
    return halving_series<T, 0, 9>(r2) + r * halving_series<T, 1, 9>(r2);
  } else {
    return ((r2 * 0.00967603192F + 0.240221075F) * r2 + 1.00000008F) -
           r * ((r2 * 0.00133908634F + 0.0555035711F) * r2 + 0.693147188F);
  }
}

/// 2^-u for u from 0 to 110, or to 500 in double. `V` is `Lanes<T>` or `double`.
template <class T, class V>
FEMTO_INLINE V unclamped_power_of_half(V u) {
  // Subtracting from this rounds to a whole number, whose negative is then in the lowest bits.
  constexpr T rounder = T{1.5} * static_cast<T>(Index<T>{1} << mantissa_bits<T>);
  const V whole = rounder - u;
  const V series = power_of_half_near_zero<T>(u + (whole - rounder));
  // With u = n + r for a whole n, 2^-u is 2^-r with n taken from its exponent.
  return bits_as<T>(bits_as<Index<T>>(series) + shift_left<mantissa_bits<T>>(bits_as<Index<T>>(whole)));
}

/// For any u ≥ 0, but no less than at that limit, which keeps products clear of the slow subnormal numbers.
template <class T, class V>
FEMTO_INLINE V power_of_half(V u) {
  return unclamped_power_of_half<T>(min(u, V(T{sizeof(T) == 8 ? 500 : 110})));
}

/// max(0, ln x) for finite x.
template <class T, class V>
FEMTO_INLINE V positive_log(V x) {
  const auto bits = bits_as<Index<T>>(max(x, V(T{1})));
  const auto root_half = bits_as<Index<T>>(V(std::numbers::sqrt2_v<T> / 2));
  const auto exponent = shift_right<mantissa_bits<T>>(bits - root_half);
  const V mantissa = bits_as<T>(bits - shift_left<mantissa_bits<T>>(exponent));
  // ln m = 2 artanh((m - 1)/(m + 1)), with m between √½ and √2.
  const V s = (mantissa - T{1}) / (mantissa + T{1});
  constexpr int last = sizeof(T) == 8 ? 13 : 9;
  return to_real(exponent) * std::numbers::ln2_v<T> + (s + s) * odd_series<T, 1, last>(s * s);
}

template <class V>
struct Point {
  V x, y, z;

  FEMTO_INLINE friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
  FEMTO_INLINE friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
  FEMTO_INLINE friend Point operator*(Point a, V factor) {
    return {a.x * factor, a.y * factor, a.z * factor};
  }
  FEMTO_INLINE V squared() const { return x * x + y * y + z * z; }
};

FEMTO_INLINE Lanes<float> pseudorapidity(Point<Lanes<float>> at) {
  const Lanes<float> r2 = max(square(at.x) + square(at.y), static_cast<float>(least_radius_squared));
  return copysign(positive_log<float>((sqrt(r2 + square(at.z)) + abs(at.z)) / sqrt(r2)), at.z);
}

FEMTO_INLINE Lanes<float> azimuth(Point<Lanes<float>> at) {
  // Each step halves the angle between the vector and the nearer half of the x axis.
  Lanes<float> along = abs(at.x);
  for (int step = 0; step < 2; ++step)
    along += sqrt(max(square(along) + square(at.y), static_cast<float>(least_radius_squared)));
  const Lanes<float> slope = abs(at.y) / along;
  // The angle is now at most π/8, where the series of atan has converged to a float's precision by this term.
  const Lanes<float> angle = 4 * slope * odd_series<float, 1, 17>(-square(slope));
  return copysign(select(at.x < 0, std::numbers::pi_v<float> - angle, angle), at.y);
}

/// |Δφ| the short way round.
FEMTO_INLINE double azimuth_gap(float a, float b) {
  const double gap = std::abs(double{a} - double{b});
  return min(gap, 2 * double{std::numbers::pi_v<float>} - gap);  // a float's own half turn keeps ties
}

/// Δη² + Δφ² of a small step, from the derivatives at its middle. Subtracting two angles would lose the
/// digits that the stopping rule looks at. With η = asinh(z/r), those are dη = (dz - z dr/r)/√(r² + z²) and
/// dφ = (x dy - y dx)/r².
template <class T, class V>
FEMTO_INLINE V angular_step_squared(Point<V> from, Point<V> step) {
  const Point<V> at = from + step * V(T{0.5});
  const V r2 = max(at.x * at.x + at.y * at.y, V(static_cast<T>(least_radius_squared)));
  const V inverse = T{1} / r2;
  const V dphi = (at.x * step.y - at.y * step.x) * inverse;
  const V rise = step.z - at.z * (at.x * step.x + at.y * step.y) * inverse;
  return dphi * dphi + rise * rise / (r2 + at.z * at.z);
}

}  // namespace femto::pflow

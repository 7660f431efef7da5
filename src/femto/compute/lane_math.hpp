#pragma once

// Functions on lanes that every back end builds in the same way from its own primitives. Part of kernel.hpp.

#include <limits>
#include <numbers>

namespace femto::compute {

template <class T>
FEMTO_INLINE Lanes<T> square(Lanes<T> x) {
  return x * x;
}

/// NaN becomes `low`.
template <class T>
FEMTO_INLINE Lanes<T> clamp(Lanes<T> x, std::type_identity_t<Lanes<T>> low,
                            std::type_identity_t<Lanes<T>> high) {
  return select(x > low, select(x < high, x, high), low);
}

template <class T>
FEMTO_INLINE Mask<T> is_finite(Lanes<T> x) {
  return abs(x) <= std::numeric_limits<T>::max();
}

/// For positive x.
template <class T>
FEMTO_INLINE Lanes<T> pow(Lanes<T> x, std::type_identity_t<Lanes<T>> exponent) {
  return exp(exponent * log(x));
}

template <class T>
FEMTO_INLINE Lanes<T> tan(Lanes<T> x) {
  return sin(x) / cos(x);
}

template <class T>
FEMTO_INLINE Lanes<T> atan2(Lanes<T> y, Lanes<T> x) {
  constexpr T pi = std::numbers::pi_v<T>;
  const Mask<T> steep = abs(y) > abs(x);
  const Lanes<T> larger = max(abs(x), abs(y));
  const Lanes<T> octant = atan(select(larger == 0, Lanes<T>(0), min(abs(x), abs(y)) / larger));
  const Lanes<T> quadrant = select(steep, pi / 2 - octant, octant);
  return copysign(select(x < 0, pi - quadrant, quadrant), y);
}

/// The last index in [0, count) whose entry in the ascending `knots` is at most x; 0 if there is none.
template <class T>
FEMTO_INLINE Lanes<Index<T>> find_interval(Span<const T> knots, std::size_t count, Lanes<T> x) {
  Lanes<Index<T>> low = 0;
  for (; count > 1; count -= count / 2) {
    const Lanes<Index<T>> middle = low + static_cast<Index<T>>(count / 2);
    low = select(gather(knots, middle) <= x, middle, low);
  }
  return low;
}

}  // namespace femto::compute

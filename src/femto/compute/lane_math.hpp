#pragma once

// Functions on lanes that every back end builds in the same way from its own primitives. Part of kernel.hpp.

#include <cstring>
#include <numbers>

#include "femto/compute/scalars.hpp"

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
  return abs(x) <= Limits<T>::max;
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

#ifndef FEMTO_HAS_FLOAT_PAIR
/// Two floats for a lane of doubles, where there is one lane.
struct FloatPair {
  Lanes<float> parts[2];

  FEMTO_INLINE static FloatPair of(Lanes<double> first, Lanes<double> second) {
    return {{narrow(first), narrow(second)}};
  }
  FEMTO_INLINE Lanes<double> first() const { return copy_bits<float>(parts[0]); }
  FEMTO_INLINE Lanes<double> second() const { return copy_bits<float>(parts[1]); }
  FEMTO_INLINE friend FloatPair fma(float a, FloatPair b, FloatPair c) {
    return {{fma(Lanes<float>(a), b.parts[0], c.parts[0]), fma(Lanes<float>(a), b.parts[1], c.parts[1])}};
  }

  /// The same bits, to keep in scratch memory.
  FEMTO_INLINE Lanes<double> packed() const { return copy_bits<double>(*this); }
  FEMTO_INLINE static FloatPair unpack(Lanes<double> bits) { return copy_bits<FloatPair>(bits); }

 private:
  template <class To, class From>
  FEMTO_INLINE static To copy_bits(const From& from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    memcpy(static_cast<void*>(&to), &from, sizeof to);
    return to;
  }
  FEMTO_INLINE static float narrow(Lanes<double> value) {
    return static_cast<float>(copy_bits<double>(value));
  }
};
#endif

}  // namespace femto::compute

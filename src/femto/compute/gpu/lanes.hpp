#pragma once

// `Lanes<T>` on a GPU: one number, since the hardware makes vectors of threads. cpu/lanes.hpp documents the
// interface, which is the same.

#include <cstdint>
#include <type_traits>

#include "femto/compute/gpu/target.hpp"
#include "femto/compute/view.hpp"

namespace femto::compute {

template <class T>
using Index = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

template <class T>
struct Mask {
  bool raw;

  FEMTO_INLINE static Mask filled(bool value) { return {value}; }
  template <class U>
  FEMTO_INLINE Mask<U> as() const {
    static_assert(sizeof(U) == sizeof(T));
    return {raw};
  }

  FEMTO_INLINE friend Mask operator&(Mask a, Mask b) { return {a.raw && b.raw}; }
  FEMTO_INLINE friend Mask operator|(Mask a, Mask b) { return {a.raw || b.raw}; }
  FEMTO_INLINE friend Mask operator!(Mask a) { return {!a.raw}; }
  FEMTO_INLINE Mask& operator&=(Mask other) { return *this = *this & other; }
  FEMTO_INLINE Mask& operator|=(Mask other) { return *this = *this | other; }
  FEMTO_INLINE friend bool any(Mask a) { return a.raw; }
  FEMTO_INLINE friend bool all(Mask a) { return a.raw; }
};

template <class T>
struct Lanes {
  static constexpr std::size_t width = 1;
  T raw;

  Lanes() = default;
  FEMTO_INLINE Lanes(T value) : raw(value) {}

  FEMTO_INLINE friend Lanes operator+(Lanes a, Lanes b) { return a.raw + b.raw; }
  FEMTO_INLINE friend Lanes operator-(Lanes a, Lanes b) { return a.raw - b.raw; }
  FEMTO_INLINE friend Lanes operator*(Lanes a, Lanes b) { return a.raw * b.raw; }
  FEMTO_INLINE friend Lanes operator/(Lanes a, Lanes b) { return a.raw / b.raw; }
  FEMTO_INLINE friend Lanes operator-(Lanes a) { return -a.raw; }
  FEMTO_INLINE Lanes& operator+=(Lanes other) { return *this = *this + other; }
  FEMTO_INLINE Lanes& operator-=(Lanes other) { return *this = *this - other; }
  FEMTO_INLINE Lanes& operator*=(Lanes other) { return *this = *this * other; }
  FEMTO_INLINE Lanes& operator/=(Lanes other) { return *this = *this / other; }

  FEMTO_INLINE friend Lanes operator&(Lanes a, Lanes b) { return a.raw & b.raw; }
  FEMTO_INLINE friend Lanes operator|(Lanes a, Lanes b) { return a.raw | b.raw; }
  FEMTO_INLINE friend Lanes operator^(Lanes a, Lanes b) { return a.raw ^ b.raw; }

  FEMTO_INLINE friend Mask<T> operator==(Lanes a, Lanes b) { return {a.raw == b.raw}; }
  FEMTO_INLINE friend Mask<T> operator!=(Lanes a, Lanes b) { return {a.raw != b.raw}; }
  FEMTO_INLINE friend Mask<T> operator<(Lanes a, Lanes b) { return {a.raw < b.raw}; }
  FEMTO_INLINE friend Mask<T> operator>(Lanes a, Lanes b) { return {a.raw > b.raw}; }
  FEMTO_INLINE friend Mask<T> operator>=(Lanes a, Lanes b) { return {a.raw >= b.raw}; }
  FEMTO_INLINE friend Mask<T> operator<=(Lanes a, Lanes b) { return {a.raw <= b.raw}; }

  template <class U>
  FEMTO_INLINE friend Lanes select(Mask<U> mask, Lanes yes, Lanes no) {
    return mask.template as<T>().raw ? yes.raw : no.raw;
  }

  FEMTO_INLINE friend Lanes min(Lanes a, Lanes b) { return a.raw < b.raw ? a.raw : b.raw; }
  FEMTO_INLINE friend Lanes max(Lanes a, Lanes b) { return a.raw > b.raw ? a.raw : b.raw; }
  FEMTO_INLINE friend Lanes abs(Lanes a) {
    if constexpr (std::is_integral_v<T>) {
      return a.raw < 0 ? -a.raw : a.raw;
    } else {
      return target::math::fabs(a.raw);
    }
  }
  FEMTO_INLINE friend Lanes sqrt(Lanes a) { return target::math::sqrt(a.raw); }
  FEMTO_INLINE friend Lanes floor(Lanes a) { return target::math::floor(a.raw); }
  FEMTO_INLINE friend Lanes copysign(Lanes size, Lanes sign) {
    return target::math::copysign(size.raw, sign.raw);
  }

  FEMTO_INLINE friend Lanes fma(Lanes a, Lanes b, Lanes c) { return target::math::fma(a.raw, b.raw, c.raw); }
  FEMTO_INLINE friend Lanes fnma(Lanes a, Lanes b, Lanes c) {
    return target::math::fma(-a.raw, b.raw, c.raw);
  }

  FEMTO_INLINE friend Lanes log(Lanes x) { return target::math::log(x.raw); }
  FEMTO_INLINE friend Lanes exp(Lanes x) { return target::math::exp(x.raw); }
  FEMTO_INLINE friend Lanes atan(Lanes x) { return target::math::atan(x.raw); }
  FEMTO_INLINE friend Lanes sin(Lanes x) { return target::math::sin(x.raw); }
  FEMTO_INLINE friend Lanes cos(Lanes x) { return target::math::cos(x.raw); }
};

template <class T>
FEMTO_INLINE Lanes<Index<T>> to_index(Lanes<T> x) {
  return static_cast<std::int32_t>(x.raw);
}

FEMTO_INLINE Lanes<double> to_real(Lanes<std::int64_t> i) { return static_cast<double>(i.raw); }
FEMTO_INLINE Lanes<float> to_real(Lanes<std::int32_t> i) { return static_cast<float>(i.raw); }

template <class To, class From>
FEMTO_INLINE Lanes<To> bits_as(Lanes<From> x) {
  return __builtin_bit_cast(To, x.raw);
}

template <int bits, class T>
FEMTO_INLINE Lanes<T> shift_left(Lanes<T> i) {
  return i.raw << bits;
}
template <int bits, class T>
FEMTO_INLINE Lanes<T> shift_right(Lanes<T> i) {
  return i.raw >> bits;
}

template <class T>
FEMTO_INLINE Lanes<std::remove_const_t<T>> gather(Span<T> table, Lanes<Index<T>> index) {
  return table[static_cast<std::size_t>(index.raw)];
}

template <std::size_t count, class T>
FEMTO_INLINE Lanes<T> gather_first(Span<const T> table, Lanes<Index<T>> index) {
  return gather(table, index);
}

}  // namespace femto::compute

#pragma once

// `Lanes<T>` on a CPU: one vector register of Highway's static target, as a value type with operators.

#include <cstdint>
#include <limits>
#include <type_traits>

#include <hwy/highway.h>
// After highway.h, which it needs.
#include <hwy/contrib/math/math-inl.h>

#include "femto/compute/view.hpp"

#ifdef FEMTO_VECTOR_BYTES
static_assert(HWY_MAX_BYTES >= FEMTO_VECTOR_BYTES &&
                  sizeof(hwy::HWY_NAMESPACE::Vec<hwy::HWY_NAMESPACE::ScalableTag<double>>) ==
                      FEMTO_VECTOR_BYTES,
              "Highway chose a narrower target than this plug-in is meant for");
#endif

namespace femto::compute {

namespace simd = hwy::HWY_NAMESPACE;

/// The integer whose lanes match those of `T`: 64 bits for double, 32 for float.
template <class T>
using Index = std::conditional_t<sizeof(T) == 8, std::int64_t, std::int32_t>;

template <class T>
inline constexpr simd::ScalableTag<T> lane_tag{};

template <class T>
struct Mask {
  simd::Mask<simd::ScalableTag<T>> raw;

  FEMTO_INLINE static Mask filled(bool value) {
    return {simd::FirstN(lane_tag<T>, value ? 64 / sizeof(T) : 0)};
  }
  /// The same truth values, for lanes of another type of the same size.
  template <class U>
  FEMTO_INLINE Mask<U> as() const {
    return {simd::RebindMask(lane_tag<U>, raw)};
  }

  FEMTO_INLINE friend Mask operator&(Mask a, Mask b) { return {simd::And(a.raw, b.raw)}; }
  FEMTO_INLINE friend Mask operator|(Mask a, Mask b) { return {simd::Or(a.raw, b.raw)}; }
  FEMTO_INLINE friend Mask operator!(Mask a) { return {simd::Not(a.raw)}; }
  FEMTO_INLINE Mask& operator&=(Mask other) { return *this = *this & other; }
  FEMTO_INLINE Mask& operator|=(Mask other) { return *this = *this | other; }
  FEMTO_INLINE friend bool any(Mask a) { return !simd::AllFalse(lane_tag<T>, a.raw); }
  FEMTO_INLINE friend bool all(Mask a) { return simd::AllTrue(lane_tag<T>, a.raw); }
};

/// `T` is double, float, or their `Index`. Integers have no division, and those of 64 bits no multiplication.
template <class T>
struct Lanes {
  using Raw = simd::Vec<simd::ScalableTag<T>>;
  static constexpr std::size_t width = simd::MaxLanes(simd::ScalableTag<T>{});
  Raw raw;

  Lanes() = default;
  FEMTO_INLINE Lanes(T value) : raw(simd::Set(lane_tag<T>, value)) {}
  FEMTO_INLINE explicit Lanes(Raw vector) : raw(vector) {}

  FEMTO_INLINE friend Lanes operator+(Lanes a, Lanes b) { return Lanes(simd::Add(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator-(Lanes a, Lanes b) { return Lanes(simd::Sub(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator*(Lanes a, Lanes b) { return Lanes(simd::Mul(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator/(Lanes a, Lanes b) { return Lanes(simd::Div(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator-(Lanes a) { return Lanes(simd::Neg(a.raw)); }
  FEMTO_INLINE Lanes& operator+=(Lanes other) { return *this = *this + other; }
  FEMTO_INLINE Lanes& operator-=(Lanes other) { return *this = *this - other; }
  FEMTO_INLINE Lanes& operator*=(Lanes other) { return *this = *this * other; }
  FEMTO_INLINE Lanes& operator/=(Lanes other) { return *this = *this / other; }

  /// For integers that hold sets, a bit for each member.
  FEMTO_INLINE friend Lanes operator&(Lanes a, Lanes b) { return Lanes(simd::And(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator|(Lanes a, Lanes b) { return Lanes(simd::Or(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes operator^(Lanes a, Lanes b) { return Lanes(simd::Xor(a.raw, b.raw)); }

  FEMTO_INLINE friend Mask<T> operator==(Lanes a, Lanes b) { return {simd::Eq(a.raw, b.raw)}; }
  FEMTO_INLINE friend Mask<T> operator!=(Lanes a, Lanes b) { return !Mask<T>{simd::Eq(a.raw, b.raw)}; }
  FEMTO_INLINE friend Mask<T> operator<(Lanes a, Lanes b) { return {simd::Lt(a.raw, b.raw)}; }
  FEMTO_INLINE friend Mask<T> operator>(Lanes a, Lanes b) { return b < a; }
  FEMTO_INLINE friend Mask<T> operator>=(Lanes a, Lanes b) { return b <= a; }
  FEMTO_INLINE friend Mask<T> operator<=(Lanes a, Lanes b) {
    if constexpr (std::is_integral_v<T>) {
      return !(b < a);
    } else {
      return {simd::Le(a.raw, b.raw)};
    }
  }

  template <class U>
  FEMTO_INLINE friend Lanes select(Mask<U> mask, Lanes yes, Lanes no) {
    return Lanes(simd::IfThenElse(mask.template as<T>().raw, yes.raw, no.raw));
  }

  /// Which operand a NaN gives differs between back ends; `clamp` has a rule.
  FEMTO_INLINE friend Lanes min(Lanes a, Lanes b) { return Lanes(simd::Min(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes max(Lanes a, Lanes b) { return Lanes(simd::Max(a.raw, b.raw)); }
  FEMTO_INLINE friend Lanes abs(Lanes a) { return Lanes(simd::Abs(a.raw)); }
  FEMTO_INLINE friend Lanes sqrt(Lanes a) { return Lanes(simd::Sqrt(a.raw)); }
  FEMTO_INLINE friend Lanes floor(Lanes a) { return Lanes(simd::Floor(a.raw)); }
  FEMTO_INLINE friend Lanes copysign(Lanes size, Lanes sign) {
    return Lanes(simd::CopySign(size.raw, sign.raw));
  }

  /// a b + c and c - a b, rounded once where the hardware can.
  FEMTO_INLINE friend Lanes fma(Lanes a, Lanes b, Lanes c) {
    return Lanes(simd::MulAdd(a.raw, b.raw, c.raw));
  }
  FEMTO_INLINE friend Lanes fnma(Lanes a, Lanes b, Lanes c) {
    return Lanes(simd::NegMulAdd(a.raw, b.raw, c.raw));
  }

  // Highway returns plausible numbers outside a function's domain; these return what <cmath> would.
  friend Lanes log(Lanes x) {
    const Lanes inside(simd::Log(lane_tag<T>, x.raw));
    return select((x > 0) & (x < infinity()), inside, select(x == 0, -infinity(), select(x > 0, x, nan())));
  }
  friend Lanes exp(Lanes x) {
    constexpr T overflow = sizeof(T) == 8 ? 709.78 : 88.72;
    const Lanes inside(simd::Exp(lane_tag<T>, max(min(x, overflow), -2 * overflow).raw));
    return select(x <= overflow, inside, x + infinity());
  }
  friend Lanes atan(Lanes x) { return select(x == x, Lanes(simd::Atan(lane_tag<T>, x.raw)), x); }  // NOLINT
  /// NaN beyond 39000, where the range reduction loses its accuracy.
  friend Lanes sin(Lanes x) {
    return periodic(x, [](Raw a) { return simd::Sin(lane_tag<T>, a); });
  }
  friend Lanes cos(Lanes x) {
    return periodic(x, [](Raw a) { return simd::Cos(lane_tag<T>, a); });
  }

 private:
  FEMTO_INLINE static Lanes infinity() { return std::numeric_limits<T>::infinity(); }
  FEMTO_INLINE static Lanes nan() { return std::numeric_limits<T>::quiet_NaN(); }
  template <class Function>
  FEMTO_INLINE static Lanes periodic(Lanes x, Function function) {
    const Mask<T> inside = abs(x) < 39000;
    return select(inside, Lanes(function(select(inside, x, Lanes(0)).raw)), nan());
  }
};

/// Rounds down a number in [0, 2^31).
template <class T>
FEMTO_INLINE Lanes<Index<T>> to_index(Lanes<T> x) {
  if constexpr (sizeof(T) == 8) {
    const simd::Rebind<std::int32_t, simd::ScalableTag<T>> narrow;
    return Lanes<Index<T>>(simd::PromoteTo(lane_tag<Index<T>>, simd::DemoteTo(narrow, x.raw)));
  } else {
    return Lanes<Index<T>>(simd::ConvertTo(lane_tag<Index<T>>, x.raw));
  }
}

FEMTO_INLINE Lanes<double> to_real(Lanes<std::int64_t> i) {
  return Lanes<double>(simd::ConvertTo(lane_tag<double>, i.raw));
}
FEMTO_INLINE Lanes<float> to_real(Lanes<std::int32_t> i) {
  return Lanes<float>(simd::ConvertTo(lane_tag<float>, i.raw));
}

/// The same bits as another type of the same size.
template <class To, class From>
FEMTO_INLINE Lanes<To> bits_as(Lanes<From> x) {
  return Lanes<To>(simd::BitCast(lane_tag<To>, x.raw));
}

/// For integers. A shift to the right keeps the sign.
template <int bits, class T>
FEMTO_INLINE Lanes<T> shift_left(Lanes<T> i) {
  return Lanes<T>(simd::ShiftLeft<bits>(i.raw));
}
template <int bits, class T>
FEMTO_INLINE Lanes<T> shift_right(Lanes<T> i) {
  return Lanes<T>(simd::ShiftRight<bits>(i.raw));
}

/// table[index] in each lane. Every index must be inside the table.
template <class T>
FEMTO_INLINE Lanes<std::remove_const_t<T>> gather(Span<T> table, Lanes<Index<T>> index) {
  using Value = std::remove_const_t<T>;
  assert(all((index >= 0) & (index < static_cast<Index<T>>(table.size()))));
  return Lanes<Value>(simd::GatherIndex(lane_tag<Value>, table.address(), index.raw));
}

/// `gather` among the first `count` entries. Where they fill only a few registers, shuffles are several times
/// faster.
template <std::size_t count, class T>
FEMTO_INLINE Lanes<T> gather_first(Span<const T> table, Lanes<Index<T>> index) {
  constexpr std::size_t width = Lanes<T>::width;
  if constexpr (count % width == 0 && count <= 4 * width) {
    const auto within =
        simd::IndicesFromVec(lane_tag<T>, simd::And(index.raw, Lanes<Index<T>>(width - 1).raw));
    const auto from = [&](std::size_t first) {
      return Lanes<T>(
          simd::TableLookupLanes(simd::LoadU(lane_tag<T>, &table.slice(first, width)[0]), within));
    };
    Lanes<T> found = from(0);
    for (std::size_t first = width; first < count; first += width)
      found = select(index < static_cast<Index<T>>(first), found, from(first));
    return found;
  } else {
    return gather(table, index);
  }
}

#if HWY_TARGET != HWY_SCALAR
#define FEMTO_HAS_FLOAT_PAIR
/// Two floats for each lane of doubles, in one register: twice the arithmetic for an instruction.
struct FloatPair {
  Lanes<float> both;

  FEMTO_INLINE static FloatPair of(Lanes<double> first, Lanes<double> second) {
    return {Lanes<float>(
        simd::Combine(lane_tag<float>, simd::DemoteTo(half, second.raw), simd::DemoteTo(half, first.raw)))};
  }
  FEMTO_INLINE Lanes<double> first() const {
    return Lanes<double>(simd::PromoteTo(lane_tag<double>, simd::LowerHalf(half, both.raw)));
  }
  FEMTO_INLINE Lanes<double> second() const {
    return Lanes<double>(simd::PromoteTo(lane_tag<double>, simd::UpperHalf(half, both.raw)));
  }
  FEMTO_INLINE friend FloatPair fma(float a, FloatPair b, FloatPair c) {
    return {fma(Lanes<float>(a), b.both, c.both)};
  }

  /// The same bits, to keep in scratch memory.
  FEMTO_INLINE Lanes<double> packed() const {
    return Lanes<double>(simd::BitCast(lane_tag<double>, both.raw));
  }
  FEMTO_INLINE static FloatPair unpack(Lanes<double> bits) {
    return {Lanes<float>(simd::BitCast(lane_tag<float>, bits.raw))};
  }

 private:
  static constexpr simd::Half<simd::ScalableTag<float>> half{};
};
#endif

}  // namespace femto::compute

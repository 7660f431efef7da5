#pragma once

#include "femto/core/portable.hpp"

namespace femto {

/// Contravariant components, with the metric (+, -, -, -). `T` is a number, or lanes of numbers.
template <class T>
struct FourVector {
  T e, x, y, z;

  FEMTO_INLINE friend FourVector operator+(const FourVector& a, const FourVector& b) {
    return {a.e + b.e, a.x + b.x, a.y + b.y, a.z + b.z};
  }
  FEMTO_INLINE friend FourVector operator-(const FourVector& a, const FourVector& b) {
    return {a.e - b.e, a.x - b.x, a.y - b.y, a.z - b.z};
  }
  FEMTO_INLINE friend FourVector operator*(const T& s, const FourVector& a) {
    return {s * a.e, s * a.x, s * a.y, s * a.z};
  }
  FEMTO_INLINE friend T dot(const FourVector& a, const FourVector& b) {
    return a.e * b.e - a.z * b.z - (a.x * b.x + a.y * b.y);
  }

  FEMTO_INLINE T pt2() const { return x * x + y * y; }
  FEMTO_INLINE T p2() const { return pt2() + z * z; }
  FEMTO_INLINE T mass2() const { return (e - z) * (e + z) - pt2(); }
};

using Momentum = FourVector<double>;

/// Takes `p` from the rest frame of `frame`, whose mass is given, to the frame in which `frame` is stated.
template <class T>
FEMTO_INLINE FourVector<T> boost_from_rest(const FourVector<T>& p, const FourVector<T>& frame,
                                           const T& mass) {
  const T e = (p.e * frame.e + p.x * frame.x + p.y * frame.y + p.z * frame.z) / mass;
  const T along = (p.e + e) / (frame.e + mass);
  return {e, p.x + along * frame.x, p.y + along * frame.y, p.z + along * frame.z};
}

template <class T>
FEMTO_INLINE FourVector<T> boost_to_rest(const FourVector<T>& p, const FourVector<T>& frame, const T& mass) {
  return boost_from_rest(p, FourVector<T>{frame.e, -frame.x, -frame.y, -frame.z}, mass);
}

}  // namespace femto

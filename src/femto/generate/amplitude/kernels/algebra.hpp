#pragma once

// Complex numbers, spinors and vectors on lanes. Real operands keep their own overloads, which is where the
// saving from real polarisation vectors comes from. Values are loaded from a `Scratch` or, where a group of
// threads shares a point, from a plain pointer.
//
// The Dirac matrices are in the chiral representation, with sigma^mu = (1, sigma) and
// sigmabar^mu = (1, -sigma), so a massless fermion needs only a two-component Weyl spinor. Two spinors of one
// hand form the Lorentz scalar a^T epsilon b = a0 b1 - a1 b0, with epsilon = i sigma_2. Dreiner, Haber and
// Martin (arXiv:0812.1594) review this formalism.

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {

struct Complex {
  Real re, im;
};

FEMTO_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
FEMTO_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
FEMTO_INLINE Complex operator-(Complex a) { return {-a.re, -a.im}; }
FEMTO_INLINE Complex operator*(Real a, Complex b) { return {a * b.re, a * b.im}; }
FEMTO_INLINE Complex operator*(Complex a, Real b) { return b * a; }
FEMTO_INLINE Complex operator*(Complex a, Complex b) {
  return {fnma(a.im, b.im, a.re * b.re), fma(a.im, b.re, a.re * b.im)};
}

/// c + a b and c - a b.
FEMTO_INLINE Complex fma(Real a, Complex b, Complex c) { return {fma(a, b.re, c.re), fma(a, b.im, c.im)}; }
FEMTO_INLINE Complex fnma(Real a, Complex b, Complex c) { return {fnma(a, b.re, c.re), fnma(a, b.im, c.im)}; }
FEMTO_INLINE Complex fma(Complex a, Real b, Complex c) { return fma(b, a, c); }
FEMTO_INLINE Complex fnma(Complex a, Real b, Complex c) { return fnma(b, a, c); }
FEMTO_INLINE Complex fma(Complex a, Complex b, Complex c) {
  return {fnma(a.im, b.im, fma(a.re, b.re, c.re)), fma(a.im, b.re, fma(a.re, b.im, c.im))};
}
FEMTO_INLINE Complex fnma(Complex a, Complex b, Complex c) {
  return {fma(a.im, b.im, fnma(a.re, b.re, c.re)), fnma(a.im, b.re, fnma(a.re, b.im, c.im))};
}

/// a + i b and a - i b.
FEMTO_INLINE Complex plus_i(Real a, Real b) { return {a, b}; }
FEMTO_INLINE Complex minus_i(Real a, Real b) { return {a, -b}; }
FEMTO_INLINE Complex plus_i(Complex a, Complex b) { return {a.re - b.im, a.im + b.re}; }
FEMTO_INLINE Complex minus_i(Complex a, Complex b) { return {a.re + b.im, a.im - b.re}; }

/// A scalar, a two-component spinor or a contravariant vector.
template <class Number, int size>
struct Components {
  Number at[size];

  FEMTO_INLINE Number& operator[](int i) { return at[i]; }
  FEMTO_INLINE const Number& operator[](int i) const { return at[i]; }

  FEMTO_INLINE static Components load(auto from) {
    Components value;
    for (int i = 0; i < size; ++i) {
      if constexpr (std::is_same_v<Number, Real>) {
        value[i] = from[i];
      } else {
        value[i] = {from[i], from[size + i]};
      }
    }
    return value;
  }

  FEMTO_INLINE void store(auto to) const {
    for (int i = 0; i < size; ++i) {
      if constexpr (std::is_same_v<Number, Real>) {
        to[i] = at[i];
      } else {
        to[i] = at[i].re;
        to[size + i] = at[i].im;
      }
    }
  }

  FEMTO_INLINE void add_to(auto to, Real factor) const {
    Components sum = load(to);
    for (int i = 0; i < size; ++i) sum[i] = fma(factor, at[i], sum[i]);
    sum.store(to);
  }

  template <class Factor>
  FEMTO_INLINE auto times(Factor factor) const {
    Components<decltype(factor * at[0]), size> product;
    for (int i = 0; i < size; ++i) product[i] = factor * at[i];
    return product;
  }
};

using Scalar = Components<Complex, 1>;
using Spinor = Components<Complex, 2>;
using RealVector = Components<Real, 4>;
using ComplexVector = Components<Complex, 4>;

/// The left half of a massive spinor, then the right.
struct DiracSpinor {
  Spinor left, right;
  FEMTO_INLINE static DiracSpinor load(auto from) { return {Spinor::load(from), Spinor::load(from + 4)}; }
};

/// A complex tensor of rank 2, which is too large for the registers and so stays where it is.
template <class Memory>
struct TensorAt {
  Memory at;
  FEMTO_INLINE static TensorAt load(Memory from) { return {from}; }
  FEMTO_INLINE Complex operator[](int i) const { return {at[i], at[16 + i]}; }
};

/// The values in an entry of a current.
template <class Value>
inline constexpr std::uint32_t entry_size = sizeof(Value) / sizeof(Real);
template <class Memory>
inline constexpr std::uint32_t entry_size<TensorAt<Memory>> = 32;

// The Lorentz-invariant product of two values of a kind.
template <class A, class B>
FEMTO_INLINE auto contract(const Components<A, 4>& a, const Components<B, 4>& b) {
  return fnma(a[3], b[3], fnma(a[2], b[2], fnma(a[1], b[1], a[0] * b[0])));
}
FEMTO_INLINE Complex contract(const Scalar& a, const Scalar& b) { return a[0] * b[0]; }
FEMTO_INLINE Complex contract(const Spinor& a, const Spinor& b) { return fnma(a[1], b[0], a[0] * b[1]); }
FEMTO_INLINE Complex contract(const DiracSpinor& a, const DiracSpinor& b) {
  return contract(a.left, b.left) - contract(a.right, b.right);
}

// a^{mu nu} b_{mu nu}, with i = 4 mu + nu. A term is negative if exactly one of its indices is spatial.
template <class Memory>
FEMTO_INLINE Complex contract(const TensorAt<Memory>& a, const TensorAt<Memory>& b) {
  Complex sum{0, 0};
  for (int i = 0; i < 16; ++i) sum = (i < 4) == (i % 4 == 0) ? fma(a[i], b[i], sum) : fnma(a[i], b[i], sum);
  return sum;
}

/// A slashed vector as it acts on a spinor of one hand, giving the other: v0 + v.sigma on a left one, and
/// v0 - v.sigma on a right one.
template <class Number>
struct Slashed {
  Number upper, lower;
  Complex above, below;

  FEMTO_INLINE Slashed(const Components<Number, 4>& v, bool on_left) {
    const Real sign = on_left ? 1.0 : -1.0;
    upper = fma(sign, v[3], v[0]);
    lower = fnma(sign, v[3], v[0]);
    above = sign * minus_i(v[1], v[2]);
    below = sign * plus_i(v[1], v[2]);
  }

  FEMTO_INLINE Spinor operator()(const Spinor& s) const {
    return {{fma(above, s[1], upper * s[0]), fma(below, s[0], lower * s[1])}};
  }
};

/// left^T epsilon sigma^mu right: the vector current of a fermion line, such as ubar gamma^mu P_R u.
FEMTO_INLINE ComplexVector spinor_current(const Spinor& left, const Spinor& right) {
  const Complex p00 = left[0] * right[0], p01 = left[0] * right[1], p10 = left[1] * right[0],
                p11 = left[1] * right[1];
  const Complex diagonal = p00 + p11;
  return {{p01 - p10, p00 - p11, {-diagonal.im, diagonal.re}, -(p01 + p10)}};
}

}  // namespace femto::generate

#pragma once

// External wave functions in the helicity basis, after Hagiwara and Zeppenfeld (Nucl. Phys. B 274, 1 (1986)).
// A particle counts as incoming if the momentum `p` that it brings in has positive energy, so crossing needs
// no other change. The phases of the states drop out of |M|^2, and are not all those of HELAS.

#include <numbers>

#include "femto/generate/amplitude/kernels/algebra.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"

namespace femto::generate {

/// A physical momentum in polar form. At rest it points along z, and along z its azimuth is zero.
struct Polar {
  Real sign, energy, size, cos_theta, sin_theta, cos_phi, sin_phi;

  FEMTO_INLINE explicit Polar(const Vector& p)
      : sign(copysign(Real(1), p.e)), energy(abs(p.e)), size(sqrt(p.p2())) {
    const Real pt = sqrt(p.pt2());
    const Real per_size = select(size > 0, 1 / size, Real(0));
    const Real per_pt = select(pt > 0, sign / pt, Real(0));
    cos_theta = select(size > 0, sign * p.z * per_size, Real(1));
    sin_theta = pt * per_size;
    cos_phi = select(pt > 0, p.x * per_pt, Real(1));
    sin_phi = p.y * per_pt;
  }
};

/// The solutions of the Dirac equation with the helicity h = -1 and then +1. Their left and right halves are
///   u_h = (sqrt(E - h |p|) chi_h, sqrt(E + h |p|) chi_h),
///   chi_- = (-exp(-i phi) sin(theta/2), cos(theta/2)),  chi_+ = (cos(theta/2), exp(i phi) sin(theta/2)).
/// For an outgoing particle the right half changes its sign, which makes u the spinor v of negative energy.
/// The root of E - |p| is taken as m/sqrt(E + |p|), in which nothing cancels.
FEMTO_INLINE void put_spinors(auto to, const External& leg, const Polar& k, Real mass) {
  // The smaller of cos(theta/2) and sin(theta/2) comes from the larger, which avoids a cancellation.
  const Real larger = sqrt(0.5 + 0.5 * abs(k.cos_theta));
  const Real smaller = 0.5 * k.sin_theta / larger;
  const Real cosine = select(k.cos_theta >= 0, larger, smaller);
  const Real sine = select(k.cos_theta >= 0, smaller, larger);
  const Spinor down = {{{-sine * k.cos_phi, sine * k.sin_phi}, {cosine, 0}}};
  const Spinor up = {{{cosine, 0}, {sine * k.cos_phi, sine * k.sin_phi}}};

  const Real large = sqrt(k.energy + k.size);
  down.times(large).store(to);
  if (leg.form != Form::dirac) return up.times(large).store(to + 4);
  const Real small = mass / large;
  down.times(k.sign * small).store(to + 4);
  up.times(small).store(to + 8);
  up.times(k.sign * large).store(to + 12);
}

// The linear polarisations e1 and e2 point along theta and phi, with no time component in the frame of the
// momenta, and the longitudinal one is (|p|, E p/|p|)/m. Any orthonormal basis gives the same sum over
// polarisations, so the real one serves unless helicities are asked for. Those are (e1 - i e2)/sqrt(2) and
// (e1 + i e2)/sqrt(2).
FEMTO_INLINE void put_polarisations(auto to, const External& leg, const Polar& k, Real mass) {
  const RealVector along = {{1, k.sin_theta * k.cos_phi, k.sin_theta * k.sin_phi, k.cos_theta}};
  RealVector linear[3] = {{{0, k.cos_theta * k.cos_phi, k.cos_theta * k.sin_phi, -k.sin_theta}},
                          {{0, -k.sin_phi, k.cos_phi, 0}},
                          along};
  if (leg.replaced_by_momentum) linear[0] = linear[1] = along;
  if (leg.mass > 0) {
    linear[2] = along.times(k.energy / mass);
    linear[2][0] = k.size / mass;
  }
  if (leg.form == Form::real_vector) {
    linear[0].store(to);
    linear[1].store(to + 4);
    if (leg.mass > 0) linear[2].store(to + 8);
    return;
  }
  const Real norm = 1 / std::numbers::sqrt2;
  for (int i = 0; i < 4; ++i) {
    to[i] = to[8 + i] = norm * linear[0][i];
    to[4 + i] = -norm * linear[1][i];
    to[12 + i] = norm * linear[1][i];
    if (leg.mass > 0) to[16 + i] = linear[2][i], to[20 + i] = 0;
  }
}

// The states of spin 2, in the order -2, +2, -1, +1, 0: products of two polarisation vectors, with their
// Clebsch-Gordan coefficients. The state 0 has -1 where tables have +1, since these vectors lack the sign of
// Condon and Shortley.
FEMTO_DEVICE inline void put_tensors(auto to, const External& leg, const Polar& k, Real mass) {
  put_polarisations(to, {.form = Form::vector, .mass = leg.mass}, k, mass);
  const ComplexVector minus = ComplexVector::load(to), plus = ComplexVector::load(to + 8),
                      zero = leg.mass > 0 ? ComplexVector::load(to + 16) : minus;
  const Real root_half = 1 / std::numbers::sqrt2,
             root_sixth = 1 / (std::numbers::sqrt2 * std::numbers::sqrt3);
  for (int i = 0; i < 16; ++i) {
    const int a = i / 4, b = i % 4;
    const auto put = [&](int state, Complex value) {
      to[32 * state + i] = value.re, to[32 * state + 16 + i] = value.im;
    };
    put(0, minus[a] * minus[b]);
    put(1, plus[a] * plus[b]);
    if (leg.mass == 0) continue;
    put(2, root_half * fma(minus[a], zero[b], zero[a] * minus[b]));
    put(3, root_half * fma(plus[a], zero[b], zero[a] * plus[b]));
    put(4, root_sixth * (Real(2) * (zero[a] * zero[b]) - fma(plus[a], minus[b], minus[a] * plus[b])));
  }
}

template <bool general>
FEMTO_INLINE void put_wave_functions(auto to, const External& leg, const Vector& p) {
  if (leg.form == Form::scalar) return Scalar{{{1, 0}}}.store(to);
  const Polar k(p);
  const Real mass = leg.off_shell ? sqrt(p.mass2()) : Real(leg.mass);
  if (leg.form == Form::vector || leg.form == Form::real_vector) return put_polarisations(to, leg, k, mass);
  if (general && leg.form == Form::tensor) return put_tensors(to, leg, k, mass);
  put_spinors(to, leg, k, mass);
}

FEMTO_INLINE void keep_given_state(auto states, const External& leg, Real given) {
  const std::uint32_t size = form_size(leg.form);
  for (std::uint32_t state = 1; state < leg.given_among; ++state) {
    for (std::uint32_t i = 0; i < size; ++i)
      states[i] = select(given == state, Real(states[state * size + i]), Real(states[i]));
  }
}

FEMTO_INLINE void keep_states(auto states, const External& leg) {
  const std::uint32_t size = form_size(leg.form);
  for (std::uint32_t state = 0, kept = 0; state < most_states; ++state) {
    if ((leg.kept_states >> state & 1) == 0) continue;
    for (std::uint32_t i = 0; i < size; ++i) states[kept * size + i] = states[state * size + i];
    ++kept;
  }
}

}  // namespace femto::generate

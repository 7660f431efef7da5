#include "femto/generate/model/ufo/running_value.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace femto::generate::ufo {
namespace {

// What is left of a sum below this share of its terms is rounding. A limit on the size alone would also take
// the couplings of dimension 8, which are near 1e-12.
constexpr double cancelled_share = 1e-14;
// Beyond this a power of g_s is of no use, and could only take time.
constexpr int highest_power = 32;

double added_part(double a, double b) { return std::abs(a + b) < cancelled_share * std::abs(a) ? 0 : a + b; }

void add_power(RunningValue::Powers& powers, int power, Complex coefficient) {
  const auto place = std::ranges::lower_bound(powers, power, {}, &RunningValue::Powers::value_type::first);
  if (place != powers.end() && place->first == power) {
    place->second = added(place->second, coefficient);
  } else {
    powers.insert(place, {power, coefficient});
  }
}

RunningValue irregular(Complex value) {
  RunningValue result(value);
  result.is_irregular = true;
  return result;
}

bool is_whole(Complex z) { return z.imag() == 0 && z.real() == std::round(z.real()) && std::abs(z) <= 1000; }

}  // namespace

Complex added(Complex a, Complex b) {
  return {added_part(a.real(), b.real()), added_part(a.imag(), b.imag())};
}

Complex apply(Elementary function, Complex z) {
  z += Complex(0, 0);  // a negative zero would pick the other side of a cut
  // cos(pi/2) is to be zero.
  const auto periodic = [&](Complex result) { return std::abs(result) < 1e-15 * std::abs(z) ? 0 : result; };
  switch (function) {
    case Elementary::sqrt:
      return std::sqrt(z);
    case Elementary::exp:
      return std::exp(z);
    case Elementary::log:
      return std::log(z);
    case Elementary::sin:
      return periodic(std::sin(z));
    case Elementary::cos:
      return periodic(std::cos(z));
    case Elementary::tan:
      return periodic(std::tan(z));
    case Elementary::asin:
      return std::asin(z);
    case Elementary::acos:
      return std::acos(z);
    case Elementary::atan:
      return std::atan(z);
    case Elementary::sinh:
      return std::sinh(z);
    case Elementary::cosh:
      return std::cosh(z);
    case Elementary::tanh:
      return std::tanh(z);
    case Elementary::abs:
      return std::abs(z);
    case Elementary::real:
      return z.real();
    case Elementary::imag:
      return z.imag();
    case Elementary::conjugate:
      break;
  }
  return std::conj(z);
}

Complex raised(Complex base, Complex exponent) {
  if (base.imag() == 0 && exponent.imag() == 0 && (base.real() >= 0 || is_whole(exponent)))
    return std::pow(base.real(), exponent.real());
  if (!is_whole(exponent)) return std::pow(base + Complex(0, 0), exponent);
  Complex result = 1;
  for (int i = 0; i < std::abs(exponent.real()); ++i) result *= base;
  return exponent.real() < 0 ? 1.0 / result : result;
}

RunningValue RunningValue::alpha_s(double value) {
  RunningValue result(value);
  result.powers = {{2, 1 / (4 * std::numbers::pi)}};
  return result;
}

RunningValue operator+(RunningValue a, const RunningValue& b) {
  if (a.is_irregular || b.is_irregular) return irregular(added(a.value, b.value));
  if (a.runs() || b.runs()) {
    a.powers = a.as_powers();
    for (const auto& [power, coefficient] : b.as_powers()) add_power(a.powers, power, coefficient);
  }
  a.value = added(a.value, b.value);
  return a;
}

RunningValue operator*(const RunningValue& a, const RunningValue& b) {
  RunningValue result(a.value * b.value);
  if (!a.runs() && !b.runs()) return result;
  if (a.is_irregular || b.is_irregular) return irregular(result.value);
  for (const auto& [first, x] : a.as_powers()) {
    for (const auto& [second, y] : b.as_powers()) {
      if (std::abs(first + second) > highest_power) return irregular(result.value);
      add_power(result.powers, first + second, x * y);
    }
  }
  return result;
}

RunningValue raised(const RunningValue& base, const RunningValue& exponent) {
  RunningValue result(raised(base.value, exponent.value));
  if (!base.runs() && !exponent.runs()) return result;
  if (exponent.runs() || base.is_irregular) return irregular(result.value);
  const Complex power = exponent.value * static_cast<double>(base.powers[0].first);
  if (base.powers.size() == 1 && is_whole(power) && std::abs(power) <= highest_power) {
    result.powers = {{static_cast<int>(power.real()), raised(base.powers[0].second, exponent.value)}};
    return result;
  }
  if (!is_whole(exponent.value) || exponent.value.real() < 0) return irregular(result.value);
  result = Complex(1);
  for (int i = 0; i < exponent.value.real(); ++i) result = result * base;
  return result;
}

RunningValue apply(Elementary function, const RunningValue& x) {
  if (function == Elementary::sqrt && x.runs()) return raised(x, RunningValue(0.5));
  RunningValue result(apply(function, x.value));
  if (!x.runs()) return result;
  // g_s is real and positive, so these act on each coefficient.
  const bool is_linear =
      function >= Elementary::real || (function == Elementary::abs && x.powers.size() == 1);
  if (x.is_irregular || !is_linear) return irregular(result.value);
  for (const auto& [power, coefficient] : x.powers)
    result.powers.emplace_back(power, apply(function, coefficient));
  return result;
}

}  // namespace femto::generate::ufo

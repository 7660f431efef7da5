#pragma once

#include <complex>
#include <optional>
#include <utility>
#include <vector>

namespace femto::generate::ufo {

using Complex = std::complex<double>;

enum class Elementary {
  sqrt,
  exp,
  log,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  abs,
  real,
  imag,
  conjugate
};

/// On the principal branch.
Complex apply(Elementary function, Complex z);
Complex raised(Complex base, Complex exponent);
/// The sum, with a part that has cancelled down to rounding made exactly zero.
Complex added(Complex a, Complex b);

/// A number, and how it runs with the strong coupling g_s.
struct RunningValue {
  using Powers = std::vector<std::pair<int, Complex>>;

  RunningValue(Complex constant = 0) : value(constant) {}  // NOLINT(google-explicit-constructor)
  static RunningValue alpha_s(double value);

  Complex value;  ///< at the card's alpha_s
  /// The coefficient of each power of g_s that its formula has, even if that is zero. Empty for a constant.
  Powers powers;
  bool is_irregular = false;  ///< it runs, but not as a sum of powers

  Powers as_powers() const { return powers.empty() ? Powers{{0, value}} : powers; }
  /// For comparisons and exponents.
  std::optional<Complex> number() const { return value; }
  bool runs() const { return is_irregular || !powers.empty(); }

  friend RunningValue operator+(RunningValue a, const RunningValue& b);
  friend RunningValue operator*(const RunningValue& a, const RunningValue& b);
  friend RunningValue raised(const RunningValue& base, const RunningValue& exponent);
  friend RunningValue apply(Elementary function, const RunningValue& x);
};

}  // namespace femto::generate::ufo

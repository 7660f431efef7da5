// Instructions on floating-point numbers, comparisons, and conversions between types.

#include <cfenv>
#include <cmath>
#include <functional>
#include <limits>

#include "ptx/machine/opcode.hpp"

namespace femto::ptx {
namespace {

template <class T>
T fma_rounded_down(T a, T b, T c) {
  std::fesetround(FE_DOWNWARD);
  const volatile T factor = a;  // volatile keeps the sum between the two changes of the mode
  const volatile T result = std::fma(factor, b, c);
  std::fesetround(FE_TONEAREST);
  return result;
}

// The hardware looks at the upper half of the argument alone, and leaves the result's lower half zero.
double coarse_reciprocal(double x) {
  const auto upper_half = [](double value) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 32 << 32);
  };
  return upper_half(1 / upper_half(x));
}

template <class T>
Operation real_arithmetic(std::string_view name) {
  if (name == "add.rn") return computing<T, T>(std::plus());
  if (name == "sub.rn") return computing<T, T>(std::minus());
  if (name == "mul.rn") return computing<T, T>(std::multiplies());
  if (name == "div.rn") return computing<T, T>(std::divides());
  if (name == "fma.rn") return computing<T, T, T>([](T a, T b, T c) { return std::fma(a, b, c); });
  if (name == "fma.rm") return computing<T, T, T>([](T a, T b, T c) { return fma_rounded_down(a, b, c); });
  if (name == "rcp.rn") return computing<T>([](T a) { return 1 / a; });
  if (name == "sqrt.rn") return computing<T>([](T a) { return std::sqrt(a); });
  if (name == "neg") return computing<T>(std::negate());
  if (name == "abs") return computing<T>([](T a) { return std::abs(a); });
  if (name == "min") return computing<T, T>([](T a, T b) { return std::fmin(a, b); });
  if (name == "max") return computing<T, T>([](T a, T b) { return std::fmax(a, b); });
  if (name == "copysign") return computing<T, T>([](T sign, T size) { return std::copysign(size, sign); });
  if (name == "ex2.approx.ftz") return computing<T>([](T a) { return std::exp2(a); });
  if (name == "rcp.approx.ftz")
    return computing<T>([](T a) { return static_cast<T>(sizeof(T) == 8 ? coarse_reciprocal(a) : 1 / a); });
  return nullptr;
}

// A name that ends in "u" also holds where either side is NaN.
template <class T>
Operation comparison_of(std::string_view name) {
  if (name == "eq") return computing<T, T>(std::equal_to());
  if (name == "lt") return computing<T, T>(std::less());
  if (name == "le") return computing<T, T>(std::less_equal());
  if (name == "gt") return computing<T, T>(std::greater());
  if (name == "ge") return computing<T, T>(std::greater_equal());
  if (name == "ne") return computing<T, T>([](T a, T b) { return a < b || a > b; });
  if constexpr (std::is_floating_point_v<T>) {
    if (name == "neu") return computing<T, T>(std::not_equal_to());
    if (name == "equ") return computing<T, T>([](T a, T b) { return !std::islessgreater(a, b); });
    if (name == "ltu") return computing<T, T>([](T a, T b) { return !std::isgreaterequal(a, b); });
    if (name == "leu") return computing<T, T>([](T a, T b) { return !std::isgreater(a, b); });
    if (name == "gtu") return computing<T, T>([](T a, T b) { return !std::islessequal(a, b); });
    if (name == "geu") return computing<T, T>([](T a, T b) { return !std::isless(a, b); });
    if (name == "nan") return computing<T, T>([](T a, T b) { return std::isunordered(a, b); });
    if (name == "num") return computing<T, T>([](T a, T b) { return !std::isunordered(a, b); });
  }
  return nullptr;
}

// Unlike x86, a GPU gives the nearest integer to a number that is out of range.
template <class To, class From>
To saturated(From whole) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(whole))
      return static_cast<To>(sizeof(To) < 8 && sizeof(From) < 8 ? 0
                                                                : std::uint64_t{1} << (8 * sizeof(To) - 1));
    if (whole <= static_cast<From>(Limits::min())) return Limits::min();
    if (whole >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(whole);
}

template <class To, class From>
Operation conversion_of(std::string_view name) {
  if constexpr (std::is_floating_point_v<From>) {
    if (name == "cvt.rzi") return computing<From>([](From a) { return saturated<To>(std::trunc(a)); });
    if (name == "cvt.rni") return computing<From>([](From a) { return saturated<To>(std::nearbyint(a)); });
    if (name == "cvt.rmi") return computing<From>([](From a) { return saturated<To>(std::floor(a)); });
    if (name == "cvt.rpi") return computing<From>([](From a) { return saturated<To>(std::ceil(a)); });
    if (name == "cvt.sat" && std::is_same_v<To, From>)
      return computing<From>([](From a) { return a > 0 ? std::fmin(a, From{1}) : From{0}; });
  }
  if (name == "cvt" || name == "cvt.rn") return computing<From>([](From a) { return static_cast<To>(a); });
  return nullptr;
}

}  // namespace

Operation real_operation(const Opcode& opcode) {
  return for_real(opcode.type, [&]<class T>(T) { return real_arithmetic<T>(opcode.name); });
}

Operation comparison(const Opcode& opcode) {
  constexpr std::string_view stem = "setp.";
  if (!opcode.name.starts_with(stem)) return nullptr;
  return for_number(opcode.type,
                    [&]<class T>(T) { return comparison_of<T>(opcode.name.substr(stem.size())); });
}

Operation conversion(const Opcode& opcode) {
  return for_number(opcode.type, [&]<class To>(To) {
    return for_number(opcode.source_type,
                      [&]<class From>(From) { return conversion_of<To, From>(opcode.name); });
  });
}

}  // namespace femto::ptx

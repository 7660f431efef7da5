#include "femto/cc/hamiltonians/angular_momentum.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace femto::cc {
namespace {

// (x/2)!. The sums below alternate, and the long type makes up for what they cancel.
long double factorial_of_half(int x) {
  static const auto table = [] {
    std::array<long double, 400> values{1};
    for (std::size_t n = 1; n < values.size(); ++n) values[n] = values[n - 1] * static_cast<long double>(n);
    return values;
  }();
  return table.at(x / 2);
}

// The square of the triangle coefficient.
long double triangle_weight(int a, int b, int c) {
  return factorial_of_half(a + b - c) * factorial_of_half(a - b + c) * factorial_of_half(b + c - a) /
         factorial_of_half(a + b + c + 2);
}

}  // namespace

// Racah's sum in binomial coefficients, whose terms are whole numbers and so cancel with little rounding.
double clebsch_gordan(int j1, int m1, int j2, int m2, int total_j) {
  if (total_j < std::abs(j1 - j2) || total_j > j1 + j2 || std::abs(m1 + m2) > total_j) return 0;
  const auto binomial = [](int n, int k) {
    long double product = k >= 0 && k <= n ? 1 : 0;
    for (int i = 1; i <= std::min(k, n - k); ++i) product = product * (n + 1 - i) / i;
    return product;
  };
  const int lost = (j1 + j2 - total_j) / 2, down = (j1 - m1) / 2, up = (j2 + m2) / 2;
  long double sum = 0;
  for (int k = 0; k <= std::min({lost, down, up}); ++k)
    sum += (k % 2 == 0 ? 1 : -1) * binomial(lost, k) * binomial(j1 - lost, down - k) *
           binomial(j2 - lost, up - k);
  const long double above = binomial(j1, lost) * binomial(j2, lost);
  const long double below = binomial(lost + total_j + 1, lost) * binomial(j1, down) * binomial(j2, up) *
                            binomial(total_j, (total_j - m1 - m2) / 2);
  return static_cast<double>(sum * std::sqrt(above / below));
}

// Racah's formula, Edmonds (6.3.7).
double six_j(int a, int b, int c, int d, int e, int f) {
  if (!is_triangle(a, b, c) || !is_triangle(a, e, f) || !is_triangle(d, b, f) || !is_triangle(d, e, c))
    return 0;
  const std::array triads{a + b + c, a + e + f, d + b + f, d + e + c};
  const std::array quartets{a + b + d + e, b + c + e + f, a + c + d + f};
  long double sum = 0;
  for (int z = std::ranges::max(triads); z <= std::ranges::min(quartets); z += 2) {
    long double below = 1;
    for (const int triad : triads) below *= factorial_of_half(z - triad);
    for (const int quartet : quartets) below *= factorial_of_half(quartet - z);
    sum += phase_of(z) * factorial_of_half(z + 2) / below;
  }
  return static_cast<double>(sum * std::sqrt(triangle_weight(a, b, c) * triangle_weight(a, e, f) *
                                             triangle_weight(d, b, f) * triangle_weight(d, e, c)));
}

double recoupling(int a, int b, int c, int x, int y, int total_j) {
  return phase_of(b + c + x + y) * std::sqrt((x + 1) * (y + 1)) * six_j(b, a, x, c, total_j, y);
}

double RecouplingCache::operator()(int a, int b, int c, int x, int y, int total_j) {
  std::uint64_t key = 0;
  for (const int j : {a, b, c, x, y, total_j}) key = key << 10 | static_cast<std::uint64_t>(j);
  const auto [entry, is_new] = known_.try_emplace(key);
  if (is_new) entry->second = recoupling(a, b, c, x, y, total_j);
  return entry->second;
}

}  // namespace femto::cc

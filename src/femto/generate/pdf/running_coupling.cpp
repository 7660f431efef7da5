#include <algorithm>
#include <cmath>
#include <numbers>

#include "femto/generate/pdf/pdf_set.hpp"

namespace femto::generate {
namespace {

constexpr double z_mass = 91.188, bottom_mass = 4.7, charm_mass = 1.42;

// Takes alpha_s from one scale to a near one, by a Runge-Kutta step in ln Q^2.
double evolve(double alpha, double from, double to) {
  const double middle = std::sqrt(from * to);
  const int flavours = middle > bottom_mass ? 5 : middle > charm_mass ? 4 : 3;
  const auto slope = [flavours](double a) {
    constexpr double pi = std::numbers::pi;
    return -a * a * ((33 - 2 * flavours) / (12 * pi) + a * (153 - 19 * flavours) / (24 * pi * pi));
  };
  const double h = 2 * std::log(to / from);
  const double k1 = slope(alpha), k2 = slope(alpha + h * k1 / 2), k3 = slope(alpha + h * k2 / 2),
               k4 = slope(alpha + h * k3);
  return alpha + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6;
}

// Appends knots from the table's last one to `end`, stopping short of the Landau pole.
void extend(CouplingTable& table, double end) {
  const double start = table.q.back();
  const int steps = 1 + static_cast<int>(24 * std::abs(std::log(end / start)));
  for (int step = 1; step <= steps && (end > start || table.values.back() < 1); ++step) {
    const double q = start * std::pow(end / start, static_cast<double>(step) / steps);
    table.values.push_back(evolve(table.values.back(), table.q.back(), q));
    table.q.push_back(q);
  }
}

}  // namespace

double CouplingTable::two_loop_at(double alpha_s_at_mz, double q) {
  CouplingTable table{{z_mass}, {alpha_s_at_mz}};
  for (const double end : {bottom_mass, charm_mass, 1.0}) extend(table, std::max(end, q));
  return table.values.back();
}

CouplingTable CouplingTable::two_loop(double alpha_s_at_mz) {
  CouplingTable table{{z_mass}, {alpha_s_at_mz}};
  for (const double end : {bottom_mass, charm_mass, 1.0}) extend(table, end);
  std::ranges::reverse(table.q);
  std::ranges::reverse(table.values);
  extend(table, 1e7);
  return table;
}

}  // namespace femto::generate

#include "femto/tpc/detector.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace femto::tpc {

double Detector::sector_angle() const { return 2 * std::numbers::pi / sectors; }

double Detector::alpha(int sector) const {
  return std::remainder(first_sector_deg * std::numbers::pi / 180 + sector % sectors * sector_angle(),
                        2 * std::numbers::pi);
}

std::vector<int> Detector::first_pads() const {
  std::vector<int> first{0};
  for (const PadRow& row : rows) first.push_back(first.back() + row.pads);
  return first;
}

int Detector::nearest_row(double x) const {
  const auto above = std::ranges::lower_bound(rows.begin() + 1, rows.end() - 1, x, {}, &PadRow::x);
  return static_cast<int>(above - rows.begin()) - (x - above[-1].x < above->x - x ? 1 : 0);
}

Detector::Pair Detector::position_of(int sector, int row, double pad) const {
  const PadRow& own = rows[row];
  const double along = side_sign(sector) * (pad - (own.pads - 1) / 2.0) * own.pad_width;
  if (!circular_rows) return {own.x, along};
  return {own.x * std::cos(along / own.x), own.x * std::sin(along / own.x)};
}

}  // namespace femto::tpc

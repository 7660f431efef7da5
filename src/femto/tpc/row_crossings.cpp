#include "femto/tpc/row_crossings.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace femto::tpc {
namespace {

// Points at one depth in a row are of different particles, however close they are.
constexpr float least_step_depth = 0.02F;  // cm

const PadRow& row_of(const Detector& detector, const Hit& point) {
  return detector.rows[static_cast<int>(point.detail.row)];
}

/// From the middle of its row.
float depth_in_row(const Detector& detector, const Hit& point) {
  const float depth =
      detector.circular_rows ? std::hypot(point.detail.x, point.measurement.y) : point.detail.x;
  return depth - static_cast<float>(row_of(detector, point).x);
}

/// For each point, the first that a chain of steps within its row leads to.
std::vector<std::uint32_t> link_steps(const Detector& detector, std::span<const Hit> points,
                                      std::span<const float> depth) {
  constexpr float longest_step = 1.5F;     // row pitches; with longer ones, few rows have two points
  constexpr float steepest_slope = 2;      // of a step; finer ones at steeper angles are within the errors
  constexpr float most_sigmas = 2;         // of the difference of two points
  constexpr std::size_t most_tried = 256;  // the nearest in w, so that the time stays linear
  std::vector<std::uint32_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::uint32_t> first = order;
  const auto root = [&](std::uint32_t i) {
    while (first[i] != i) i = first[i] = first[first[i]];
    return i;
  };
  std::ranges::stable_sort(order, {}, [&](std::uint32_t i) {
    return std::tuple(points[i].detail.sector, points[i].detail.row, points[i].measurement.w);
  });
  const double error_y = most_sigmas * std::sqrt(2 * detector.errors.point[0]),
               error_w = most_sigmas * std::sqrt(2 * detector.errors.point[1]);
  for (std::size_t at = 0; at < order.size(); ++at) {
    const Hit& one = points[order[at]];
    const double reach = longest_step * row_of(detector, one).pitch;
    for (std::size_t next = at + 1; next < std::min(order.size(), at + most_tried); ++next) {
      const Hit& other = points[order[next]];
      const float dx = std::abs(depth[order[next]] - depth[order[at]]),
                  dy = std::abs(other.measurement.y - one.measurement.y),
                  dw = other.measurement.w - one.measurement.w;
      if (other.detail.sector != one.detail.sector || other.detail.row != one.detail.row || dw > reach) break;
      if (dx < least_step_depth || dy > error_y + steepest_slope * dx || dw > error_w + steepest_slope * dx ||
          dx * dx + dy * dy + dw * dw > reach * reach)
        continue;
      const std::uint32_t a = root(order[at]), b = root(order[next]);
      first[std::max(a, b)] = std::min(a, b);
    }
  }
  for (std::uint32_t i = 0; i < first.size(); ++i) first[i] = root(i);
  return first;
}

}  // namespace

RowCrossings find_row_crossings(const Detector& detector, std::span<const Hit> points) {
  std::vector<float> depth(points.size());
  std::ranges::transform(points, depth.begin(),
                         [&](const Hit& point) { return depth_in_row(detector, point); });
  if (std::ranges::all_of(depth, [](float one) { return 2 * std::abs(one) < least_step_depth; })) return {};

  RowCrossings crossings{.hit_of_point = link_steps(detector, points, depth)};
  std::vector<float> counts;
  std::vector<bool> is_over_pads;
  for (std::uint32_t i = 0; i < points.size(); ++i) {
    std::uint32_t& number = crossings.hit_of_point[i];
    if (number == i) {
      number = static_cast<std::uint32_t>(crossings.hits.size());
      crossings.hits.push_back(points[i]), crossings.first_point.push_back(i);
      counts.push_back(0), is_over_pads.push_back(false);
    } else {
      number = crossings.hit_of_point[number];
    }
    // Steps before the first row, after the last or in a gap count only where the crossing has no others.
    const bool own = 2 * std::abs(depth[i]) <= row_of(detector, points[i]).pitch;
    if (own && !is_over_pads[number]) is_over_pads[number] = true, counts[number] = 0;
    if (own != is_over_pads[number]) continue;
    Hit& hit = crossings.hits[number];
    const float share = 1 / ++counts[number];
    hit.detail.x = std::lerp(hit.detail.x, points[i].detail.x, share);
    hit.measurement.y = std::lerp(hit.measurement.y, points[i].measurement.y, share);
    hit.measurement.w = std::lerp(hit.measurement.w, points[i].measurement.w, share);
    hit.detail.charge = (counts[number] > 1 ? hit.detail.charge : 0) + points[i].detail.charge;
  }
  return crossings.hits.size() < points.size() ? crossings : RowCrossings();
}

}  // namespace femto::tpc

#include "femto/tpc/row_crossings.hpp"

#include <algorithm>
#include <cmath>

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

/// For each point, the first of its crossing. Nearness alone would also join the points of two particles, in
/// a dense event. So a crossing is consecutive in the input, which goes on from it into another row.
std::vector<std::uint32_t> link_steps(const Detector& detector, std::span<const Hit> points) {
  constexpr float longest_step = 1.5F;  // row pitches; with longer ones, few rows have two points
  const auto are_near = [&](std::size_t i, std::size_t j) {
    const Hit &from = points[i], &to = points[j];
    return from.detail.sector == to.detail.sector &&
           std::hypot(to.detail.x - from.detail.x, to.measurement.y - from.measurement.y,
                      to.measurement.w - from.measurement.w) <= longest_step * row_of(detector, to).pitch;
  };
  const auto is_step_to = [&](std::size_t i) { return i > 0 && i < points.size() && are_near(i - 1, i); };
  const auto share_a_crossing = [&](std::size_t i, std::size_t j) {
    return points[i].detail.row == points[j].detail.row && are_near(i, j);
  };
  std::vector<std::uint32_t> first(points.size());
  for (std::uint32_t before = 0, begin = 0, end = 0; begin < points.size(); before = begin, begin = end) {
    for (++end; end < points.size() && share_a_crossing(end - 1, end);) ++end;
    // Steps that are shorter than their errors go to and fro across the edge of a row.
    const bool comes_back = is_step_to(before) && is_step_to(begin) && share_a_crossing(before - 1, begin);
    const std::uint32_t start = comes_back ? first[before - 1] : begin;
    const bool is_on_a_path = is_step_to(begin) || is_step_to(end);
    for (std::uint32_t i = begin; i < end; ++i) first[i] = is_on_a_path ? start : i;
  }
  return first;
}

}  // namespace

RowCrossings find_row_crossings(const Detector& detector, std::span<const Hit> points) {
  std::vector<float> depth(points.size());
  std::ranges::transform(points, depth.begin(),
                         [&](const Hit& point) { return depth_in_row(detector, point); });
  if (std::ranges::all_of(depth, [](float one) { return 2 * std::abs(one) < least_step_depth; })) return {};

  RowCrossings crossings{.hit_of_point = link_steps(detector, points)};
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

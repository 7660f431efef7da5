#include "femto/tpc/calibration.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/tpc/faults.hpp"
#include "femto/tpc/file_columns.hpp"

namespace femto::tpc {
namespace {

constexpr float largest_correction = 100;
constexpr float largest_shift = 50;
constexpr std::size_t most_nodes = 100'000'000;

bool is_correction(float value) { return value >= 0 && value <= largest_correction; }
bool is_shift(float value) { return std::abs(value) <= largest_shift; }

std::size_t all_pads(const Detector& detector) {
  return std::size_t{1} * detector.all_sectors() * detector.first_pads().back();
}

DistortionMap::Axis axis_through(std::vector<float> values) {
  std::ranges::sort(values);
  const auto same = [](float a, float b) { return b - a < 0.01F; };
  const auto nodes = static_cast<int>(std::unique(values.begin(), values.end(), same) - values.begin());
  return {values[0], nodes > 1 ? (values[nodes - 1] - values[0]) / static_cast<float>(nodes - 1) : 1, nodes};
}

double node_count(const DistortionMap& map) {
  return 1.0 * map.sectors * map.axes[0].nodes * map.axes[1].nodes * map.axes[2].nodes;
}

// Beyond its grid a map keeps its last value, so one in other units or in the global frame would pass.
void check_extent(const DistortionMap& map, const Detector& detector, const io::TableReader& reader) {
  constexpr double most_oversize = 5;
  const double inner = detector.rows.front().x, outer = detector.rows.back().x;
  const auto last_node = [](const DistortionMap::Axis& axis) {
    return axis.first + axis.step * (axis.nodes - 1.0);
  };
  const DistortionMap::Axis &x = map.axes[0], &z = map.axes[2];
  const auto refuse = [&](char name, const DistortionMap::Axis& axis, double from, double to) {
    reader.fail_at_header(fmt::format(
        "the nodes have {} from {:g} to {:g}, and the chamber from {:g} to {:g}; a map is in cm, and in the "
        "frame of a sector",
        name, axis.first, last_node(axis), from, to));
  };
  if (x.nodes > 1 && (x.first > outer || last_node(x) < inner || x.first < -outer / 2 ||
                      last_node(x) > most_oversize * outer))
    refuse('x', x, inner, outer);
  if (z.nodes > 1 && last_node(z) > most_oversize * detector.drift_length)
    refuse('z', z, 0, detector.drift_length);
}

}  // namespace

PadCalibration PadCalibration::read(const std::filesystem::path& file, const Detector& detector) {
  io::TableReader reader(file);
  std::vector<std::uint8_t> sector, row, noisy;
  std::vector<std::uint16_t> pad;
  std::vector<float> correction;
  using enum io::Need;
  // A gain is the inverse of a correction to some and the same to others, so it is not taken for one.
  reader.bind(
      {field_for("sector", &sector, needed),
       field_for("row", &row, needed),
       field_for("pad", &pad, needed),
       {"correction", &correction, optional, "the factor on the pad's charge, so 1/gain", "", "", "*"},
       {"noisy", &noisy, optional, "1 for a pad that yields no peaks", "", "isnoisy", "*"}});
  const std::size_t count = reader.read_all();
  if (correction.size() + noisy.size() < count) reader.fail_at_header("no column 'correction' or 'noisy'");
  correction.resize(count, 1);
  noisy.resize(count, 0);

  const std::vector<int> first = detector.first_pads();
  PadCalibration pads{std::vector<float>(all_pads(detector), 1),
                      std::vector<std::uint8_t>(all_pads(detector))};
  std::vector<bool> seen(all_pads(detector));
  for (std::size_t i = 0; i < count; ++i) {
    if (const auto fault = geometry_fault(detector, sector[i], row[i], pad[i], 0)) reader.fail(i, *fault);
    if (!is_correction(correction[i])) reader.fail(i, "a correction must be between 0 and 100");
    if (noisy[i] > 1) reader.fail(i, "noisy must be 0 or 1");
    const std::size_t place = std::size_t{sector[i]} * first.back() + first[row[i]] + pad[i];
    if (seen[place]) reader.fail(i, "this pad is listed twice");
    seen[place] = true;
    pads.correction[place] = correction[i];
    pads.noisy[place] = noisy[i];
  }
  return pads;
}

void PadCalibration::check(const Detector& detector) const {
  for (const std::size_t size : {correction.size(), noisy.size()}) {
    if (size != 0 && size != all_pads(detector))
      throw InputError(
          fmt::format("the calibration has {} pads, and the detector {}", size, all_pads(detector)));
  }
  if (!std::ranges::all_of(correction, is_correction))
    throw InputError("a pad's correction must be between 0 and 100");
}

DistortionMap DistortionMap::read(const std::filesystem::path& file, const Detector& detector) {
  constexpr std::array<const char*, 3> names{"x", "y", "z"};
  io::TableReader reader(file);
  std::vector<std::uint8_t> sector;
  std::array<std::vector<float>, 3> position, shift;
  DistortionMap map{.sectors = reader.bind_if_present("sector", sector) ? detector.all_sectors() : 1};
  for (int axis = 0; axis < 3; ++axis) {
    reader.bind(names[axis], position[axis]);
    reader.bind(std::string("d") + names[axis], shift[axis]);
  }
  const std::size_t count = reader.read_all();
  if (count == 0) reader.fail_at_header("the map has no nodes");
  for (int axis = 0; axis < 3; ++axis) map.axes[axis] = axis_through(position[axis]);
  if (node_count(map) != static_cast<double>(count)) {
    reader.fail_at_header(
        fmt::format("a full grid of {} sectors and {} x {} x {} nodes needs {} rows, not {}", map.sectors,
                    map.axes[0].nodes, map.axes[1].nodes, map.axes[2].nodes, node_count(map), count));
  }
  check_extent(map, detector, reader);
  map.shift.resize(3 * count);
  std::vector<bool> seen(count);
  for (std::size_t i = 0; i < count; ++i) {
    std::size_t node = sector.empty() ? 0 : sector[i];
    if (const auto fault = geometry_fault(detector, static_cast<int>(node), 0, 0, 0)) reader.fail(i, *fault);
    if (position[2][i] < 0) reader.fail(i, "z is the distance from the electrode, so it cannot be negative");
    for (int axis = 0; axis < 3; ++axis) {
      const float steps = (position[axis][i] - map.axes[axis].first) / map.axes[axis].step;
      if (!(std::abs(steps - std::round(steps)) < 0.02F))
        reader.fail(i, fmt::format("the nodes are not evenly spaced in {}", names[axis]));
      if (!is_shift(shift[axis][i])) reader.fail(i, "a shift may be at most 50 cm");
      node = node * map.axes[axis].nodes + std::min<long>(std::lround(steps), map.axes[axis].nodes - 1);
    }
    if (seen[node]) reader.fail(i, "this node is listed twice");
    seen[node] = true;
    for (int axis = 0; axis < 3; ++axis) map.shift[3 * node + axis] = shift[axis][i];
  }
  return map;
}

void DistortionMap::check(const Detector& detector) const {
  if (sectors == 0) return;
  const auto is_axis = [](const Axis& axis) {
    return axis.nodes > 0 && axis.step > 1e-3F && std::isfinite(axis.first + axis.step);
  };
  if ((sectors != 1 && sectors != detector.all_sectors()) || !std::ranges::all_of(axes, is_axis) ||
      3 * node_count(*this) != static_cast<double>(shift.size()))
    throw InputError("the distortion map's grid does not match its shifts or the detector");
  if (shift.size() > 3 * most_nodes) throw InputError("a distortion map may have 100 million nodes");
  if (!std::ranges::all_of(shift, is_shift)) throw InputError("a distortion may be at most 50 cm");
}

std::array<double, 3> DistortionMap::at(int sector, const std::array<double, 3>& position) const {
  std::array<double, 3> steps{}, sum{};
  for (int axis = 0; axis < 3; ++axis)
    steps[axis] =
        std::clamp((position[axis] - axes[axis].first) / axes[axis].step, 0.0, axes[axis].nodes - 1.0);
  for (int corner = 0; corner < 8; ++corner) {
    std::size_t node = sectors > 1 ? sector : 0;
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const auto below = static_cast<int>(steps[axis]);
      const int above = corner >> axis & 1;
      weight *= above != 0 ? steps[axis] - below : 1 - (steps[axis] - below);
      node = node * axes[axis].nodes + std::min(below + above, axes[axis].nodes - 1);
    }
    for (int axis = 0; axis < 3; ++axis) sum[axis] += weight * shift[3 * node + axis];
  }
  return sum;
}

std::array<double, 3> DistortionMap::node_position(std::size_t node) const {
  std::array<double, 3> position{};
  for (int axis = 2; axis >= 0; node /= axes[axis--].nodes)
    position[axis] = axes[axis].first + static_cast<double>(node % axes[axis].nodes) * axes[axis].step;
  return position;
}

DistortionMap DistortionMap::covering(const Detector& detector, const std::array<int, 3>& nodes) {
  const double outer = detector.rows.back().x, half_width = outer * std::tan(detector.sector_angle() / 2);
  const double inner = detector.position_of(0, 0, 0)[0];
  const auto axis = [](double first, double last, int count) {
    return Axis{static_cast<float>(first), static_cast<float>((last - first) / (count - 1)), count};
  };
  DistortionMap map{detector.all_sectors(),
                    {axis(inner, outer, nodes[0]), axis(-half_width, half_width, nodes[1]),
                     axis(0, detector.drift_length, nodes[2])},
                    {}};
  map.shift.resize(3 * map.nodes_in_sector() * map.sectors);
  return map;
}

Calibration Calibration::completed(const Detector& detector) const {
  Calibration whole = *this;
  if (pads.correction.empty() && pads.noisy.empty() && !detector.pads_file.empty())
    whole.pads = PadCalibration::read(detector.pads_file, detector);
  if (distortion.sectors == 0 && !detector.distortions_file.empty())
    whole.distortion = DistortionMap::read(detector.distortions_file, detector);
  return whole;
}

}  // namespace femto::tpc

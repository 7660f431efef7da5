#include "femto/tpc/conditions.hpp"

#include <algorithm>
#include <cmath>

namespace femto::tpc {
namespace {

// A weaker field measures no momentum, and counts as none.
constexpr double weakest_field_kg = 0.01;

ErrorModel error_model(const Detector::Errors& errors, int axis) {
  const auto of = [axis](const Detector::Pair& pair) { return static_cast<float>(pair[axis]); };
  return {of(errors.floor), of(errors.angle),  of(errors.break_length), of(errors.charge), of(errors.width),
          of(errors.split), of(errors.single), of(errors.edge),         of(errors.point)};
}

// Sines are taken here, on the host, so that every back end starts from the same bits.
Chamber upload_chamber(compute::Queue& queue, compute::Constants& tables, const Detector& detector) {
  const auto rows = static_cast<int>(detector.rows.size());
  const auto tabulate = [&](int count, const std::function<double(int)>& value) {
    std::vector<float> values(count);
    for (int i = 0; i < count; ++i) values[i] = static_cast<float>(value(i));
    return tables.add(queue, values);
  };
  const auto& row = detector.rows;
  std::vector<std::int32_t> pads(rows);
  for (int i = 0; i < rows; ++i) pads[i] = row[i].pads;
  const double turn = detector.sector_angle();
  return {
      .row_x = tabulate(rows, [&](int i) { return row[i].x; }),
      .row_pitch = tabulate(rows, [&](int i) { return row[i].pitch; }),
      .pad_width = tabulate(rows, [&](int i) { return row[i].pad_width; }),
      .half_width = tabulate(rows, [&](int i) { return detector.position_of(0, i, row[i].pads - 0.5)[1]; }),
      .pads = tables.add(queue, pads),
      .first_pad = tables.add(queue, detector.first_pads()),
      .alpha = tabulate(detector.sectors, [&](int i) { return detector.alpha(i); }),
      .alpha_cos = tabulate(detector.sectors, [&](int i) { return std::cos(detector.alpha(i)); }),
      .alpha_sin = tabulate(detector.sectors, [&](int i) { return std::sin(detector.alpha(i)); }),
      .turn_cos = tabulate(detector.sectors, [&](int i) { return std::cos(i * turn); }),
      .turn_sin = tabulate(detector.sectors, [&](int i) { return std::sin(i * turn); }),
      .rows = rows,
      .sectors = detector.sectors,
      .all_sectors = detector.all_sectors(),
      .sector_pads = detector.first_pads().back(),
      .time_bins = detector.readout.time_bins,
      .tan_half_sector = static_cast<float>(std::tan(turn / 2)),
      .drift_length = static_cast<float>(detector.drift_length),
      .reference_x = static_cast<float>(detector.reference_x),
      .cm_per_bin = static_cast<float>(detector.cm_per_bin()),
      .delay_bins = static_cast<float>(detector.readout.delay_bins),
      .bending = std::abs(detector.bz_kg) < weakest_field_kg
                     ? 0
                     : static_cast<float>(curvature_per_kg * detector.bz_kg),
      .circular = detector.circular_rows};
}

ChargeModel charge_model(const Detector& detector) {
  const auto single = [](double value) { return static_cast<float>(value); };
  const Detector::Dedx& dedx = detector.dedx;
  const Detector::Simulation& gas = detector.simulation;
  return {single(dedx.scale),
          single(dedx.path_power),
          single(dedx.window[0]),
          single(dedx.window[1]),
          single(dedx.occupancy),
          single(gas.diffusion[0] * gas.diffusion[0]),
          single(gas.diffusion[1] * gas.diffusion[1]),
          single(gas.attachment_per_us / detector.gas.drift_velocity),
          single(gas.threshold_counts)};
}

}  // namespace

Conditions::Conditions(const Device& device, Detector detector, const Calibration& calibration)
    : detector_(std::move(detector)), queue_(device.queue()) {
  detector_.check();
  const Calibration whole = calibration.completed(detector_);
  whole.pads.check(detector_);
  whole.distortion.check(detector_);

  view_.chamber = upload_chamber(queue_, tables_, detector_);
  view_.gas = {static_cast<float>(detector_.gas.radiation_length),
               static_cast<float>(detector_.gas.mip_energy_loss),
               static_cast<float>(detector_.readout.mip_charge),
               {}};
  for (std::size_t i = 0; i < detector_.gas.ionisation_curve.size(); ++i)
    view_.gas.ionisation_curve[i] = static_cast<float>(detector_.gas.ionisation_curve[i]);
  view_.charge = charge_model(detector_);
  view_.has_dead_pads = std::ranges::count(whole.pads.correction, 0.0F) > 0;
  view_.error_y = error_model(detector_.errors, 0);
  view_.error_z = error_model(detector_.errors, 1);
  view_.pad_correction = tables_.add(queue_, whole.pads.correction);
  view_.pad_noisy = tables_.add(queue_, whole.pads.noisy);

  if (const DistortionMap& map = whole.distortion; map.sectors > 0) {
    view_.distortion = {.shift = tables_.add(queue_, map.shift), .by_sector = map.sectors > 1};
    for (int axis = 0; axis < 3; ++axis) {
      view_.distortion.first[axis] = map.axes[axis].first;
      view_.distortion.step[axis] = map.axes[axis].step;
      view_.distortion.nodes[axis] = map.axes[axis].nodes;
    }
  }
  queue_.wait();
}

}  // namespace femto::tpc

#include "femto/tpc/calibrating/reference_tracks.hpp"

#include <algorithm>
#include <cmath>

namespace femto::tpc {

std::optional<ReferenceTrack::Passage> ReferenceTrack::passage(const Detector& detector, int sector,
                                                               double local_x) const {
  constexpr double steepest_sin = 0.7;
  const double alpha = detector.alpha(sector), turn_cos = std::cos(alpha), turn_sin = std::sin(alpha);
  const double dx = local_x - (x * turn_cos + y * turn_sin);
  const double curvature = -curvature_per_kg * detector.bz_kg * q_over_pt;
  const double sin0 = std::sin(phi - alpha), cos0 = std::cos(phi - alpha), sin1 = sin0 + curvature * dx;
  if (std::abs(sin1) > steepest_sin || cos0 <= 0) return std::nullopt;
  const double cos1 = std::sqrt(1 - sin1 * sin1), tangent = (sin0 + sin1) / (cos0 + cos1);
  const double chord = dx * std::sqrt(1 + tangent * tangent), half_sin = chord * curvature / 2;
  const double path = half_sin == 0 ? chord : chord * std::asin(half_sin) / half_sin;
  return Passage{y * turn_cos - x * turn_sin + tangent * dx, z + tgl * path, sin1 / cos1, tgl / cos1, path};
}

ReferenceTracks::ReferenceTracks(const io::TableInput& input, const Detector& detector,
                                 io::EventColumns events) {
  io::TableReader reader(input);
  const bool are_particles = reader.has("pt_in");
  std::vector<double> x, y, z, direction, tgl, stiffness, alpha, charge, t0_bins;
  std::vector<std::int64_t> run, event;
  if (are_particles) {
    reader.bind({{"x_in", &x},
                 {"y_in", &y},
                 {"z_in", &z},
                 {"phi_in", &direction},
                 {"tgl_in", &tgl},
                 {"pt_in", &stiffness},
                 {"charge", &charge}});
  } else {
    reader.bind({{"alpha", &alpha},
                 {"x", &x},
                 {"y", &y},
                 {"z", &z},
                 {"sin_phi", &direction},
                 {"tgl", &tgl},
                 {"q_over_pt", &stiffness}});
  }
  if (detector.readout.continuous) reader.bind("t0_bins", t0_bins);
  if (events.run || reader.has("run")) reader.bind("run", run);
  if (events.event || reader.has("event")) reader.bind("event", event);
  const std::size_t rows = reader.read_all();
  const auto drop = [&](std::vector<std::int64_t>& numbers, const std::string& name) {
    if (std::ranges::adjacent_find(numbers, std::not_equal_to{}) != numbers.end())
      reader.fail_at_header("the tracks are of several " + name + "s, but the clusters have no column '" +
                            name + "'");
    numbers.clear();
  };
  if (!events.run) drop(run, "run");
  if (!events.event) drop(event, "event");
  run.resize(rows), event.resize(rows), t0_bins.resize(rows);
  for (std::size_t i = 0; i < rows; ++i) {
    std::vector<ReferenceTrack>& tracks = by_run_and_event_[{run[i], event[i]}];
    if (are_particles) {
      if (stiffness[i] > 0)
        tracks.push_back({x[i], y[i], z[i], direction[i], tgl[i], charge[i] / stiffness[i], t0_bins[i]});
      continue;
    }
    if (std::abs(direction[i]) > 1) reader.fail(i, "sin_phi must be from -1 to 1");
    const double cos = std::cos(alpha[i]), sin = std::sin(alpha[i]);
    tracks.push_back({x[i] * cos - y[i] * sin, x[i] * sin + y[i] * cos, z[i],
                      alpha[i] + std::asin(direction[i]), tgl[i], stiffness[i], t0_bins[i]});
  }
}

std::span<const ReferenceTrack> ReferenceTracks::of(const io::TableEvent& event) const {
  const auto found = by_run_and_event_.find({event.run, event.number});
  return found == by_run_and_event_.end() ? std::span<const ReferenceTrack>() : found->second;
}

}  // namespace femto::tpc

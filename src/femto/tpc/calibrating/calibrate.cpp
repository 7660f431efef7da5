#include "femto/tpc/calibrating/calibrate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/tpc/calibrating/distortion_fit.hpp"
#include "femto/tpc/calibrating/gain_fit.hpp"
#include "femto/tpc/calibrating/reference_tracks.hpp"
#include "femto/tpc/compression/frame_table.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/ionisation.hpp"

namespace femto::tpc {
namespace {

constexpr std::size_t fewest_calibrating_tracks = 100;

/// Pairs the tracks of one frame with its reference tracks, by where their clusters lie.
class ReferenceMatcher {
 public:
  ReferenceMatcher(const Detector& detector, const ClusterTable<Viewed>& clusters,
                   std::span<const ReferenceTrack> references)
      : detector_(detector), clusters_(clusters) {
    for (const ReferenceTrack& track : references) by_arrival_.emplace_back(arrival(track), &track);
    std::ranges::stable_sort(by_arrival_, {}, &Arrival::first);
  }

  /// Those of a track's clusters; none unless one reference track is near them and no other is nearly as
  /// near.
  std::vector<Residual> operator()(std::span<const std::uint32_t> own, double tgl, double q_over_pt) const {
    constexpr double most_distance = 6, least_lead = 2, most_tgl_difference = 0.15;
    // One that curls up is soft enough to scatter onto another's path.
    const double bending = std::abs(curvature_per_kg * detector_.bz_kg), outer = detector_.rows.back().x;
    if (std::abs(q_over_pt) * bending * outer > 2) return {};
    // A reference track may start at any radius inside the first cluster.
    const double time = clusters_.time64[own[0]] / 64.0 * detector_.cm_per_bin();
    const double reach = 2 * most_distance + std::abs(tgl) * detector_.rows[clusters_.row[own[0]]].x;
    double best = HUGE_VAL, second = HUGE_VAL;
    const ReferenceTrack* match = nullptr;
    for (auto at = std::ranges::lower_bound(by_arrival_, time - reach, {}, &Arrival::first);
         at != by_arrival_.end() && at->first < time + reach; ++at) {
      if (std::abs(at->second->tgl - tgl) > most_tgl_difference * (1 + std::abs(tgl))) continue;
      const double sagitta = std::abs(at->second->q_over_pt - q_over_pt) * bending *
                             std::pow(outer - detector_.rows[0].x, 2) / 8;
      if (sagitta > most_distance) continue;
      const double distance = distance_of(*at->second, own);
      second = std::min(second, std::max(best, distance));
      if (distance < best) best = distance, match = at->second;
    }
    std::vector<Residual> residuals;
    if (best > most_distance || second < least_lead * best) return residuals;
    for (const std::uint32_t cluster : own) {
      if ((clusters_.flags[cluster] & ClusterFlag::edge) != 0) continue;
      const auto found = residual(*match, cluster);
      if (found && std::hypot(found->y, found->z) > 2 * most_distance) return {};
      if (found) residuals.push_back(*found);
    }
    return residuals;
  }

 private:
  using Arrival = std::pair<double, const ReferenceTrack*>;

  /// When the electrons of its first point reach the pads, in cm of drift.
  double arrival(const ReferenceTrack& track) const {
    return (track.t0_bins + detector_.readout.delay_bins) * detector_.cm_per_bin() + detector_.drift_length -
           std::abs(track.z);
  }

  /// The r.m.s. at three clusters of the inner half, where scattering has done least.
  double distance_of(const ReferenceTrack& track, std::span<const std::uint32_t> own) const {
    double sum = 0;
    for (const std::size_t tenth : {1, 3, 5}) {
      const auto found = residual(track, own[tenth * own.size() / 10]);
      if (!found) return HUGE_VAL;
      sum += found->y * found->y + found->z * found->z;
    }
    return std::sqrt(sum / 3);
  }

  std::optional<Residual> residual(const ReferenceTrack& track, std::uint32_t cluster) const {
    constexpr double highland = 0.0141, momentum_without_field = 0.5;  // GeV
    const int sector = clusters_.sector[cluster], side = detector_.side_sign(sector);
    const auto [x, y] =
        detector_.position_of(sector, clusters_.row[cluster], clusters_.pad64[cluster] / 64.0);
    const auto passage = track.passage(detector_, sector, x);
    if (!passage) return std::nullopt;
    const double z = detector_.drift_length -
                     (clusters_.time64[cluster] / 64.0 - track.t0_bins - detector_.readout.delay_bins) *
                         detector_.cm_per_bin();
    const double secant = std::hypot(1, track.tgl);
    const double over_p =
        detector_.bz_kg == 0 ? 1 / momentum_without_field : std::abs(track.q_over_pt) / secant;
    const double angle2 = highland * highland * over_p * over_p * (1 + std::pow(pion_mass * over_p, 2)) /
                          detector_.gas.radiation_length;
    const double scattering = angle2 * std::pow(secant * std::abs(passage->path), 3) / 3;
    const auto weight = [&](int axis, double slope) {
      return 1 / ((detector_.errors.point[axis] + scattering) * (1 + slope * slope));
    };
    return Residual{sector,
                    {x, y, z},
                    passage->y - y,
                    side * passage->z - z,
                    passage->tan_phi,
                    side * passage->dz_dx,
                    weight(0, passage->tan_phi),
                    weight(1, passage->dz_dx)};
  }

  const Detector& detector_;
  ClusterTable<Viewed> clusters_;
  std::vector<Arrival> by_arrival_;
};

/// Calls `each(track, own)` for the long tracks, with the clusters of their first half turns.
template <class Each>
void for_long_tracks(const FoundTracks& found, std::size_t rows, Each each) {
  for (std::size_t t = 0, first = 0; t < found.tracks.size(); first += found.tracks.n_clusters[t++]) {
    const auto legs = std::span(found.clusters.leg).subspan(first, found.tracks.n_clusters[t]);
    const auto count = static_cast<std::size_t>(std::ranges::count(legs, 0));
    if (3 * count >= rows) each(t, std::span(found.clusters.cluster).subspan(first, count));
  }
}

void require_tracks(std::size_t count, std::string_view what) {
  if (count < fewest_calibrating_tracks)
    throw InputError(fmt::format("only {} {}; a calibration needs {}, and a good one thousands", count, what,
                                 fewest_calibrating_tracks));
}

// Clusters do not say which gains they were found with. If those were applied, the errors that are left do
// not depend on them. If not, the same gains are measured again, and the slope of the logarithms is near 1.
void require_applied(std::span<const float> known, std::span<const float> measured) {
  constexpr double most_slope = 0.6, least_spread = 0.003;
  double count = 0, sum = 0, measured_sum = 0, squares = 0, products = 0;
  for (std::size_t pad = 0; pad < known.size(); ++pad) {
    if (known[pad] == 0 || measured[pad] == 1) continue;
    const double x = std::log(known[pad]), y = std::log(measured[pad]);
    ++count, sum += x, measured_sum += y, squares += x * x, products += x * y;
  }
  const double variance = count * squares - sum * sum, covariance = count * products - sum * measured_sum;
  if (variance > std::pow(count * least_spread, 2) && covariance > most_slope * variance) {
    throw InputError(
        "the clusters were found without the pads' gains that are given, which would then count twice; "
        "clusterize the digits with those gains first, or calibrate without them");
  }
}

void apply_gains(const GainFit::Result& gains, Calibrated& result) {
  std::vector<float>& correction = result.calibration.pads.correction;
  require_applied(correction, gains.correction);
  correction.resize(gains.correction.size(), 1);
  std::ranges::transform(correction, gains.correction, correction.begin(), std::multiplies{});
  result.detector.readout.mip_charge = gains.mip_charge.value_or(result.detector.readout.mip_charge);
  result.gain_spread = gains.spread;
  result.clusters_per_pad = gains.clusters_per_pad;
}

std::filesystem::path table_beside(const std::filesystem::path& geometry, const std::string& contents) {
  if (geometry.extension() != ".toml")
    throw InputError("the calibrated geometry's name must end in .toml, unlike " + geometry.string());
  return geometry.parent_path() / (geometry.stem().string() + "-" + contents + ".csv.gz");
}

}  // namespace

Calibrated calibrate_file(const Tracker& tracker, const CalibrationJob& job, Progress& progress) {
  constexpr int most_nodes_in_sector = 4000;
  if (std::ranges::min(job.nodes) < 2 ||
      1.0 * job.nodes[0] * job.nodes[1] * job.nodes[2] > most_nodes_in_sector)
    throw InputError(fmt::format("the map needs 2 or more nodes along each axis, and at most {} in a sector",
                                 most_nodes_in_sector));
  const Detector& detector = job.detector;
  Calibrated result{detector, job.calibration.completed(detector)};
  const Conditions conditions(tracker.device(), detector, result.calibration);
  io::TableReader reader(with_frames_decoded(job.clusters, tracker.device(), detector), progress);
  if (contents_of(reader) != Contents::clusters)
    reader.fail_at_header("a calibration needs packed clusters, as `tpc clusterize` makes them");
  std::optional<ReferenceTracks> references;
  if (job.reference) references.emplace(*job.reference, detector, io::EventColumns::of(reader));
  Clusters table;
  bind_all(reader, table);

  GainFit gains(detector);
  DistortionFit distortions(detector, job.nodes);
  double squares = 0, residual_count = 0;
  io::for_each_event(reader, [&](const io::TableEvent& event) {
    const ClusterTable<Viewed> clusters = slice(view(table), event.begin, event.end);
    const FoundTracks found = tracker(conditions, clusters);
    result.stages.add(found.stages);
    const Stopwatch watch;
    const ReferenceMatcher match(detector, clusters,
                                 references ? references->of(event) : std::span<const ReferenceTrack>());
    for_long_tracks(found, detector.rows.size(), [&](std::size_t t, std::span<const std::uint32_t> own) {
      ++result.tracks;
      const double tgl = found.tracks.tgl[t];
      gains.add(clusters, own, std::hypot(1, tgl) / (std::abs(found.tracks.q_over_pt[t]) + 1e-9),
                found.tracks.dedx[t]);
      const std::vector<Residual> residuals = match(own, tgl, found.tracks.q_over_pt[t]);
      if (residuals.empty()) return;
      ++result.matched_tracks;
      distortions.add(residuals);
      for (const Residual& one : residuals) squares += one.y * one.y + one.z * one.z, ++residual_count;
    });
    result.stages.add("residuals", watch.seconds());
  });

  const Stopwatch watch;
  require_tracks(result.tracks, "tracks have clusters in a third of the rows");
  apply_gains(gains.solve(), result);
  if (references) {
    require_tracks(result.matched_tracks,
                   fmt::format("of {} tracks lie within 6 cm of one reference track", result.tracks));
    DistortionFit::Result fitted = distortions.solve(tracker.device().threads());
    result.detector.gas.drift_velocity *= fitted.velocity_factor;
    result.calibration.distortion = std::move(fitted.map);
    result.residual = std::sqrt(squares / residual_count);
  }
  result.detector.check();
  result.calibration.pads.check(detector);
  result.calibration.distortion.check(detector);
  result.stages.add("solve", watch.seconds());
  return result;
}

CalibrationFiles::CalibrationFiles(const std::filesystem::path& geometry)
    : name_(geometry),
      pads_name_(table_beside(geometry, "pads")),
      distortions_name_(table_beside(geometry, "distortions")),
      geometry_(geometry),
      pads_(pads_name_),
      distortions_(distortions_name_) {}

void CalibrationFiles::commit(const Calibrated& result) {
  const bool has_map = result.calibration.distortion.sectors > 0;
  Detector detector = result.detector;
  detector.pads_file = pads_name_;
  detector.distortions_file = has_map ? distortions_name_ : "";
  write_pad_corrections(detector, result.calibration.pads, pads_);
  if (has_map) write_distortions(result.calibration.distortion, distortions_);
  geometry_.write("# Calibrated by femto tpc calibrate.\n" + detector.to_toml(name_.parent_path()));
  geometry_.sync();
  io::TableWriter::commit_all({&pads_, has_map ? &distortions_ : nullptr});
  geometry_.commit();
}

}  // namespace femto::tpc

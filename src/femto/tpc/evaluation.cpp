#include "femto/tpc/evaluation.hpp"

#include <algorithm>
#include <bitset>
#include <cmath>

#include "femto/core/error.hpp"

namespace femto::tpc {
namespace {

std::optional<Spread> spread_of(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  const auto quantile = [&](double fraction) {
    const double place = fraction * (count - 1);
    return std::lerp(values[static_cast<std::size_t>(place)],
                     values[static_cast<std::size_t>(std::ceil(place))], place - std::floor(place));
  };
  double squares = 0;
  for (const double value : values) squares += value * value;
  return Spread{values.size(), quantile(0.5), (quantile(0.8413) - quantile(0.1587)) / 2,
                std::sqrt(squares / count)};
}

template <class... Column>
bool are_given(const Column&... columns) {
  return (!columns.empty() && ...);
}

/// The track's parameters less the particle's on the same plane, where the columns allow it.
std::array<std::optional<double>, 5> residuals_of(const Detector& detector, const Particles& particles,
                                                  std::size_t p, const Tracks& tracks, std::size_t t) {
  std::array<std::optional<double>, 5> residuals;
  if (are_given(tracks.tgl, particles.tgl_in)) residuals[3] = tracks.tgl[t] - particles.tgl_in[p];
  if (particles.charge.empty()) return residuals;
  const double q_over_pt = particles.charge[p] / static_cast<double>(particles.pt_in[p]);
  residuals[4] = tracks.q_over_pt[t] - q_over_pt;
  if (!are_given(particles.x_in, particles.y_in, particles.z_in, particles.phi_in, particles.tgl_in,
                 particles.t0_bins, tracks.alpha, tracks.x, tracks.y, tracks.z, tracks.sin_phi,
                 tracks.t0_bins))
    return residuals;

  const double cos = std::cos(tracks.alpha[t]), sin = std::sin(tracks.alpha[t]);
  const double dx = tracks.x[t] - (particles.x_in[p] * cos + particles.y_in[p] * sin);
  const double phi = std::remainder(particles.phi_in[p] - tracks.alpha[t], 2 * std::numbers::pi);
  const double sin_there = std::sin(phi) - curvature_per_kg * detector.bz_kg * q_over_pt * dx;
  if (std::abs(sin_there) >= 1 || std::cos(phi) <= 0) return residuals;
  const double half_turn = (std::asin(sin_there) - phi) / 2, chord = dx / std::cos(phi + half_turn);
  const double path = half_turn == 0 ? chord : chord * half_turn / std::sin(half_turn);
  const double z = particles.z_in[p] + particles.tgl_in[p] * path;
  // The covariance is for a given t0, so the truth is moved to the track's.
  const double z_shift = std::copysign(detector.cm_per_bin(), z) * (tracks.t0_bins[t] - particles.t0_bins[p]);
  residuals[0] =
      tracks.y[t] - (particles.y_in[p] * cos - particles.x_in[p] * sin + chord * std::sin(phi + half_turn));
  residuals[1] = tracks.z[t] - (z + z_shift);
  residuals[2] = tracks.sin_phi[t] - sin_there;
  return residuals;
}

struct ParticleTally {
  std::bitset<256> rows;
  std::size_t matches = 0, best_track = 0, best_clusters = 0;
};

}  // namespace

Evaluation evaluate(const Detector& detector, const ClusterTruth& clusters, const Particles& particles,
                    const Tracks& tracks, const EvaluationConfig& config) {
  if (clusters.particle.size() != clusters.row.size() || clusters.track.size() != clusters.row.size())
    throw InputError("the clusters' rows, particles and tracks differ in number");
  const auto fits = [](const auto& table) {
    return [&table](const char* name, const auto& column) {
      if (!column.empty() && column.size() != table.size())
        throw InputError("the column " + std::string(name) + " differs in length from the others");
    };
  };
  Particles::zip(fits(particles), particles);
  Tracks::zip(fits(tracks), tracks);
  if (particles.size() > 0 && !are_given(particles.kind, particles.pt, particles.eta, particles.pt_in))
    throw InputError("the particles need kind, pt, eta and pt_in");

  Evaluation result;
  std::vector<ParticleTally> tallies(particles.size());
  std::vector<std::vector<std::int32_t>> makers(tracks.size());
  for (std::size_t i = 0; i < clusters.row.size(); ++i) {
    const std::int32_t particle = clusters.particle[i], track = clusters.track[i];
    if (particle >= std::ssize(tallies) || track >= std::ssize(makers))
      throw RowError(i, "the cluster's particle or track does not exist");
    if (particle >= 0) tallies[particle].rows.set(clusters.row[i]);
    if (track >= 0) makers[track].push_back(particle);
    result.attached.add(track >= 0);
  }

  for (std::size_t track = 0; track < makers.size(); ++track) {
    std::vector<std::int32_t>& own = makers[track];
    if (std::ssize(own) < std::max(config.min_clusters, 1)) continue;
    std::ranges::sort(own);
    const std::int32_t particle = own[own.size() / 2];  // a majority covers the middle
    const std::size_t made = particle < 0 ? 0 : std::ranges::count(own, particle);
    const bool is_fake =
        static_cast<double>(made) < config.min_purity * static_cast<double>(own.size()) || made == 0;
    result.fakes.add(is_fake);
    if (std::ssize(own) >= config.long_clusters) result.long_fakes.add(is_fake);
    if (is_fake) continue;
    ParticleTally& tally = tallies[particle];
    ++tally.matches;
    if (made > tally.best_clusters) tally.best_clusters = made, tally.best_track = track;
  }

  std::vector<double> resolution, resolution_1gev;
  std::array<std::vector<double>, 5> pulls;
  for (std::size_t p = 0; p < tallies.size(); ++p) {
    const ParticleTally& tally = tallies[p];
    const auto kind = static_cast<ParticleKind>(particles.kind[p]);
    if (static_cast<int>(tally.rows.count()) < config.min_rows || particles.pt[p] <= config.min_pt ||
        std::abs(particles.eta[p]) >= config.max_eta)
      continue;
    if (kind == ParticleKind::secondary) result.secondaries.add(tally.matches > 0);
    if (kind != ParticleKind::primary) continue;
    result.primaries.add(tally.matches > 0);
    for (std::size_t match = 0; match < tally.matches; ++match) result.clones.add(match > 0);
    if (tally.matches == 0 || !(particles.pt_in[p] > 0)) continue;

    const std::size_t t = tally.best_track;
    if (tracks.q_over_pt[t] != 0) {
      resolution.push_back(1 / std::abs(static_cast<double>(tracks.q_over_pt[t])) / particles.pt_in[p] - 1);
      if (particles.pt[p] > 0.8 && particles.pt[p] < 1.25) resolution_1gev.push_back(resolution.back());
    }
    const auto residuals = residuals_of(detector, particles, p, tracks, t);
    for (int i = 0; i < 5; ++i) {
      const std::vector<float>& variance = tracks.covariance[triangle(i, i)];
      if (residuals[i] && !variance.empty() && variance[t] > 0)
        pulls[i].push_back(*residuals[i] / std::sqrt(variance[t]));
    }
  }
  result.pt_resolution = spread_of(resolution);
  result.pt_resolution_1gev = spread_of(resolution_1gev);
  for (int i = 0; i < 5; ++i) result.pulls[i] = spread_of(pulls[i]);
  return result;
}

}  // namespace femto::tpc

#include "femto/tpc/kernels/tracks.hpp"

#include "femto/tpc/kernels/distortion.hpp"
#include "femto/tpc/kernels/ranking.hpp"

namespace femto::tpc {
namespace {

/// Calls `each(end, leg)` with the end at which each piece of a chain is entered. Returns the last, free end.
template <class Each>
FEMTO_INLINE std::int32_t walk_chain(Span<const Link> links, std::int32_t end, Each each) {
  for (std::uint32_t leg = 0;;) {
    each(end, leg);
    const Link link = links[end ^ 1];
    if (link.end < 0) return end ^ 1;
    leg += link.starts_leg;
    end = link.end;
  }
}

/// A chain as seen from one of its two free ends.
struct Route {
  std::int32_t start, finish = 0;
  std::uint32_t hits = 0, hits_before_fitted = 0, fitted_hits = 0;

  FEMTO_INLINE Route(const LinkedPieces& linked, std::int32_t start_end) : start(start_end) {
    std::uint32_t fitted_leg = 0;
    finish = walk_chain(linked.links, start, [&](std::int32_t end, std::uint32_t leg) {
      if (fitted_hits == 0 && end % 2 == 0) fitted_leg = leg, hits_before_fitted = hits;
      hits += linked.pieces.count[end / 2];
      if (leg == fitted_leg && end % 2 == 0) fitted_hits = hits - hits_before_fitted;
    });
  }
};

/// A particle is taken to move away from the central electrode. Where it moves less in z than the vertices
/// are spread, its loss of energy shows the way, as a path that curls ever more; failing that, it starts at
/// an inner end.
FEMTO_INLINE bool is_likelier(Span<const Helix> ends, const Route& route, const Route& reverse) {
  constexpr float sure_sigmas = 3;
  if (route.fitted_hits == 0 || reverse.fitted_hits == 0) return route.fitted_hits > 0;
  const Helix &first = ends[route.start], &last = ends[reverse.start];
  const float lead = first.w - last.w, curling = std::fabs(last.curvature) - std::fabs(first.curvature);
  if (std::fabs(lead) < vertex_spread) {
    if (curling * curling > sure_sigmas * sure_sigmas * (first.kk + last.kk)) return curling > 0;
    if (route.start % 2 != reverse.start % 2) return route.start % 2 == 0;
  }
  return lead != 0 ? lead > 0 : route.start < reverse.start;
}

/// The w that the chain's hits would have if they had not drifted at all.
FEMTO_INLINE float time_offset(const Chamber& chamber, const Chains& chains, std::size_t chain,
                               const Helix& inner) {
  constexpr float most_miss = 0.2F;  // of the beam line, relative to the radius
  if (chains.electrode_w[chain] != no_electrode) return chains.electrode_w[chain] - chamber.drift_length;
  const Approach beam(inner, 0, 0);
  const float radius = std::sqrt(inner.x * inner.x + inner.y * inner.y);
  const float to_electrode =
      std::fabs(beam.offset) < most_miss * radius ? inner.slope * beam.path() : typical_slope * radius;
  return bounded(inner.w + to_electrode - chamber.drift_length, chains.least_offset[chain],
                 chains.most_offset[chain]);
}

FEMTO_INLINE std::uint32_t clusters_of(const Chains& chains, const Fits& fits, std::size_t chain) {
  return chains.hits[chain] - chains.fitted.count[chain] + fits.accepted[chain];
}

}  // namespace

FEMTO_DEVICE void FindChainHeads::operator()(compute::Item piece) const {
  const std::size_t i = piece.index;
  const auto inner = static_cast<std::int32_t>(2 * i);
  const std::int32_t start = linked.links[inner].end < 0 ? inner : inner + 1;
  heads.is_head[i] = heads.hits[i] = 0;
  if (linked.fits.accepted[i] == 0 || linked.links[start].end >= 0) return;
  const Route route(linked, start);
  if (!is_likelier(linked.ends, route, Route(linked, route.finish))) return;
  heads.is_head[i] = 1;
  heads.start_end[i] = start;
  heads.hits[i] = route.hits;
  heads.hits_before_fitted[i] = route.hits_before_fitted;
  heads.fitted_hits[i] = route.fitted_hits;
}
FEMTO_KERNEL(FindChainHeads);

FEMTO_DEVICE void StringChains::operator()(compute::Item chain) const {
  constexpr std::uint32_t last_leg = 0xFFFF;
  const std::size_t i = chain.index;
  const std::uint32_t piece = head[i], first_hit = hits_before[piece];
  const auto start = static_cast<std::int32_t>(heads.start_end[piece]);
  const std::uint32_t first_fitted = first_hit + heads.hits_before_fitted[piece];
  const auto count = static_cast<std::int32_t>(heads.fitted_hits[piece]);
  std::uint32_t next = first_hit, legs = 0;
  float least_w = 1e30F, most_w = -1e30F, electrode_w = no_electrode;
  chains.fitted.electrode_w[i] = no_electrode;
  walk_chain(linked.links, start, [&](std::int32_t end, std::uint32_t leg) {
    if (next == first_fitted) chains.fitted_piece[i] = end / 2;
    if (linked.links[end].electrode_w != no_electrode) {
      electrode_w = linked.links[end].electrode_w;
      if (next > first_fitted && next < first_fitted + count) chains.fitted.electrode_w[i] = electrode_w;
    }
    const auto own = linked.hits.slice(linked.pieces.first[end / 2], linked.pieces.count[end / 2]);
    for (std::size_t k = 0; k < own.size(); ++k, ++next) {
      chain_hits.hit[next] = own[end % 2 == 0 ? k : own.size() - 1 - k];
      chain_hits.leg[next] = static_cast<std::uint16_t>(leg < last_leg ? leg : last_leg);
    }
    for (int side = 0; side < 2; ++side) {
      const float w = linked.ends[end ^ side].w;
      least_w = w < least_w ? w : least_w;
      most_w = w > most_w ? w : most_w;
    }
    legs = leg + 1;
  });
  chains.fitted.first[i] = static_cast<std::int32_t>(first_fitted);
  chains.fitted.count[i] = count < most_steps(chamber.rows) ? count : most_steps(chamber.rows);
  chains.first_hit[i] = first_hit;
  chains.hits[i] = next - first_hit;
  chains.legs[i] = legs;
  chains.least_offset[i] = most_w - chamber.drift_length;
  chains.most_offset[i] = least_w;
  chains.electrode_w[i] = electrode_w;
}
FEMTO_KERNEL(StringChains);

FEMTO_DEVICE void TimeChains::operator()(compute::Item chain) const {
  const std::size_t i = chain.index;
  offset[i] = continuous
                  ? time_offset(chamber, chains, i, helix_of(chamber, piece_states, chains.fitted_piece[i]))
                  : 0;
}
FEMTO_KERNEL(TimeChains);

FEMTO_DEVICE void UndistortChains::operator()(compute::Item chain) const {
  const std::size_t i = chain.index;
  const Chamber& chamber = conditions.chamber;
  for (const std::int32_t hit : hits.slice(chains.first_hit[i], chains.hits[i])) {
    const Hit before = measured[source[hit]];
    const Hit after =
        undistorted(before, chamber.drift_length - (before.measurement.w - offset[i]), conditions.distortion);
    grid.measurements[hit] = after.measurement;
    grid.details[hit] = after.detail;
  }
}
FEMTO_KERNEL(UndistortChains);

FEMTO_DEVICE void SelectTracks::operator()(compute::Item item) const {
  const std::size_t i = item.index;
  const float curvature = std::fabs(chamber.bending * fits.inner.parameter(QOverPt)[i]);
  const std::uint32_t needed =
      curvature * selection.stiff_radius < 1 ? selection.least_stiff_hits : selection.least_hits;
  const bool is_track = 2 * fits.accepted[i] > selection.least_hits && clusters_of(chains, fits, i) >= needed;
  const Measurement first = grid.measurements[hits[chains.first_hit[i]]];
  keys[i] = is_track ? ranked(first.w, sortable(first.y)) : ~std::uint64_t{0};
  chain[i] = static_cast<std::uint32_t>(i);
  if (!is_track) return;
  compute::atomic_add(totals[0], 1);
  compute::atomic_add(totals[1], clusters_of(chains, fits, i));
}
FEMTO_KERNEL(SelectTracks);

FEMTO_DEVICE void WriteTracks::operator()(compute::Item track) const {
  const std::size_t t = track.index, i = chain[t];
  const StateColumns state = fits.inner;
  const auto sector = static_cast<int>(state.sector()[i]);
  const float offset = continuous ? time_offset(chamber, chains, i, helix_of(chamber, state, i)) : 0;
  const float z_by_w = sector < chamber.sectors ? -1 : 1;
  tracks.n_clusters[t] = clusters_of(chains, fits, i);
  tracks.t0_bins[t] = offset / chamber.cm_per_bin;
  tracks.alpha[t] = chamber.alpha[sector % chamber.sectors];
  tracks.x[t] = state.x()[i];
  tracks.y[t] = state.parameter(Y)[i];
  tracks.z[t] = z_by_w * (state.parameter(W)[i] - offset - chamber.drift_length);
  tracks.sin_phi[t] = state.parameter(Sin)[i];
  tracks.tgl[t] = z_by_w * state.parameter(Slope)[i];
  tracks.q_over_pt[t] = state.parameter(QOverPt)[i];
  tracks.chi2[t] = fits.chi2[i];
  tracks.n_fitted[t] = fits.accepted[i];
  tracks.legs[t] = chains.legs[i];
  tracks.dedx[t] = fits.dedx[i];
  const auto sign = [&](int parameter) { return parameter == W || parameter == Slope ? z_by_w : 1.0F; };
  for (int row = 0; row < 5; ++row) {
    for (int column = 0; column <= row; ++column)
      tracks.covariance[triangle(row, column)][t] =
          sign(row) * sign(column) * state.covariance(row, column)[i];
  }
}
FEMTO_KERNEL(WriteTracks);

FEMTO_DEVICE void ClearLabels::operator()(compute::Rows<float> lanes) const { lanes.store(labels, -1); }
FEMTO_KERNEL(ClearLabels);

FEMTO_DEVICE void WriteTrackClusters::operator()(compute::Item track) const {
  const std::size_t i = chain[track.index];
  const Legs& fitted = chains.fitted;
  std::uint32_t next = clusters_before[track.index];
  for (std::uint32_t place = chains.first_hit[i], end = place + chains.hits[i]; place < end; ++place) {
    const std::int32_t k = static_cast<std::int32_t>(place) - fitted.first[i];
    if (k >= 0 && k < fitted.count[i] &&
        (fits.is_accepted[k / Fits::flags_per_word][i] >> k % Fits::flags_per_word & 1) == 0)
      continue;
    const std::uint32_t cluster = source[chain_hits.hit[place]];
    clusters.cluster[next] = cluster;
    clusters.leg[next++] = chain_hits.leg[place];
    labels[cluster] = static_cast<std::int32_t>(track.index);
  }
}
FEMTO_KERNEL(WriteTrackClusters);

}  // namespace femto::tpc

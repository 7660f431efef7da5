#include "femto/hgcal/kernels/hits.hpp"

#include <cmath>

#include "femto/clue/kernels/neighbours.hpp"

namespace femto::hgcal {
namespace {

// CMSSW's time resolution in ns, from a hit's signal over its noise.
FEMTO_INLINE float time_variance(float signal_to_noise) {
  constexpr float noise_term = 5.5F, constant_term = 0.02F, least_signal = 10, most_signal = 1e4F;
  if (signal_to_noise > most_signal) return constant_term * constant_term;
  const float jitter = noise_term / (signal_to_noise > least_signal ? signal_to_noise : least_signal);
  return jitter * jitter + constant_term * constant_term;
}

FEMTO_INLINE void store_signal(const CalibratedColumns& hits, std::size_t i, DetId id, float energy,
                               float time, float noise, float seed_noise_factor, float noise_cut) {
  hits.energy[i] = energy;
  hits.sigma[i] = noise * seed_noise_factor;
  hits.time[i] = time < 0 ? -1 : time;
  hits.time_weight[i] = time < 0 || id.is_tile() ? 0 : 1 / time_variance(energy / noise);
  hits.is_selected[i] = energy > 0 && energy >= noise_cut * noise;
}

/// σx + σy of the tiles' positions. A lone tile has twice its width.
FEMTO_INLINE double tile_cluster_radius(const CalibratedColumns& hits, Span<const std::uint32_t> own) {
  const double first_x = hits.x[own[0]], first_y = hits.y[own[0]];
  if (own.size() == 1)
    return 2 * std::sqrt(first_x * first_x + first_y * first_y) * (tile_phi(1) - tile_phi(0));
  double x = 0, y = 0, xx = 0, yy = 0;
  for (const std::uint32_t i : own) {
    const double dx = hits.x[i] - first_x, dy = hits.y[i] - first_y;
    x += dx, y += dy, xx += dx * dx, yy += dy * dy;
  }
  const auto count = static_cast<double>(own.size());
  return (std::sqrt(std::fabs(count * xx - x * x)) + std::sqrt(std::fabs(count * yy - y * y))) / count;
}

}  // namespace

FEMTO_DEVICE void FetchChannels::operator()(compute::Item hit) const {
  if (index[hit.index] < channels.size()) fetched[hit.index] = channels[index[hit.index]];
}
FEMTO_KERNEL(FetchChannels);

FEMTO_DEVICE void Calibrate::operator()(compute::Item hit) const {
  const std::size_t i = hit.index;
  const DetId id{raw.detid[i]};
  if (index[i] == ConditionsView::unknown) {
    compute::atomic_max(unknown_from_end[0], static_cast<std::uint32_t>(raw.detid.size() - i));
    hits.is_selected[i] = 0;
    return;
  }
  const Channel channel = index[i] == ConditionsView::other_sensor ? conditions.work_out(id) : fetched[i];
  const Electronics& chip = conditions.electronics;
  const int sensor = id.sensor();
  const double counts = raw.counts[i];
  // A charge beyond the ADC's range is measured by its time over threshold, and taken at the middle of the
  // TDC's step.
  const double charge = raw.tdc[i] != 0 ? chip.tdc_base[sensor] + (counts + 0.5) * chip.tdc_step[sensor]
                                        : counts * chip.adc_step[sensor];
  const auto energy = static_cast<float>(charge * channel.gev_per_charge);
  hits.x[i] = channel.x;
  hits.y[i] = channel.y;
  const float time =
      raw.toa.empty() || raw.toa[i] < 0 ? -1 : static_cast<float>(raw.toa[i] * chip.toa_step_ns);
  store_signal(hits, i, id, energy, time, channel.noise_gev,
               conditions.layers[conditions.layer(id)].seed_noise_factor[sensor], noise_cut);
}
FEMTO_KERNEL(Calibrate);

FEMTO_DEVICE void TakeCalibrated::operator()(compute::Item hit) const {
  const std::size_t i = hit.index;
  const DetId id{given.detid[i]};
  const int sensor = id.sensor(), layer = id.layer(conditions.em_layers, given.layers(conditions)),
            last = static_cast<int>(conditions.layers.size()) - 1;
  if ((index[i] == ConditionsView::unknown && given.x.empty()) || layer < 0 ||
      (sensor == tile_sensor && !id.is_tile())) {
    compute::atomic_max(unknown_from_end[0], static_cast<std::uint32_t>(given.detid.size() - i));
    hits.is_selected[i] = 0;
    return;
  }
  const LayerConstants& constants = conditions.layers[layer < last ? layer : last];
  Channel channel{0, 0, 1, constants.noise_gev[sensor]};
  if (index[i] != ConditionsView::unknown)
    channel = index[i] == ConditionsView::other_sensor ? conditions.work_out(id) : fetched[i];
  hits.x[i] = given.x.empty() ? channel.x : given.x[i];
  hits.y[i] = given.x.empty() ? channel.y : given.y[i];
  const bool is_switched_off = channel.gev_per_charge == 0;
  store_signal(hits, i, id, is_switched_off ? 0 : given.energy[i], given.time.empty() ? -1 : given.time[i],
               channel.noise_gev, constants.seed_noise_factor[sensor], noise_cut);
}
FEMTO_KERNEL(TakeCalibrated);

FEMTO_DEVICE void SelectHits::operator()(compute::Item hit) const {
  const std::size_t i = hit.index;
  const std::uint32_t row = rows[i];
  const DetId id{raw.detid[row]};
  const int layers = raw.layers(conditions), layer = id.layer(conditions.em_layers, layers);
  float first = hits.x[row], second = hits.y[row];
  if (id.is_tile() && raw.x.empty()) {
    first = conditions.tile_eta[layer * conditions.ring_radius.size() + id.ring() - 1];
    second = static_cast<float>(tile_phi(id.iphi()));
  } else if (id.is_tile()) {
    const double x = first, y = second,
                 z = raw.z.empty() ? conditions.layers[layer].z_scintillator : raw.z[row];
    const double r2 = x * x + y * y + 1e-6, phi = std::atan2(y, x);
    first = static_cast<float>(std::log((std::fabs(z) + std::sqrt(r2 + z * z)) / std::sqrt(r2)));
    second = static_cast<float>(phi < 0 ? phi + 2 * std::numbers::pi : phi);
    if (second >= 2 * std::numbers::pi) second = 0;
  }
  selected.position[0][i] = first;
  selected.position[1][i] = second;
  selected.energy[i] = hits.energy[row];
  selected.sigma[i] = hits.sigma[row];
  selected.detid[i] = id.bits;
  selected.set[i] = layer + (id.is_at_minus_z() ? 0 : layers) - first_plane;
}
FEMTO_KERNEL(SelectHits);

// Tiles of one ring have the same η and those of one sector the same φ, up to the rounding of given
// positions. So the signs of the differences give the quadrants, and a zero belongs to both sides.
FEMTO_DEVICE void SumQuadrantDensity::operator()(compute::Rows<float> rows) const {
  using Floats = compute::Lanes<float>;
  using Flags = compute::Mask<float>;
  constexpr float pi = std::numbers::pi_v<float>, same = 1e-3F;
  const Floats eta = rows.load(space.position[0]);
  const Floats phi = rows.load(space.position[1]);
  Floats sums[4] = {0, 0, 0, 0};
  for (clue::Run run(index, rows); run; run.advance(index)) {
    const Flags in_run = run.lanes(rows);
    clue::for_each_candidate<2>(index, run, radius, [&](std::uint32_t j) {
      const Floats d_eta = space.position[0][j] - eta;
      const Floats turn = space.position[1][j] - phi;
      const Floats d_phi = select(abs(turn) > pi, turn - copysign(Floats(2 * pi), turn), turn);
      const Flags near = in_run & (rows.index() != static_cast<std::int32_t>(j)).as<float>() &
                         (sqrt(square(d_eta) + square(d_phi)) <= radius);
      for (int quadrant = 0; quadrant < 4; ++quadrant) {
        const Flags inside = ((quadrant & 1) != 0 ? d_eta >= -same : d_eta <= same) &
                             ((quadrant & 2) != 0 ? d_phi >= -same : d_phi <= same);
        sums[quadrant] = select(near & inside, sums[quadrant] + energy[j], sums[quadrant]);
      }
    });
  }
  rows.store(density, rows.load(energy) + 0.5F * max(max(sums[0], sums[1]), max(sums[2], sums[3])));
}
FEMTO_KERNEL(SumQuadrantDensity);

FEMTO_DEVICE void KeyByCluster::operator()(compute::Item hit) const {
  const auto label = static_cast<std::uint32_t>(cluster[hit.index]);
  keys[hit.index] = label < clusters ? label : clusters;
  members[hit.index] = rows[hit.index];
}
FEMTO_KERNEL(KeyByCluster);

// No cluster is empty, so every start is a place where the key changes.
FEMTO_DEVICE void FindClusterStarts::operator()(compute::Item item) const {
  const std::size_t i = item.index;
  const auto key = static_cast<std::uint32_t>(i < sorted_keys.size() ? sorted_keys[i] : start.size() - 1);
  if (i == 0 || sorted_keys[i - 1] != key) start[key] = static_cast<std::uint32_t>(i);
}
FEMTO_KERNEL(FindClusterStarts);

// In silicon the weights are max(0, offset + ln(E_i/E)), after Awes et al., Nucl. Instrum. Meth. A 311, 130
// (1992). A shower falls off about exponentially, so weights that are linear in the energy would pull the
// position to the centre of the highest cell.
FEMTO_DEVICE void MeasureClusters::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  const Span<const std::uint32_t> own = members.slice(start[c], start[c + 1] - start[c]);
  double energy = 0;
  std::uint32_t peak = own[0];
  for (const std::uint32_t i : own) {
    energy += hits.energy[i];
    peak = hits.energy[i] > hits.energy[peak] ? i : peak;
  }
  // Around the peak, which is also the answer if no hit has any weight.
  double total = 0, x = 0, y = 0;
  for (const std::uint32_t i : own.slice(0, own.size() > 1 ? own.size() : 0)) {
    const double dx = static_cast<double>(hits.x[i]) - hits.x[peak];
    const double dy = static_cast<double>(hits.y[i]) - hits.y[peak];
    double weight = hits.energy[i];
    if (log_weights) {
      if (dx * dx + dy * dy > position_radius * position_radius) continue;
      weight = log_weight_offset + std::log(static_cast<float>(weight / energy));
      if (weight < 0) continue;
    }
    total += weight;
    x += weight * dx;
    y += weight * dy;
  }
  clusters.seed[c] = rows[seeds[c]];
  clusters.hits[c] = static_cast<std::uint32_t>(own.size());
  clusters.energy[c] = static_cast<float>(energy);
  clusters.x[c] = static_cast<float>(hits.x[peak] + (total > 0 ? x / total : 0));
  clusters.y[c] = static_cast<float>(hits.y[peak] + (total > 0 ? y / total : 0));
}
FEMTO_KERNEL(MeasureClusters);

FEMTO_DEVICE void MeasureRadii::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  radius[c] =
      are_tiles
          ? static_cast<float>(tile_cluster_radius(hits, members.slice(start[c], start[c + 1] - start[c])))
          : 0;
}
FEMTO_KERNEL(MeasureRadii);

FEMTO_DEVICE void TimeClusters::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  std::uint32_t count = 0;
  for (const std::uint32_t i : members.slice(start[c], start[c + 1] - start[c])) {
    if (hits.time_weight[i] > 0) room[start[c] + count++] = {hits.time[i], hits.time_weight[i]};
  }
  const MeasuredTime mean = mean_time(room.slice(start[c], count));
  clusters.time[c] = mean.time;
  clusters.time_error[c] = mean.error;
}
FEMTO_KERNEL(TimeClusters);

}  // namespace femto::hgcal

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

// Shell's sort with Knuth's gaps, which for the usual few hits is an insertion sort.
FEMTO_INLINE void sort_by_time(Span<TimedHit> hits) {
  std::size_t gap = 1;
  while (gap < hits.size() / 9) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (std::size_t i = gap; i < hits.size(); ++i) {
      const TimedHit moved = hits[i];
      std::size_t place = i;
      for (; place >= gap && hits[place - gap].time > moved.time; place -= gap)
        hits[place] = hits[place - gap];
      hits[place] = moved;
    }
  }
}

struct TimeWindow {
  float first = 0, last = 0;
};

// Only a window with more times than the best so far matters, so the search never steps back.
FEMTO_INLINE TimeWindow fullest_window(Span<TimedHit> sorted) {
  constexpr float width = 0.21F;  // ns
  float tolerance = 0.05F;
  TimeWindow best;
  for (std::size_t first = 0, most = 0; first + most < sorted.size(); ++first) {
    std::size_t count = most;
    while (first + count < sorted.size() &&
           sorted[first + count].time - sorted[first].time <= width + tolerance)
      ++count;
    if (count == most) continue;
    most = count;
    best = {sorted[first].time, sorted[first + count - 1].time};
    const float slack = std::fabs(width - (best.last - best.first));
    tolerance = slack < tolerance ? slack : tolerance;
  }
  return best;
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
  const double charge = raw.tdc[i] != 0 ? chip.tdc_base[sensor] + (counts + 0.5) * chip.tdc_step[sensor]
                                        : counts * chip.adc_step[sensor];
  const auto energy = static_cast<float>(charge * channel.gev_per_charge);
  hits.x[i] = channel.x;
  hits.y[i] = channel.y;
  hits.energy[i] = energy;
  hits.sigma[i] = channel.noise_gev * conditions.layers[conditions.layer(id)].seed_noise_factor[sensor];
  hits.time[i] = raw.toa.empty() || raw.toa[i] < 0 ? -1 : static_cast<float>(raw.toa[i] * chip.toa_step_ns);
  hits.time_weight[i] = hits.time[i] < 0 || id.is_tile() ? 0 : 1 / time_variance(energy / channel.noise_gev);
  hits.is_selected[i] = energy > 0 && energy >= noise_cut * channel.noise_gev;
}
FEMTO_KERNEL(Calibrate);

FEMTO_DEVICE void SelectHits::operator()(compute::Item hit) const {
  const std::size_t i = hit.index;
  const std::uint32_t row = rows[i];
  const DetId id{detid[row]};
  const int layer = conditions.layer(id);
  selected.position[0][i] =
      id.is_tile() ? conditions.tile_eta[layer * conditions.ring_radius.size() + id.ring() - 1] : hits.x[row];
  selected.position[1][i] = id.is_tile() ? static_cast<float>(tile_phi(id.iphi())) : hits.y[row];
  selected.energy[i] = hits.energy[row];
  selected.sigma[i] = hits.sigma[row];
  selected.detid[i] = id.bits;
  selected.set[i] =
      layer + (id.is_at_minus_z() ? 0 : static_cast<int>(conditions.layers.size())) - first_plane;
}
FEMTO_KERNEL(SelectHits);

// Tiles of one ring have exactly the same η and those of one sector the same φ, so the signs of the
// differences give the quadrants, and a zero belongs to both sides.
FEMTO_DEVICE void SumQuadrantDensity::operator()(compute::Rows<float> rows) const {
  using Floats = compute::Lanes<float>;
  using Flags = compute::Mask<float>;
  constexpr float pi = std::numbers::pi_v<float>;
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
        const Flags inside =
            ((quadrant & 1) != 0 ? d_eta >= 0 : d_eta <= 0) & ((quadrant & 2) != 0 ? d_phi >= 0 : d_phi <= 0);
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

FEMTO_DEVICE void TimeClusters::operator()(compute::Item cluster) const {
  constexpr std::uint32_t least_hits = 3;
  constexpr float no_time = -99, no_error = -1;
  const std::size_t c = cluster.index;
  clusters.time[c] = no_time;
  clusters.time_error[c] = no_error;
  if (start[c + 1] - start[c] < least_hits) return;
  std::uint32_t count = 0;
  for (const std::uint32_t i : members.slice(start[c], start[c + 1] - start[c])) {
    if (hits.time_weight[i] > 0) room[start[c] + count++] = {hits.time[i], hits.time_weight[i]};
  }
  if (count < least_hits) return;
  const Span<TimedHit> timed = room.slice(start[c], count);
  sort_by_time(timed);
  const TimeWindow window = fullest_window(timed);
  const float margin = 0.5F * (window.last - window.first);
  float weight = 0, sum = 0;
  for (const TimedHit& hit : timed) {
    if (hit.time <= window.first - margin || hit.time >= window.last + margin) continue;
    weight += hit.weight;
    sum += hit.weight * hit.time;
  }
  if (weight == 0) return;  // the window's times are all the same
  clusters.time[c] = sum / weight;
  clusters.time_error[c] = 1 / std::sqrt(weight);
}
FEMTO_KERNEL(TimeClusters);

}  // namespace femto::hgcal

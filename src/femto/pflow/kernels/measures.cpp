#include "femto/pflow/kernels/measures.hpp"

#include "femto/pflow/kernels/mixture.hpp"

namespace femto::pflow {
namespace {

// CMSSW's least width, in η and φ, is about a cell of HCAL. Where showers are narrower or further from the
// beam, the angle of three of their σ takes its place. With σ = 10 cm that is never so within HCAL's radius
// of under 300 cm.
FEMTO_INLINE double least_width(double shower_sigma, double x, double y) {
  constexpr double in_hcal = 0.1, sigmas = 3;
  const double radius2 = x * x + y * y, reach = sigmas * shower_sigma;
  return reach * reach < in_hcal * in_hcal * radius2 ? reach / sqrt(radius2) : in_hcal;
}

FEMTO_INLINE void add_site(Moments& sums, const Site& origin, const Site& site, double weight) {
  sums.weight += weight;
  sums.x += weight * (site.x - origin.x);
  sums.y += weight * (site.y - origin.y);
  sums.z += weight * (site.z - origin.z);
  sums.depth += weight * (site.depth - origin.depth);
}

struct Centroid {
  Point<double> point;
  double depth;
};

// Measured from the seed, the depth of a cluster within one layer is exact, so equal depth gaps tie.
FEMTO_INLINE Centroid centroid_of(const Moments& sums, const Site& origin) {
  const double inverse = sums.weight < least_weight ? 0 : 1 / sums.weight;
  return {position_of(origin) + Point<double>{sums.x, sums.y, sums.z} * inverse,
          origin.depth + sums.depth * inverse};
}

template <class Table>
FEMTO_INLINE void store_place(const Table& table, std::size_t row, double energy, Point<double> point) {
  table.energy[row] = static_cast<float>(energy);
  table.x[row] = static_cast<float>(point.x);
  table.y[row] = static_cast<float>(point.y);
  table.z[row] = static_cast<float>(point.z);
}

}  // namespace

FEMTO_DEVICE void MeasureClusters::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  const std::uint32_t seed = input.seed[c], begin = fractions.first[c], end = fractions.first[c + 1];
  const Site origin = input.site(seed);
  const bool is_lone = input.extent_around(seed).seeds() == 1;
  const auto energy_of = [&](std::uint32_t entry) {
    return static_cast<double>(fractions.fraction[entry]) * input.hits.energy[fractions.hit[entry]];
  };

  double energy = 0;
  Moments all{}, core{};
  for (std::uint32_t first = begin; first < end; first += 64) {
    // Marking the entries that have a weight spares a branch for each.
    std::uint64_t weighty = 0;
    for (std::uint32_t entry = first; entry < end && entry < first + 64; ++entry) {
      energy += energy_of(entry);
      weighty |= std::uint64_t{energy_of(entry) > input.site(fractions.hit[entry]).threshold}
                 << (entry - first);
    }
    for (; weighty != 0; weighty &= weighty - 1) {
      const std::uint32_t entry = first + compute::lowest_bit(weighty), hit = fractions.hit[entry];
      const Site& site = input.site(hit);
      const double weight = positive_log<double>(energy_of(entry) / site.threshold);
      int is_core = is_lone | (hit == seed);
      for (std::size_t j = 0; j < edge_count; ++j)
        is_core |= input.topology.neighbour[j][seed] == static_cast<std::int32_t>(hit);
      add_site(all, origin, site, weight);
      add_site(core, origin, site, is_core * weight);
    }
  }
  const auto [point, depth] = centroid_of(core, origin);
  store_place(clusters, c, energy, point);
  clusters.event[c] = input.hits.event[seed];
  clusters.topo[c] = input.topology.topo[seed];
  clusters.depth[c] = depth;
  clusters.moments[c] = all;
}
FEMTO_KERNEL(MeasureClusters);

FEMTO_DEVICE void MeasureAngles::operator()(compute::Rows<float> rows) const {
  const Point<Lanes<float>> point{rows.load(clusters.x), rows.load(clusters.y), rows.load(clusters.z)};
  rows.store(clusters.eta, pseudorapidity(point));
  rows.store(clusters.phi, azimuth(point));
}
FEMTO_KERNEL(MeasureAngles);

FEMTO_DEVICE void MeasureWidths::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  double eta_spread = 0, phi_spread = 0;
  for (std::uint32_t entry = fractions.first[c]; entry < fractions.first[c + 1]; ++entry) {
    const std::uint32_t hit = fractions.hit[entry];
    const double energy = fractions.fraction[entry] * input.hits.energy[hit];
    eta_spread += energy * std::abs(input.site(hit).eta - clusters.eta[c]);
    phi_spread += energy * azimuth_gap(input.site(hit).phi, clusters.phi[c]);
  }
  const double least = least_width(shower_sigma, clusters.x[c], clusters.y[c]);
  clusters.eta_width[c] = static_cast<float>(max(eta_spread / clusters.energy[c], least));
  clusters.phi_width[c] = static_cast<float>(max(phi_spread / clusters.energy[c], least));
}
FEMTO_KERNEL(MeasureWidths);

FEMTO_DEVICE void MeasureMerged::operator()(compute::Item item) const {
  const std::uint32_t leader = leaders[item.index];
  const Site origin = input.site(input.seed[leader]);
  double energy = 0;
  Moments sums{};
  std::uint32_t count = 0;
  for (std::size_t at = first_part[leader]; at < parts.size() && sorted_leader[at] == leader; ++at, ++count) {
    const Moments own = clusters.moments[parts[at]];
    energy += clusters.energy[parts[at]];
    sums = {sums.weight, sums.x + own.x, sums.y + own.y, sums.z + own.z, sums.depth + own.depth};
    add_site(sums, origin, input.site(input.seed[parts[at]]), own.weight);
  }
  // A cluster without links is passed on unchanged.
  const Centroid centroid = count > 1 ? centroid_of(sums, origin)
                                      : Centroid{{clusters.x[leader], clusters.y[leader], clusters.z[leader]},
                                                 clusters.depth[leader]};
  store_place(merged, item.index, energy, centroid.point);
  merged.seed[item.index] = input.seed[leader];
  merged.parts[item.index] = count;
  merged.depth[item.index] = static_cast<float>(centroid.depth);
}
FEMTO_KERNEL(MeasureMerged);

}  // namespace femto::pflow

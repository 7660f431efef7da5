#include "femto/hgcal/kernels/clue3d.hpp"

#include <cmath>

#include "femto/compute/kernel.hpp"

namespace femto::hgcal {
namespace {

constexpr float pi_float = std::numbers::pi_v<float>,
                phi_bins_per_radian = ShowerGrid::phi_bins / (2 * pi_float);

using ShowerLanes = compute::Lanes<float>;
using ShowerFlags = compute::Mask<float>;

/// The view of some consecutive clusters, one in each lane, of the others. Where showers are dense, they
/// share their bins, so each neighbour is compared with all lanes at once. A lane meets its neighbours in the
/// order of their places, whatever the other lanes hold.
class Neighbourhood {
 public:
  FEMTO_INLINE Neighbourhood(const ShowerRules& rules, const BinnedClusters& binned,
                             compute::Rows<float> rows, bool with_own_layer)
      : rules_(rules),
        binned_(binned),
        rows_(rows),
        abs_z_(rows.load(binned.abs_z)),
        r_(rows.load(binned.r_over_z) * abs_z_),
        phi_(rows.load(binned.phi)),
        phi_bin_(rows.load(binned.phi_bin)),
        level_(rows.load(binned.level)),
        least_gap_(with_own_layer ? 0 : 1) {}

  /// Calls `each(place, counts, d²)` for the clusters within so many bins, but may leave out those beyond
  /// `radius`. They count in the lanes that search their layer and bin.
  template <int bin_reach, class Each>
  FEMTO_INLINE void visit(ShowerLanes radius, Each each) const {
    constexpr int phi_bins = ShowerGrid::phi_bins, widest_run = 3;
    for (std::size_t begin = rows_.first(), stop = begin + rows_.count(), end = begin; begin < stop;
         begin = end) {
      const auto key = static_cast<int>(binned_.key[begin]), line = key / phi_bins;
      const int line_end = (line + 1) * phi_bins,
                last_key = (key + widest_run < line_end ? key + widest_run : line_end) - 1;
      while (end < stop && static_cast<int>(binned_.key[end]) <= last_key) ++end;
      const ShowerFlags in_run = ((rows_.index() >= static_cast<std::int32_t>(begin)) &
                                  (rows_.index() < static_cast<std::int32_t>(end)))
                                     .as<float>();
      const ShowerLanes layer_reach = select(in_run, rows_.load(binned_.layer_reach), ShowerLanes(-1));
      const Box box =
          box_around<bin_reach>(key, static_cast<int>(binned_.key[end - 1]), in_run, layer_reach, radius);
      const auto visit_bins = [&](int first, int last) {
        for (std::uint32_t j = binned_.bin_start[first], after = binned_.bin_start[last + 1]; j < after;
             ++j) {
          const ShowerLanes gap = abs(binned_.level[j] - level_), bins = abs(binned_.phi_bin[j] - phi_bin_);
          each(j,
               (gap >= least_gap_) & (gap <= layer_reach) &
                   ((bins <= bin_reach) | (bins >= phi_bins - bin_reach)),
               distance2(j));
        }
      };
      for (int block = box.first_block; block <= box.last_block; ++block) {
        for (int eta = box.first_eta; eta <= box.last_eta; ++eta) {
          const int zero = ShowerGrid::bin(block * ShowerGrid::layers_in_block, eta, 0);
          if (box.last_phi >= phi_bins) visit_bins(zero, zero + box.last_phi - phi_bins);
          visit_bins(zero + (box.first_phi > 0 ? box.first_phi : 0),
                     zero + (box.last_phi < phi_bins ? box.last_phi : phi_bins - 1));
          if (box.first_phi < 0) visit_bins(zero + phi_bins + box.first_phi, zero + phi_bins - 1);
        }
      }
    }
  }

 private:
  /// Its bins in φ are not yet wrapped.
  struct Box {
    int first_block, last_block, first_eta, last_eta, first_phi, last_phi;
  };

  template <int bin_reach>
  FEMTO_INLINE Box box_around(int first_key, int last_key, ShowerFlags in_run, ShowerLanes layer_reach,
                              ShowerLanes radius) const {
    constexpr int phi_bins = ShowerGrid::phi_bins, eta_bins = ShowerGrid::eta_bins,
                  depth = ShowerGrid::layers_in_block;
    const int block = first_key / (phi_bins * eta_bins), eta = first_key / phi_bins % eta_bins;
    const auto needs = [&](ShowerFlags flags) { return any(in_run & flags) ? 1 : 0; };
    Box box{block, block, eta, eta, first_key % phi_bins, last_key % phi_bins};
    if (block > 0) box.first_block -= needs(level_ - layer_reach < static_cast<float>(block * depth));
    box.last_block += needs(level_ + layer_reach >= static_cast<float>((block + 1) * depth));
    constexpr float rounding = 0.01F;  // cm
    const ShowerLanes reach = radius + rounding, inner = r_ - reach;
    const ShowerLanes position = (phi_ + pi_float) * phi_bins_per_radian,
                      place = phi_bin_ + (position - floor(position));
    for (int step = 0; step < bin_reach; ++step) {
      if (box.first_eta > 0) box.first_eta -= needs(abs_z_ < (r_ + reach) * rules_.eta_edges[box.first_eta]);
      if (box.last_eta + 1 < eta_bins)
        box.last_eta += needs(abs_z_ > inner * rules_.eta_edges[box.last_eta + 1]);
      box.first_phi -=
          needs((place - static_cast<float>(box.first_phi)) * inner < reach * phi_bins_per_radian);
      box.last_phi +=
          needs((static_cast<float>(box.last_phi + 1) - place) * inner < reach * phi_bins_per_radian);
    }
    return box;
  }

  /// To where the line from the origin through the other cluster meets this one's layer. With r' the radius
  /// there, it is (r - r')² + (r' Δφ)².
  FEMTO_INLINE ShowerLanes distance2(std::uint32_t other) const {
    const ShowerLanes r = binned_.r_over_z[other] * abs_z_, turn = abs(binned_.phi[other] - phi_);
    return square(r_ - r) + square(r * min(turn, 2 * pi_float - turn));
  }

  const ShowerRules& rules_;
  const BinnedClusters& binned_;
  compute::Rows<float> rows_;
  ShowerLanes abs_z_, r_, phi_, phi_bin_, level_, least_gap_;
};

FEMTO_INLINE float own_radius(const LayerClusterColumns& clusters, std::uint32_t row) {
  return clusters.radius.empty() ? 0 : clusters.radius[row];
}

FEMTO_INLINE int level_of(const LayerClusterColumns& clusters, std::size_t row) {
  return clusters.layer(row) + (clusters.z[row] > 0 ? ShowerGrid::most_layers : 0);
}

}  // namespace

FEMTO_DEVICE void SelectClusters::operator()(compute::Item cluster) const {
  const std::size_t i = cluster.index;
  takes_part[i] = clusters.hits.empty() || clusters.hits[i] >= rules.regions[clusters.region(i)].min_hits;
  links.density[i] = 0;
  links.nearest_higher[i] = links.label[i] = -1;
  links.role[i] = ShowerLinks::unused;
}
FEMTO_KERNEL(SelectClusters);

FEMTO_DEVICE void BinClusters::operator()(compute::Item cluster) const {
  const std::uint32_t row = rows[cluster.index];
  const float x = clusters.x[row], y = clusters.y[row], r = std::sqrt(x * x + y * y),
              abs_z = std::fabs(clusters.z[row]);
  // In double precision, so that every back end rounds it to the same float.
  phi[row] = static_cast<float>(std::atan2(static_cast<double>(y), static_cast<double>(x)));
  int eta = 0;
  for (int edge = 1; edge < ShowerGrid::eta_bins; ++edge) eta += abs_z >= r * rules.eta_edges[edge] ? 1 : 0;
  const int bin =
      ShowerGrid::bin(level_of(clusters, row), eta,
                      static_cast<int>((phi[row] + pi_float) * phi_bins_per_radian) % ShowerGrid::phi_bins);
  keys[cluster.index] = bin;
  rows_to_sort[cluster.index] = row;
  compute::atomic_add(bin_counts[bin], 1);
}
FEMTO_KERNEL(BinClusters);

FEMTO_DEVICE void ProjectClusters::operator()(compute::Item place) const {
  constexpr int layer_bins = ShowerGrid::eta_bins * ShowerGrid::phi_bins;
  const std::size_t i = place.index;
  const std::uint32_t row = binned.source[i];
  const RegionRules& own = rules.regions[clusters.region(row)];
  const float x = clusters.x[row], y = clusters.y[row], radius = own_radius(clusters, row);
  const int level = level_of(clusters, row), key = static_cast<int>(binned.key[i]);
  binned.abs_z[i] = std::fabs(clusters.z[row]);
  binned.r_over_z[i] = std::sqrt(x * x + y * y) / binned.abs_z[i];
  binned.phi[i] = phi[row];
  binned.energy[i] = clusters.energy[row];
  binned.level[i] = static_cast<float>(level);
  binned.phi_bin[i] = static_cast<float>(key % ShowerGrid::phi_bins);
  binned.row[i] = static_cast<float>(row);
  binned.turn[i] = static_cast<float>(level * layer_bins + key % layer_bins);
  binned.layer_reach[i] = static_cast<float>(own.layer_reach);
  binned.radius2[i] = own.density_radius2 > 0 ? own.density_radius2 : radius * radius;
  binned.neighbour_weight[i] = own.neighbour_weight;
}
FEMTO_KERNEL(ProjectClusters);

FEMTO_DEVICE void SumShowerDensity::operator()(compute::Rows<float> rows) const {
  const ShowerLanes radius2 = rows.load(binned.radius2), row = rows.load(binned.row);
  ShowerLanes sum = 0;
  Neighbourhood(rules, binned, rows, rules.own_layer_in_density)
      .visit<2>(sqrt(radius2), [&](std::uint32_t j, ShowerFlags counts, ShowerLanes distance2) {
        sum += select(counts & (distance2 < radius2) & (row != binned.row[j]), ShowerLanes(binned.energy[j]),
                      ShowerLanes(0));
      });
  rows.store(binned.density, rows.load(binned.energy) + rows.load(binned.neighbour_weight) * sum);
}
FEMTO_KERNEL(SumShowerDensity);

FEMTO_DEVICE void LinkClusters::operator()(compute::Rows<float> rows) const {
  constexpr float any_distance = 1e6F;
  // CMSSW takes this layer's number for "none", so no cluster follows one in it.
  constexpr float first_level_at_plus_z = ShowerGrid::most_layers;
  const ShowerLanes density = rows.load(binned.density), row = rows.load(binned.row);
  ShowerLanes least = any_distance * any_distance, turn = -1;
  compute::Lanes<std::int32_t> nearest = -1;
  Neighbourhood(rules, binned, rows, rules.own_layer_in_links)
      .visit<1>(any_distance, [&](std::uint32_t j, ShowerFlags counts, ShowerLanes distance2) {
        if (binned.level[j] == first_level_at_plus_z) return;
        const ShowerFlags is_higher =
            (density < binned.density[j]) | ((density == binned.density[j]) & (row < binned.row[j]));
        const ShowerFlags is_nearer =
            counts & is_higher & ((distance2 < least) | ((distance2 == least) & (turn <= binned.turn[j])));
        least = min(least, select(counts & is_higher, distance2, ShowerLanes(any_distance * any_distance)));
        turn = select(is_nearer, ShowerLanes(binned.turn[j]), turn);
        nearest = select(is_nearer, compute::Lanes<std::int32_t>(static_cast<std::int32_t>(j)), nearest);
      });
  rows.store(binned.distance2, least);
  rows.store(binned.nearest_higher, nearest);
}
FEMTO_KERNEL(LinkClusters);

FEMTO_DEVICE void ClassifyClusters::operator()(compute::Item place) const {
  const std::uint32_t row = binned.source[place.index];
  const RegionRules& own = rules.regions[clusters.region(row)];
  const std::int32_t nearest = binned.nearest_higher[place.index];
  const float density = binned.density[place.index];
  links.density[row] = density;
  if (nearest >= 0) links.nearest_higher[row] = static_cast<std::int32_t>(binned.source[nearest]);
  const float distance = std::sqrt(binned.distance2[place.index]);
  const bool is_dense = density >= own.min_density;
  if (is_dense && distance > (own.seeding_distance > 0 ? own.seeding_distance : own_radius(clusters, row)) &&
      clusters.energy[row] / density > own.min_own_share) {
    links.role[row] = ShowerLinks::seed;
  } else if (nearest >= 0 && (is_dense || distance <= own.outlier_distance)) {
    links.role[row] = ShowerLinks::follower;
  }
}
FEMTO_KERNEL(ClassifyClusters);

FEMTO_DEVICE void FollowToSeeds::operator()(compute::Item item) const {
  auto at = static_cast<std::int32_t>(rows[item.index]);
  while (links.role[at] == ShowerLinks::follower) at = links.nearest_higher[at];
  if (links.role[at] != ShowerLinks::seed) return;
  links.label[rows[item.index]] = at;
  compute::atomic_add(followers[at], 1);
}
FEMTO_KERNEL(FollowToSeeds);

FEMTO_DEVICE void KeyByShower::operator()(compute::Item item) const {
  std::int32_t& seed = links.label[rows[item.index]];
  if (seed >= 0 && followers[seed] < rules.regions[clusters.region(seed)].min_clusters) seed = -1;
  keys[item.index] = seed >= 0 ? static_cast<std::uint32_t>(level_of(clusters, seed)) << row_bits | seed
                               : 2U * ShowerGrid::most_layers << row_bits;
}
FEMTO_KERNEL(KeyByShower);

FEMTO_DEVICE void MarkShowerStarts::operator()(compute::Item place) const {
  const std::size_t i = place.index;
  is_start[i] = links.label[members[i]] >= 0 && (i == 0 || sorted_keys[i - 1] != sorted_keys[i]);
}
FEMTO_KERNEL(MarkShowerStarts);

}  // namespace femto::hgcal

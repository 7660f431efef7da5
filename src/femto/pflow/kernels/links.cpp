#include "femto/pflow/kernels/links.hpp"

#include "femto/pflow/kernels/arithmetic.hpp"

namespace femto::pflow {
namespace {

constexpr double least_depth_gap = 0.2;
constexpr double link_sigmas = 2;
constexpr double sectors_per_radian = LinkGrid::sectors / (2 * std::numbers::pi);

FEMTO_INLINE int layer_at(const DepthLayers& layers, double depth) {
  return static_cast<int>(min(max((depth - layers.first) * layers.per_depth, 0.0), layers.count - 1.0));
}

FEMTO_INLINE int strip_at(double eta) {
  constexpr double middle = LinkGrid::strips / 2.0;
  return static_cast<int>(min(max(eta * (1 / LinkGrid::strip_width) + middle, 0.0), LinkGrid::strips - 1.0));
}

// Counts on from one turn below -π, for any angle above that.
FEMTO_INLINE int unwrapped_sector_at(double phi) {
  return static_cast<int>((phi + 3 * std::numbers::pi) * sectors_per_radian);
}

FEMTO_INLINE std::size_t first_cell(std::size_t layer, std::size_t unwrapped_sector) {
  return layer * LinkGrid::cells_in_layer + unwrapped_sector % LinkGrid::sectors * LinkGrid::strips;
}

// A little more than any link can span, to cover rounding.
FEMTO_INLINE double link_reach(double own_variance, std::uint32_t widest_bits) {
  const double widest = bits_as<float>(widest_bits);
  return 1.0001 * link_sigmas * sqrt(own_variance + widest * widest);
}

/// The best parent so far: by depth gap, then distance, then energy, then number.
struct ParentChoice {
  double gap = 0, distance = 0;
  float energy = 0;
  std::int32_t cluster = -1;

  FEMTO_INLINE void consider(const LinkCandidate& child, const LinkCandidate& other) {
    const double new_gap = child.depth - other.depth;
    const double deta = child.eta - other.eta, dphi = azimuth_gap(child.phi, other.phi);
    const double eta_variance = child.eta_variance + other.eta_variance;
    const double phi_variance = child.phi_variance + other.phi_variance;
    // One branch for all the cuts, since each alone is hard to predict.
    const double worst = max(deta * deta - link_sigmas * link_sigmas * eta_variance,
                             dphi * dphi - link_sigmas * link_sigmas * phi_variance);
    if (max(worst, new_gap >= least_depth_gap ? -1.0 : 1.0) >= 0) return;
    const ParentChoice link{new_gap, deta * deta / eta_variance + dphi * dphi / phi_variance, other.energy,
                            static_cast<std::int32_t>(other.cluster)};
    if (cluster < 0 || link.is_better_than(*this)) *this = link;
  }

  FEMTO_INLINE bool is_better_than(const ParentChoice& other) const {
    if (gap != other.gap) return gap < other.gap;
    if (distance != other.distance) return distance < other.distance;
    return energy != other.energy ? energy > other.energy : cluster < other.cluster;
  }
};

FEMTO_INLINE void search_layer(const ChooseParents& search, std::size_t layer, const LinkCandidate& child,
                               ParentChoice& choice) {
  const LinkGrid& grid = search.grid;
  if (grid.widest_eta[layer] == 0) return;
  const double eta_reach = link_reach(child.eta_variance, grid.widest_eta[layer]);
  const double phi_reach = min(link_reach(child.phi_variance, grid.widest_phi[layer]), std::numbers::pi);
  const int low = unwrapped_sector_at(child.phi - phi_reach);
  const int span = unwrapped_sector_at(child.phi + phi_reach) - low + 1;
  const int first_strip = strip_at(child.eta - eta_reach), last_strip = strip_at(child.eta + eta_reach);
  for (int step = 0; step < span && step < LinkGrid::sectors; ++step) {
    const std::size_t cell = first_cell(layer, low + step);
    for (std::uint32_t i = grid.first[cell + first_strip]; i < grid.first[cell + last_strip + 1]; ++i)
      choice.consider(child, search.candidates[i]);
  }
}

}  // namespace

FEMTO_DEVICE void CountInCells::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  const std::size_t layer = clusters.event[c] * grid.layers.count + layer_at(grid.layers, clusters.depth[c]);
  grid.cell[c] = first_cell(layer, unwrapped_sector_at(clusters.phi[c])) + strip_at(clusters.eta[c]);
  grid.rank[c] = compute::atomic_add(grid.first[grid.cell[c]], 1);
  // Positive floats have the order of their bits.
  const auto bits = [](float width) { return bits_as<std::uint32_t>(width); };
  compute::atomic_max(grid.widest_eta[layer], bits(clusters.eta_width[c]));
  compute::atomic_max(grid.widest_phi[layer], bits(clusters.phi_width[c]));
}
FEMTO_KERNEL(CountInCells);

FEMTO_DEVICE void FillCells::operator()(compute::Item cluster) const {
  const std::size_t c = cluster.index;
  candidates[grid.first[grid.cell[c]] + grid.rank[c]] = {clusters.depth[c],
                                                         clusters.eta[c],
                                                         clusters.phi[c],
                                                         clusters.eta_width[c] * clusters.eta_width[c],
                                                         clusters.phi_width[c] * clusters.phi_width[c],
                                                         clusters.energy[c],
                                                         static_cast<std::uint32_t>(c)};
}
FEMTO_KERNEL(FillCells);

FEMTO_DEVICE void ChooseParents::operator()(compute::Item candidate) const {
  const LinkCandidate child = candidates[candidate.index];
  const std::size_t event = grid.cell[child.cluster] / (grid.layers.count * LinkGrid::cells_in_layer);
  const double deepest = child.depth - 0.999 * least_depth_gap;
  ParentChoice choice;
  for (int layer = deepest < grid.layers.first ? -1 : layer_at(grid.layers, deepest);
       layer >= 0 && choice.cluster < 0; --layer)
    search_layer(*this, event * grid.layers.count + layer, child, choice);
  parent[child.cluster] = choice.cluster;
}
FEMTO_KERNEL(ChooseParents);

FEMTO_DEVICE void ElectLeaders::operator()(compute::Item cluster) const {
  auto top = static_cast<std::uint32_t>(cluster.index);
  while (parent[top] >= 0) top = parent[top];
  root[cluster.index] = top;
  const std::uint64_t energy = bits_as<std::uint32_t>(input.hits.energy[input.seed[cluster.index]]);
  compute::atomic_max(strongest[top], energy << 32 | ~static_cast<std::uint32_t>(cluster.index));
}
FEMTO_KERNEL(ElectLeaders);

FEMTO_DEVICE void FollowLeaders::operator()(compute::Item cluster) const {
  leader[cluster.index] = ~static_cast<std::uint32_t>(strongest[root[cluster.index]]);
  is_leader[cluster.index] = leader[cluster.index] == cluster.index;
}
FEMTO_KERNEL(FollowLeaders);

FEMTO_DEVICE void FindFirstParts::operator()(compute::Item place) const {
  if (place.index == 0 || sorted_leader[place.index - 1] != sorted_leader[place.index])
    first_part[sorted_leader[place.index]] = static_cast<std::uint32_t>(place.index);
}
FEMTO_KERNEL(FindFirstParts);

}  // namespace femto::pflow

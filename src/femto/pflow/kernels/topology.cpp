#include "femto/pflow/kernels/topology.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::pflow {

// All look-ups in the calorimeter's large tables are here, where little else stands between them.
FEMTO_DEVICE void PlaceHits::operator()(compute::Item hit) const {
  const std::uint32_t channel = hits.channel[hit.index];
  const float energy = hits.energy[hit.index];
  const ChannelRules& rules = calorimeter.rules[channel];
  const std::int32_t passes = energy >= rules.threshold;
  hit_in_channel[hits.event[hit.index] * (calorimeter.site.size() + 1) + channel + 1] =
      static_cast<std::int32_t>(hit.index + 1) & -passes;
  topology.is_seed[hit.index] = passes & (energy >= rules.seed_threshold);
  for (std::size_t j = 0; j < neighbour_count; ++j)
    topology.neighbour[j][hit.index] = rules.neighbours[j] | (passes - 1);
}
FEMTO_KERNEL(PlaceHits);

// Which neighbours are lit is close to random, so this masks rather than branches.
FEMTO_DEVICE void FindNeighboursAndSeeds::operator()(compute::Item hit) const {
  const Span<const std::int32_t> in_event = hit_in_channel.slice(hits.event[hit.index] * slots, slots);
  const float energy = hits.energy[hit.index];
  std::uint32_t is_seed = topology.is_seed[hit.index];
  for (std::size_t j = 0; j < neighbour_count; ++j) {
    const std::int32_t slot = in_event[topology.neighbour[j][hit.index] + 1];
    topology.neighbour[j][hit.index] = slot - 1;
    const std::int32_t is_lit = slot != 0;
    if (j < edge_count || j < edges) is_seed &= (is_lit ^ 1) | (hits.energy[slot - is_lit] <= energy);
  }
  topology.is_seed[hit.index] = is_seed;
}
FEMTO_KERNEL(FindNeighboursAndSeeds);

FEMTO_DEVICE void KeyByTopo::operator()(compute::Item hit) const {
  key[hit.index] = 2 * topology.topo[hit.index] + 1 - topology.is_seed[hit.index];
  topology.member[hit.index] = static_cast<std::uint32_t>(hit.index);
}
FEMTO_KERNEL(KeyByTopo);

FEMTO_DEVICE void FindExtents::operator()(compute::Item place) const {
  constexpr std::uint32_t none = ~0U;
  const auto here = static_cast<std::uint32_t>(place.index);
  const std::uint32_t key = sorted_key[here];
  const std::uint32_t before = here > 0 ? sorted_key[here - 1] : none;
  const std::uint32_t after = here + 1 < sorted_key.size() ? sorted_key[here + 1] : none;
  Extent& extent = topology.extent[key / 2];
  if (before / 2 != key / 2) extent.begin = here;
  if (key % 2 == 0 && after != key) extent.seeds_end = here + 1;
  if (after / 2 != key / 2) extent.end = here + 1;
  topology.place[topology.member[here]] = here;
}
FEMTO_KERNEL(FindExtents);

}  // namespace femto::pflow

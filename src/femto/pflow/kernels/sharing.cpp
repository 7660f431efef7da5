#include "femto/pflow/kernels/sharing.hpp"

#include "femto/pflow/kernels/mixture.hpp"

namespace femto::pflow {
namespace {

// With one seed every fraction is 1 or, where the Gaussian falls under the cut, 0.
FEMTO_INLINE bool is_in_lone_shower(const Shower& shower, Point<double> from_seed, float threshold) {
  const Point<double> from_centre = from_seed - Point<double>{shower.shift_x, shower.shift_y, shower.shift_z};
  return shower.amplitude * power_of_half<double>(from_centre.squared()) > least_total_density * threshold;
}

/// Calls `visit(hit, position from the seed)` for the hits of a lone shower, apart from its seed.
template <class Visit>
FEMTO_INLINE void for_lone_hits(const Sharing& sharing, std::uint32_t seed, const Shower& shower,
                                Visit visit) {
  const SeededHits& input = sharing.input;
  const Extent extent = input.extent_around(seed);
  for (std::uint32_t place = extent.seeds_end; place < extent.end; ++place) {
    const std::uint32_t hit = input.topology.member[place];
    const Point<double> point =
        (position_of(input.site(hit)) - position_of(input.site(seed))) * sharing.rules.scale;
    if (is_in_lone_shower(shower, point, input.site(hit).threshold)) visit(hit, point);
  }
}

}  // namespace

FEMTO_DEVICE void SortIntoTiers::operator()(compute::Item cluster) const {
  const std::uint32_t seed = input.seed[cluster.index];
  input.topology.cluster_of[seed] = static_cast<std::uint32_t>(cluster.index);
  const Extent extent = input.extent_around(seed);
  if (extent.seeds() == 1 || input.topology.place[seed] != extent.begin) return;
  if (std::uint64_t{extent.seeds()} * extent.others() > most_sharing_pairs)
    compute::atomic_max(census[0].oversized, seed + 1);
  const bool in_float = extent.seeds() > most_seeds_in_double;
  const std::size_t bytes =
      in_float ? MixtureShape<float>(extent).bytes() : MixtureShape<double>(extent).bytes();
  const std::size_t tier = TierCensus::tier(in_float, bytes > on_chip_bytes);
  topos[tier][compute::atomic_add(census[0].count[tier], 1)] = input.topology.topo[seed];
  compute::atomic_max(census[0].scratch_bytes[tier], bytes);
}
FEMTO_KERNEL(SortIntoTiers);

FEMTO_DEVICE void FitLoneShowers::operator()(compute::Item cluster) const {
  const SeededHits& input = sharing.input;
  const std::uint32_t seed = input.seed[cluster.index];
  if (input.extent_around(seed).seeds() != 1) return;
  const auto weight_of = [&](std::uint32_t hit) {
    return positive_log<double>(static_cast<double>(input.hits.energy[hit]) / input.site(hit).threshold);
  };
  const double seed_weight = weight_of(seed), tolerance = sharing.rules.tolerance;
  const Point<double> origin = position_of(input.site(seed)) * sharing.rules.scale;
  Shower shower{input.hits.energy[seed], 0, 0, 0};
  for (std::uint32_t round = 1;; ++round) {
    double energy = input.hits.energy[seed], weights = seed_weight;
    Point<double> sum{0, 0, 0};
    std::uint32_t entries = 1;
    for_lone_hits(sharing, seed, shower, [&](std::uint32_t hit, Point<double> point) {
      const double weight = weight_of(hit);
      energy += input.hits.energy[hit];
      weights += weight;
      sum = sum + point * weight;
      ++entries;
    });
    const Point<double> shift = sum * (weights < least_weight ? 0 : 1 / weights);
    const Point<double> before{shower.shift_x, shower.shift_y, shower.shift_z};
    if (round == sharing.rules.max_rounds ||
        angular_step_squared<double>(origin + before, shift - before) <= tolerance * tolerance) {
      sharing.showers.shower[cluster.index] = shower;
      sharing.showers.rounds[cluster.index] = round;
      sharing.showers.entries[cluster.index] = entries;
      return;
    }
    shower = {energy, shift.x, shift.y, shift.z};
  }
}
FEMTO_KERNEL(FitLoneShowers);

FEMTO_DEVICE void WriteLoneFractions::operator()(compute::Item cluster) const {
  const std::uint32_t seed = sharing.input.seed[cluster.index];
  if (sharing.input.extent_around(seed).seeds() != 1) return;
  std::uint32_t next = fractions.first[cluster.index];
  for_lone_hits(sharing, seed, sharing.showers.shower[cluster.index],
                [&](std::uint32_t hit, Point<double> /*point*/) {
                  fractions.hit[next] = hit;
                  fractions.fraction[next++] = 1;
                });
  insert_seed(fractions, cluster.index, seed);
}
FEMTO_KERNEL(WriteLoneFractions);

template <class T>
FEMTO_DEVICE void FitMixtures<T>::operator()(compute::Group group) const {
  Mixture<T>(group, sharing, topos[group.index()]).fit();
}
FEMTO_KERNEL(FitMixtures<double>);
FEMTO_KERNEL(FitMixtures<float>);

template <class T>
FEMTO_DEVICE void WriteMixtureFractions<T>::operator()(compute::Group group) const {
  Mixture<T>(group, sharing, topos[group.index()]).write(fractions);
}
FEMTO_KERNEL(WriteMixtureFractions<double>);
FEMTO_KERNEL(WriteMixtureFractions<float>);

}  // namespace femto::pflow

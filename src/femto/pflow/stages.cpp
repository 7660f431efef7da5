#include "femto/pflow/stages.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "femto/pflow/kernels/components.hpp"
#include "femto/pflow/kernels/links.hpp"
#include "femto/pflow/kernels/measures.hpp"
#include "femto/pflow/kernels/sharing.hpp"
#include "femto/pflow/kernels/topology.hpp"
#include "femto/pflow/neighbours.hpp"

namespace femto::pflow {
namespace {

int bits_for(std::size_t count) { return static_cast<int>(std::bit_width(count)); }

/// The launches for topological clusters with several seeds.
class Tiers {
 public:
  Tiers(Queue& queue, const SeededHits& input)
      : queue_(queue), topos_(queue, input.seed.size(), TierCensus::tiers) {
    const auto census = queue.zeros<TierCensus>(1);
    constexpr std::size_t first_level_cache = std::size_t{48} << 10;
    const auto on_chip =
        queue.device().tuned<std::size_t>({.cpu = first_level_cache, .gpu = queue.device().shared_bytes});
    queue.launch(input.seed.size(), SortIntoTiers{input, on_chip, census, topos_});
    census_ = queue.download(census)[0];
    if (census_.oversized > 0) {
      throw RowError(
          census_.oversized - 1,
          "this hit's topological cluster is too large: its seeds times its other hits exceed 2^32");
    }
  }

  template <template <class> class Kernel, class... Extra>
  void launch(const Sharing& sharing, const Extra&... extra) const {
    for (const bool is_huge : {true, false}) {
      launch_tier<Kernel<float>>(true, is_huge, sharing, extra...);
      launch_tier<Kernel<double>>(false, is_huge, sharing, extra...);
    }
  }

 private:
  template <class Kernel, class... Extra>
  void launch_tier(bool in_float, bool is_huge, const Sharing& sharing, const Extra&... extra) const {
    const std::size_t tier = TierCensus::tier(in_float, is_huge), count = census_.count[tier];
    const std::size_t threads = is_huge ? 256 : in_float ? 128 : 64;
    queue_.launch({.count = count, .scratch_bytes = census_.scratch_bytes[tier], .group_size = threads},
                  Kernel{sharing, topos_[tier].slice(0, count), extra...});
  }

  Queue& queue_;
  compute::Matrix<std::uint32_t> topos_;
  TierCensus census_{};
};

Buffer<std::int32_t> choose_parents(Queue& queue, const ClusterColumns& clusters, const DepthLayers& depths,
                                    std::size_t events) {
  const std::size_t count = clusters.energy.size(), layers = events * depths.count;
  const std::size_t cells = layers * LinkGrid::cells_in_layer + 1;
  const compute::Matrix<std::uint32_t> places(queue, count, 2);
  const auto zeros = queue.zeros<std::uint32_t>(cells + 2 * layers);
  const LinkGrid grid{depths,
                      places[0],
                      places[1],
                      zeros.view().slice(0, cells),
                      zeros.view().slice(cells, layers),
                      zeros.view().slice(cells + layers, layers)};
  const auto candidates = queue.allocate<LinkCandidate>(count);
  auto parent = queue.allocate<std::int32_t>(count);
  queue.launch(count, CountInCells{clusters, grid});
  compute::exclusive_scan(queue, grid.first, grid.first);
  queue.launch(count, FillCells{clusters, grid, candidates});
  queue.launch(count, ChooseParents{grid, candidates, parent});
  return parent;
}

}  // namespace

Calorimeter::Calorimeter(Queue& queue, const ChannelMap& map) {
  std::vector<Site> sites;
  std::vector<ChannelRules> rules;
  for (const Channel& channel : map.channels()) {
    const double radius =
        std::sqrt(std::max(channel.x * channel.x + channel.y * channel.y, least_radius_squared));
    sites.push_back({channel.x, channel.y, channel.z, static_cast<float>(std::asinh(channel.z / radius)),
                     static_cast<float>(std::atan2(channel.y, channel.x)), static_cast<float>(channel.depth),
                     channel.threshold});
    rules.push_back({channel.is_bad ? std::numeric_limits<float>::infinity() : channel.threshold,
                     channel.seed_threshold});
    std::ranges::copy(channel.neighbours, rules.back().neighbours);
  }
  const auto [shallowest, deepest] = std::ranges::minmax(sites, {}, &Site::depth);
  const int depths = static_cast<int>(deepest.depth - shallowest.depth) + 1,
            layers = std::min(depths, DepthLayers::most);
  view_ = {memory_.add(queue, sites),
           memory_.add(queue, rules),
           {shallowest.depth, static_cast<double>(layers) / depths, layers},
           static_cast<std::size_t>(edges_of_cells(map))};
  queue.wait();
}

void label_components(Queue& queue, Columns<const std::int32_t> neighbour, Span<std::uint32_t> label) {
  if (neighbour.count() > 32) throw std::invalid_argument("more than 32 neighbours for a node");
  queue.launch(label.size(), PointToSmallerNeighbour{neighbour, label});
  queue.launch(label.size(), HookRoots{neighbour, label});
  queue.launch(label.size(), PointToRoot{label});
}

Topology find_topology(Queue& queue, const CalorimeterView& calorimeter, const HitColumns& hits,
                       std::size_t events) {
  const std::size_t count = hits.energy.size();
  Table<TopologyColumns> table(queue, count, {.neighbour = Columns<std::int32_t>::of(neighbour_count)});
  const std::size_t slots = calorimeter.site.size() + 1;
  const auto hit_in_channel = queue.zeros<std::int32_t>(events * slots);
  queue.launch(count, PlaceHits{calorimeter, hits, hit_in_channel, *table});
  queue.launch(count, FindNeighboursAndSeeds{slots, calorimeter.edges, hits, hit_in_channel, *table});
  label_components(queue, table->neighbour, table->topo);

  const auto key = queue.allocate<std::uint32_t>(count);
  queue.launch(count, KeyByTopo{*table, key});
  compute::sort_by_key(queue, key.view(), table->member, bits_for(2 * count));
  queue.launch(count, FindExtents{key, *table});
  Buffer<std::uint32_t> seeds = compute::compact(queue, table->is_seed);
  const SeededHits view{calorimeter, hits, *table, seeds};
  return {std::move(table), std::move(seeds), view};
}

SharedEnergy share_energy(Queue& queue, const Config& config, const SeededHits& input) {
  const std::size_t count = input.seed.size();
  SharedEnergy shared{Table<ShowerColumns>(queue, count)};
  const SharingRules rules{std::sqrt(std::numbers::log2e / 2) / config.sigma(), config.stopping_tolerance,
                           static_cast<std::uint32_t>(config.max_rounds)};
  const Sharing sharing{input, rules, *shared.showers};
  const Tiers tiers(queue, input);
  tiers.launch<FitMixtures>(sharing);
  queue.launch(count, FitLoneShowers{sharing});

  shared.entries = queue.download(sharing.showers.entries);
  const std::size_t total = std::accumulate(shared.entries.begin(), shared.entries.end(), std::size_t{0});
  if (total > std::numeric_limits<std::uint32_t>::max())
    throw InputError("more than 2^32 - 1 fractions at once; is the shower's sigma too wide?");
  shared.first = queue.zeros<std::uint32_t>(count + 1);
  queue.copy(sharing.showers.entries, shared.first.view().slice(0, count));
  compute::exclusive_scan(queue, shared.first, shared.first);
  shared.hit = queue.allocate<std::uint32_t>(total);
  shared.fraction = queue.allocate<float>(total);
  tiers.launch<WriteMixtureFractions>(sharing, shared.view());
  queue.launch(count, WriteLoneFractions{sharing, shared.view()});
  return shared;
}

Table<ClusterColumns> measure_clusters(Queue& queue, const Config& config, const SeededHits& input,
                                       const FractionView& fractions) {
  Table<ClusterColumns> clusters(queue, input.seed.size());
  queue.launch(clusters.rows(), MeasureClusters{input, fractions, *clusters});
  queue.launch(clusters.rows(), MeasureAngles{*clusters});
  queue.launch(clusters.rows(), MeasureWidths{input, fractions, config.sigma(), *clusters});
  return clusters;
}

JoinedDepths join_depths(Queue& queue, const SeededHits& input, const ClusterColumns& clusters,
                         std::size_t events) {
  const std::size_t count = input.seed.size();
  JoinedDepths joined{choose_parents(queue, clusters, input.calorimeter.layers, events),
                      queue.allocate<std::uint32_t>(count)};
  const compute::Matrix<std::uint32_t> work(queue, count, 4);
  const Span<std::uint32_t> root = work[0], is_leader = work[1], sorted_leader = work[2],
                            first_part = work[3];
  const auto strongest = queue.zeros<std::uint64_t>(count);
  queue.launch(count, ElectLeaders{input, joined.parent, root, strongest});
  queue.launch(count, FollowLeaders{root, strongest, joined.leader, is_leader});

  const auto parts = compute::iota(queue, count);
  queue.copy(joined.leader.view(), sorted_leader);
  compute::sort_by_key(queue, sorted_leader, parts.view(), bits_for(count));
  queue.launch(count, FindFirstParts{sorted_leader, first_part});
  const auto leaders = compute::compact(queue, is_leader);
  joined.merged = Table<MergedColumns>(queue, leaders.size());
  queue.launch(leaders.size(),
               MeasureMerged{input, clusters, leaders, sorted_leader, parts, first_part, *joined.merged});
  return joined;
}

}  // namespace femto::pflow

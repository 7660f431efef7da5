#include "femto/pflow/clusterer.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "femto/compute/stage_clock.hpp"
#include "femto/core/error.hpp"
#include "femto/pflow/hcal.hpp"
#include "femto/pflow/neighbours.hpp"
#include "femto/pflow/stages.hpp"

namespace femto::pflow {
namespace {

/// Consecutive events that pass through the stages together.
struct Batch {
  std::size_t first_event = 0, events = 0;
  std::size_t first_row = 0, rows = 0;
  StageTimes stages;
  std::optional<RowError> fault;
};

// A CPU thread takes what stays in its cache, and a GPU queue enough to fill the device. Each event also
// costs a slot for every channel, and the cells of its links.
std::vector<Batch> cut_into_batches(std::span<const Hits> events, std::size_t channels,
                                    const compute::DeviceInfo& device) {
  const auto most_rows = device.tuned<std::size_t>({.cpu = 1 << 11, .gpu = 1 << 20});
  const auto most_slots = device.tuned<std::size_t>({.cpu = 1 << 18, .gpu = 1 << 24});
  const std::size_t most_events = std::max<std::size_t>(1, most_slots / (channels + 1024));
  std::vector<Batch> batches;
  for (std::size_t i = 0, row = 0; i < events.size(); ++i) {
    const std::size_t rows = events[i].channel.size();
    if (events[i].energy.size() != rows) throw InputError("the hits' arrays differ in length");
    if (batches.empty() || batches.back().events == most_events || batches.back().rows + rows > most_rows)
      batches.push_back({.first_event = i, .first_row = row});
    ++batches.back().events;
    batches.back().rows += rows;
    row += rows;
  }
  return batches;
}

template <class T>
std::vector<T> part_of(const std::vector<T>& column, std::size_t begin, std::size_t end) {
  return {column.begin() + begin, column.begin() + end};
}

class BatchRun {
 public:
  BatchRun(Queue& queue, std::span<const Hits> events, std::span<Event> results)
      : queue_(queue), events_(events), results_(results), first_row_{0} {
    for (const Hits& hits : events) first_row_.push_back(first_row_.back() + hits.channel.size());
  }

  StageTimes run(const ChannelMap& map, const CalorimeterView& calorimeter, const Config& config,
                 Output output) {
    const Table<HitColumns> hits = check_and_upload(map);
    clock_.lap("upload");
    const Topology topology = find_topology(queue_, calorimeter, *hits, events_.size());
    clock_.lap("topology");
    if (topology.seeds.size() == 0) return clock_.finish(), stages_;
    const SharedEnergy shared = share_energy(queue_, config, topology.view);
    clock_.lap("sharing");
    const Table<ClusterColumns> clusters = measure_clusters(queue_, config, topology.view, shared.view());
    clock_.lap("positions");
    const JoinedDepths joined = join_depths(queue_, topology.view, *clusters, events_.size());
    clock_.lap("depths");
    download_clusters(topology, shared, *clusters, joined);
    download_merged(*joined.merged);
    if (output == Output::clusters_and_fractions) download_fractions(shared);
    clock_.finish("download");
    return stages_;
  }

 private:
  Table<HitColumns> check_and_upload(const ChannelMap& map) {
    std::vector<std::uint32_t> event, channel;
    std::vector<float> energy;
    std::vector<bool> is_lit(map.size());
    for (std::uint32_t e = 0; e < events_.size(); ++e) {
      const Hits& hits = events_[e];
      for (std::size_t i = 0; i < hits.channel.size(); ++i) {
        const std::uint32_t own = hits.channel[i];
        if (own >= map.size() || is_lit[own] || !(std::abs(hits.energy[i]) <= Clusterer::most_energy))
          throw RowError(first_row_[e] + i, describe_fault(map, hits, i));
        is_lit[own] = true;
      }
      std::fill(is_lit.begin(), is_lit.end(), false);
      event.insert(event.end(), hits.channel.size(), e);
      channel.insert(channel.end(), hits.channel.begin(), hits.channel.end());
      energy.insert(energy.end(), hits.energy.begin(), hits.energy.end());
    }
    Table<HitColumns> hits(queue_, event.size());
    queue_.upload(event, hits->event);
    queue_.upload(channel, hits->channel);
    queue_.upload(energy, hits->energy);
    return hits;
  }

  static std::string describe_fault(const ChannelMap& map, const Hits& hits, std::size_t i) {
    const std::uint32_t channel = hits.channel[i];
    if (channel >= map.size())
      return fmt::format("channel {} does not exist among the calorimeter's {}", channel, map.size());
    const auto earlier =
        static_cast<std::size_t>(std::ranges::find(hits.channel, channel) - hits.channel.begin());
    if (earlier < i)
      return fmt::format("{} comes twice in one event, as its hits {} and {}", map.describe(channel), earlier,
                         i);
    return fmt::format("an energy must be between -1e9 and 1e9 GeV, not {}", hits.energy[i]);
  }

  /// Calls `use(result, begin, end, local)` with each event's range among the ascending seeds. `local` takes
  /// that range of a column of hits, and counts them from the event's first.
  template <class Use>
  void for_events(const std::vector<std::uint32_t>& seeds, Use use) const {
    for (std::size_t e = 0, begin = 0; e < results_.size(); ++e) {
      const std::size_t end = std::ranges::lower_bound(seeds, first_row_[e + 1]) - seeds.begin();
      use(results_[e], begin, end, [&](const std::vector<std::uint32_t>& hits) {
        std::vector<std::uint32_t> own = part_of(hits, begin, end);
        for (std::uint32_t& hit : own) hit -= static_cast<std::uint32_t>(first_row_[e]);
        return own;
      });
      begin = end;
    }
  }

  void download_clusters(const Topology& topology, const SharedEnergy& shared, const ClusterColumns& from,
                         const JoinedDepths& joined) {
    Clusters all;
    queue_.side_by_side([&] {
      all = {queue_.download(topology.seeds),
             queue_.download(from.topo),
             queue_.download(shared.showers->rounds),
             shared.entries,
             queue_.download(from.energy),
             queue_.download(from.x),
             queue_.download(from.y),
             queue_.download(from.z),
             queue_.download(joined.parent),
             queue_.download(joined.leader)};
    });
    for_events(all.seed, [&](Event& event, std::size_t begin, std::size_t end, auto local) {
      const auto own = [&](const auto& column) { return part_of(column, begin, end); };
      Clusters& to = event.clusters;
      to = {local(all.seed), local(all.topo), own(all.iterations), own(all.hits),   own(all.energy),
            own(all.x),      own(all.y),      own(all.z),          own(all.parent), own(all.merged)};
      for (std::uint32_t& leader : to.merged) leader = to.seed[leader - begin];
      for (std::int32_t& parent : to.parent) {
        if (parent >= 0) parent = static_cast<std::int32_t>(to.seed[parent - begin]);
      }
    });
  }

  void download_merged(const MergedColumns& from) {
    MergedClusters all;
    queue_.side_by_side([&] {
      all = {queue_.download(from.seed), queue_.download(from.parts), queue_.download(from.energy),
             queue_.download(from.x),    queue_.download(from.y),     queue_.download(from.z),
             queue_.download(from.depth)};
    });
    for_events(all.seed, [&](Event& event, std::size_t begin, std::size_t end, auto local) {
      const auto own = [&](const auto& column) { return part_of(column, begin, end); };
      event.merged = {local(all.seed), own(all.parts), own(all.energy), own(all.x),
                      own(all.y),      own(all.z),     own(all.depth)};
    });
  }

  void download_fractions(const SharedEnergy& shared) {
    const std::vector<std::uint32_t> hit = queue_.download(shared.hit);
    const std::vector<float> fraction = queue_.download(shared.fraction);
    for (std::size_t e = 0, begin = 0; e < results_.size(); ++e) {
      const Clusters& clusters = results_[e].clusters;
      Fractions& to = results_[e].fractions;
      for (std::size_t c = 0; c < clusters.seed.size(); ++c)
        to.seed.insert(to.seed.end(), clusters.hits[c], clusters.seed[c]);
      const std::size_t end = begin + to.seed.size();
      to.hit = part_of(hit, begin, end);
      to.fraction = part_of(fraction, begin, end);
      for (std::uint32_t& row : to.hit) row -= static_cast<std::uint32_t>(first_row_[e]);
      begin = end;
    }
  }

  Queue& queue_;
  std::span<const Hits> events_;
  std::span<Event> results_;
  std::vector<std::size_t> first_row_;
  StageTimes stages_;
  compute::StageClock clock_{queue_, stages_};
};

}  // namespace

Clusterer::Clusterer(Device device, const Config& config)
    : Clusterer(std::move(device), hcal_channels(), config) {}

Clusterer::Clusterer(Device device, ChannelMap map, const Config& config)
    : Configured(std::move(device), config), map_(std::move(map)) {
  config_.check();
  if (!config_.shower_sigma) config_.shower_sigma = usual_shower_sigma(map_);
  Queue queue = device_.queue();
  calorimeter_ = std::make_shared<const Calorimeter>(queue, map_);
}

Clustering Clusterer::operator()(std::span<const Hits> events, Output output) const {
  const Stopwatch watch;
  Clustering result{std::vector<Event>(events.size()), {}};
  std::vector<Batch> batches = cut_into_batches(events, map_.size(), device_.info());
  std::vector<std::size_t> rows;
  rows.reserve(batches.size());
  constexpr std::size_t slots_like_a_row = 64;  // in memory
  for (const Batch& batch : batches)
    rows.push_back(batch.rows + batch.events * map_.size() / slots_like_a_row);
  device_.for_each_event(rows, [&](Queue& queue, std::size_t i) {
    Batch& batch = batches[i];
    BatchRun run(queue, events.subspan(batch.first_event, batch.events),
                 std::span(result.events).subspan(batch.first_event, batch.events));
    try {
      batch.stages = run.run(map_, calorimeter_->view(), config_, output);
    } catch (const RowError& error) {
      batch.fault = error;  // so that the first is reported, whichever thread comes first
    }
  });
  for (const Batch& batch : batches) {
    if (batch.fault) throw RowError(batch.first_row + batch.fault->row(), batch.fault->cause());
    result.stages.add(batch.stages);
  }
  result.stages = result.stages.scaled_to(watch.seconds());
  return result;
}

}  // namespace femto::pflow

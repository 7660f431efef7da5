#include "femto/hgcal/showers.hpp"

#include <bit>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/compute/stage_clock.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/error.hpp"
#include "femto/hgcal/kernels/shower_shapes.hpp"

namespace femto::hgcal {
namespace {

constexpr std::size_t most_layer_clusters = std::size_t{1} << 24;  // so that a level and a row fit in one key

ShowerRules rules_of(const ShowerConfig& config) {
  constexpr double first_eta = 1.5, eta_step = 0.05;
  ShowerRules rules{{}, config.own_layer_in_density, config.own_layer_in_links, {}};
  for (int bin = 0; bin < ShowerGrid::eta_bins; ++bin)
    rules.eta_edges[bin] = static_cast<float>(std::sinh(first_eta + eta_step * bin));
  for (int region = 0; region < 3; ++region) {
    const auto real = [region](const ShowerConfig::ByRegion& values) {
      return static_cast<float>(values[region]);
    };
    rules.regions[region] = {
        static_cast<float>(config.density_radius[region] * config.density_radius[region]),
        real(config.seeding_distance),
        real(config.outlier_distance),
        real(config.neighbour_weight),
        real(config.min_density),
        real(config.min_own_share),
        static_cast<std::int32_t>(config.layer_reach[region]),
        static_cast<std::uint32_t>(config.min_hits[region]),
        static_cast<std::uint32_t>(config.min_clusters[region])};
  }
  return rules;
}

void check_lengths(const LayerClusters& c) {
  const std::size_t count = c.plane.size();
  if (count > most_layer_clusters) throw InputError("more than 2^24 layer clusters in one event");
  const auto are_whole = [count](const auto&... column) { return ((column.size() == count) && ...); };
  const auto are_whole_or_absent = [count](const auto&... column) {
    return ((column.empty() || column.size() == count) && ...);
  };
  if (!are_whole(c.energy, c.x, c.y, c.z) || !are_whole_or_absent(c.hits, c.tile, c.radius, c.time) ||
      c.time.size() != c.time_error.size())
    throw InputError("the clusters' arrays differ in length");
}

std::optional<RowError> first_fault(const LayerClusters& c, const Constants& constants) {
  constexpr float nearest = 1, farthest = 1000, most_energy = 1e9;  // cm, GeV
  for (std::size_t row = 0; row < c.plane.size(); ++row) {
    const std::int64_t layer = std::int64_t{c.plane[row]} - (c.z[row] > 0 ? constants.layers() : 0);
    if (!(std::abs(c.x[row]) < farthest && std::abs(c.y[row]) < farthest && std::abs(c.z[row]) < farthest &&
          std::abs(c.z[row]) > nearest))
      return RowError(row, "this cluster is not in an endcap; positions are in cm, and within 10 m");
    if (layer < 0 || layer >= constants.em_layers + most_section_layers) {
      return RowError(row, fmt::format("layer {} cannot be at z = {:.1f} cm: planes count from 0 at -z and "
                                       "from {} at +z. Give the clusters' own "
                                       "conditions, or the number of each endcap's first layer",
                                       c.plane[row], c.z[row], constants.layers()));
    }
    if (!(c.energy[row] >= 0 && c.energy[row] <= most_energy))
      return RowError(row, "a cluster's energy must be from 0 to 1e9 GeV");
    if (!c.tile.empty() && c.tile[row] != 0 && (c.radius.empty() || !(c.radius[row] >= 0)))
      return RowError(row, "a cluster of tiles needs a radius, which cannot be negative");
  }
  return std::nullopt;
}

class ShowerRun {
 public:
  ShowerRun(compute::Queue& queue, const ShowerRules& rules, const Constants& constants,
            const LayerClusters& given, StageTimes& stages)
      : clock_(queue, stages),
        queue_(queue),
        rules_(rules),
        count_(given.plane.size()),
        links_(queue, count_) {
    clusters_ = {keep(given.plane), keep(given.energy),     keep(given.x),      keep(given.y),
                 keep(given.z),     keep(given.hits),       keep(given.tile),   keep(given.radius),
                 keep(given.time),  keep(given.time_error), constants.layers(), constants.em_layers};
  }

  ShowerEvent run() {
    clock_.lap("transfer");
    const auto takes_part = queue_.allocate<std::uint32_t>(count_);
    queue_.launch(count_, SelectClusters{clusters_, rules_, *links_, takes_part});
    const auto members = compute::compact(queue_, takes_part);
    const std::size_t count = members.size();
    link(members);
    const auto followers = queue_.zeros<std::uint32_t>(count_);
    const auto keys = queue_.allocate<std::uint32_t>(count), is_start = queue_.allocate<std::uint32_t>(count);
    const int row_bits = static_cast<int>(std::bit_width(count_ - 1));
    queue_.launch(count, FollowToSeeds{members, *links_, followers});
    queue_.launch(count, KeyByShower{clusters_, rules_, members, *links_, followers, row_bits, keys});
    compute::sort_by_key(queue_, keys, members,
                         row_bits + static_cast<int>(std::bit_width(2U * ShowerGrid::most_layers)));
    queue_.launch(count, MarkShowerStarts{*links_, keys, members, is_start});
    const auto start = compute::compact(queue_, is_start);
    clock_.lap("label");
    const compute::Table<ShowerTable<DeviceColumn>> showers(queue_, start.size());
    const auto room = queue_.allocate<TimedHit>(count);
    queue_.launch(start.size(),
                  MeasureShowers{clusters_, start, members, followers, room, links_->label, *showers});
    clock_.lap("measure");

    ShowerEvent event;
    queue_.side_by_side([&] {
      event.labels = {queue_.download(links_->label), queue_.download(links_->nearest_higher),
                      queue_.download(links_->density), queue_.download(links_->role)};
      Showers::zip([&](const char*, auto& to, auto from) { to = queue_.download(from); }, event.showers,
                   *showers);
    });
    for (std::uint8_t& role : event.labels.is_seed) role = role == ShowerLinks::seed ? 1 : 0;
    clock_.finish("transfer");
    return event;
  }

 private:
  template <class T>
  Span<const T> keep(std::span<const T> column) {
    if (column.empty()) return {};
    const compute::Allocation& memory = inputs_.emplace_back(queue_.allocate_bytes(column.size(), sizeof(T)));
    const Span<T> values(reinterpret_cast<T*>(memory.get()), column.size());
    queue_.upload(column, values);
    return values;
  }

  void link(Span<const std::uint32_t> selected) {
    const std::size_t count = selected.size();
    const auto phi = queue_.allocate<float>(count_);
    const auto keys = queue_.allocate<std::uint32_t>(count), rows = queue_.allocate<std::uint32_t>(count);
    const auto bin_start = queue_.zeros<std::uint32_t>(ShowerGrid::bins + 1);
    queue_.launch(count, BinClusters{clusters_, rules_, selected, phi, keys, rows, bin_start});
    compute::exclusive_scan(queue_, bin_start, bin_start);
    compute::sort_by_key(queue_, keys, rows, static_cast<int>(std::bit_width(1U * ShowerGrid::bins)));
    const compute::Table<ProjectedColumns> projected(queue_, count);
    const BinnedClusters binned{*projected, keys, rows, bin_start};
    queue_.launch(count, ProjectClusters{clusters_, rules_, phi, binned});
    clock_.lap("bins");
    queue_.launch(count, SumShowerDensity{rules_, binned});
    clock_.lap("density");
    queue_.launch(count, LinkClusters{rules_, binned});
    queue_.launch(count, ClassifyClusters{clusters_, rules_, binned, *links_});
    clock_.lap("links");
  }

  compute::StageClock clock_;
  compute::Queue& queue_;
  const ShowerRules& rules_;
  std::size_t count_;
  std::vector<compute::Allocation> inputs_;
  LayerClusterColumns clusters_{};
  compute::Table<ShowerLinks> links_;
};

}  // namespace

void ShowerConfig::check() const {
  const auto within = [](const ByRegion& values, double least, double most, std::string_view name,
                         bool is_whole = false) {
    for (const double value : values) {
      if (!(value >= least && value <= most) || (is_whole && value != std::floor(value)))
        throw InputError(fmt::format("{} must be {}from {} to {}, not {}", name,
                                     is_whole ? "a whole number " : "", least, most, value));
    }
  };
  within(density_radius, 0, 1000, "the density radius");
  within(seeding_distance, 0, 1000, "the seeding distance");
  within(outlier_distance, 0, 1000, "the outlier distance");
  within(neighbour_weight, 0, 1000, "the neighbours' weight");
  within(min_density, 1e-6, 1e6, "the least density");
  within(min_own_share, 0, 1, "a seed's least share of its density");
  within(layer_reach, 0, 5, "the reach in layers", true);
  within(min_hits, 0, 1e6, "the least hits of a cluster", true);
  within(min_clusters, 1, 1e6, "the least clusters of a shower", true);
}

LayerClusters view(const Clusters& c) {
  return {c.plane, c.energy, c.x, c.y, c.z, c.hits, c.tile, c.radius, c.time, c.time_error};
}

ShowerFinder::ShowerFinder(Device device, const ShowerConfig& config)
    : Configured(std::move(device), config) {
  config_.check();
}

FoundShowers ShowerFinder::operator()(const Constants& constants,
                                      std::span<const LayerClusters> events) const {
  const Stopwatch watch;
  for (const LayerClusters& event : events) check_lengths(event);
  const ShowerRules rules = rules_of(config_);
  FoundShowers found{std::vector<ShowerEvent>(events.size()), {}};
  std::vector<StageTimes> stages(events.size());
  std::vector<std::optional<RowError>> faults(events.size());
  const auto find = [&](compute::Queue& queue, std::size_t e) {
    faults[e] = first_fault(events[e], constants);
    if (!faults[e] && !events[e].plane.empty())
      found.events[e] = ShowerRun(queue, rules, constants, events[e], stages[e]).run();
  };
  // Several events are a task each, and a lone one gets the whole device.
  if (events.size() == 1) {
    compute::Queue queue = device_.queue();
    find(queue, 0);
  } else {
    std::vector<std::size_t> rows;
    rows.reserve(events.size());
    for (const LayerClusters& event : events) rows.push_back(event.plane.size());
    device_.for_each_event(rows, find);
  }
  StageTimes busy;
  for (std::size_t e = 0, first_row = 0; e < events.size(); first_row += events[e++].plane.size()) {
    if (const std::optional<RowError>& fault = faults[e])
      throw RowError(first_row + fault->row(), fault->cause());
    busy.add(stages[e]);
  }
  found.stages = busy.scaled_to(watch.seconds());
  return found;
}

}  // namespace femto::hgcal

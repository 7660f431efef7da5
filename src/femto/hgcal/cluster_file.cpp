#include "femto/hgcal/cluster_file.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/hgcal/run_column.hpp"
#include "femto/io/event_loop.hpp"

namespace femto::hgcal {
namespace {

class ShowerFileRun {
 public:
  ShowerFileRun(const ShowerFinder& finder, const Intervals& conditions, const ClusterFile& file,
                io::TableWriter* showers, io::TableWriter* labels, Progress& progress)
      : finder_(finder),
        conditions_(conditions),
        file_(file),
        reader_(file.input, progress),
        has_run_(reader_.has("run")),
        showers_(showers, {.run = has_run_, .event = true}),
        labels_(labels, {.run = has_run_, .event = true}) {
    io::Schema schema = columns_.schema();
    if (reader_.has("time") != reader_.has("time_error"))  // either is useless alone
      std::erase_if(schema, [](const io::Field& field) { return field.name.starts_with("time"); });
    reader_.bind(schema);
    check_run_column(reader_, file.input, conditions, file.run && file.insists_on_run);
  }

  ShowerReport run() {
    const Device& device = finder_.device();
    const std::size_t rows_at_once =
        device.rows_at_once(std::min<std::size_t>(device.threads().size(), 32) << 18);
    write({}, {});
    io::for_each_batch(reader_, rows_at_once,
                       [&](std::span<const io::TableEvent> events) { process(events); });
    showers_.finish();
    labels_.finish();
    return report_;
  }

 private:
  const Constants& constants_for(const io::TableEvent& event) const {
    try {
      return conditions_.find(has_run_ ? event.run : file_.run);
    } catch (const InputError& error) {
      throw RowError(0, error.what());
    }
  }

  void process(std::span<const io::TableEvent> events) {
    const Constants& constants = constants_for(events[0]);
    LayerClusterVectors& c = columns_;
    for (std::size_t row = events.front().begin; row < events.back().end && file_.first_layer; ++row) {
      const std::int64_t layer = std::int64_t{c.plane[row]} - *file_.first_layer;
      if (layer < 0 || layer >= constants.em_layers + most_section_layers)
        throw RowError(row - events.front().begin, fmt::format("there is no layer {} if the first is {}",
                                                               c.plane[row], *file_.first_layer));
      c.plane[row] = static_cast<std::int32_t>(layer) + (c.z[row] > 0 ? constants.layers() : 0);
    }
    std::vector<LayerClusters> views;
    for (const io::TableEvent& event : events) {
      const auto of = [&](const auto& column) { return io::rows_of(column, event); };
      views.push_back({of(c.plane), of(c.energy), of(c.x), of(c.y), of(c.z), of(c.hits), of(c.tile),
                       of(c.radius), of(c.time), of(c.time_error)});
    }
    const FoundShowers found = finder_(constants, views);
    report_.stages.add(found.stages);
    for (std::size_t e = 0; e < events.size(); ++e) {
      compare_layers(constants, views[e]);
      write(events[e], found.events[e]);
      ++report_.events;
    }
  }

  void compare_layers(const Constants& constants, const LayerClusters& clusters) {
    for (std::size_t row = 0; row < clusters.z.size() && !has_warned_; ++row) {
      const int layer = clusters.plane[row] - (clusters.z[row] > 0 ? constants.layers() : 0);
      has_warned_ = layer >= constants.layers() ||
                    std::abs(std::abs(clusters.z[row]) - constants.z_silicon[layer]) > same_layer_cm;
      if (!has_warned_) continue;
      reader_.progress().warn(
          fmt::format("these clusters are of another design than the conditions, by which the first {} "
                      "layers count as CE-E "
                      "(one of layer {} has z = {:.1f} cm)",
                      constants.em_layers, layer + 1, clusters.z[row]));
    }
  }

  void write(const io::TableEvent& name, const ShowerEvent& event) {
    const Showers& showers = event.showers;
    const std::vector<std::int64_t> numbers = io::counting(report_.showers, showers.seed.size()),
                                    seeds = io::running(showers.seed, report_.clusters);
    std::vector<io::Column> columns{{"trackster", numbers}};
    Showers::zip([&](const char* column, const auto& values) { columns.emplace_back(column, values); },
                 showers);
    columns[1] = {"seed", seeds};
    showers_.add(name, columns);
    if (labels_.is_wanted()) {
      labels_.add(name, {{"trackster", io::running(event.labels.shower, report_.showers)},
                         {"rho", event.labels.density},
                         {"nearest_higher", io::running(event.labels.nearest_higher, report_.clusters)},
                         {"is_seed", event.labels.is_seed}});
    }
    report_.clusters += event.labels.shower.size();
    report_.showers += showers.seed.size();
    for (const std::uint32_t count : showers.clusters) report_.attached_clusters += count;
    for (const float energy : showers.energy) report_.energy += energy;
  }

  const ShowerFinder& finder_;
  const Intervals& conditions_;
  const ClusterFile& file_;
  io::TableReader reader_;
  bool has_run_, has_warned_ = false;
  io::EventWriter showers_, labels_;
  LayerClusterVectors columns_;
  ShowerReport report_;
};

}  // namespace

io::Schema LayerClusterVectors::schema() {
  using enum io::Need;
  return {{"layer", &plane, needed, "the plane, from 0 at -z and on through +z"},
          {"energy", &energy, needed, "of the cluster", "GeV", "e"},
          {"x", &x, needed, "of its centre", "cm"},
          {"y", &y, needed, "likewise", "cm"},
          {"z", &z, needed, "likewise", "cm"},
          {"hits", &hits, optional, "how many it has; without it, every cluster takes part", "",
           "nhits nhit nhitall size"},
          {"tile", &tile, optional, "1 in the scintillator", "", "istile isscintillator"},
          {"radius", &radius, optional, "of a cluster of tiles", "cm"},
          {"time", &time, optional, "of the cluster, with time_error", "ns"},
          {"time_error", &time_error, optional, "not above 0 if there is no time", "ns", "timeerror"}};
}

ShowerReport find_showers(const ShowerFinder& finder, const Intervals& conditions, const ClusterFile& file,
                          io::TableWriter* showers, io::TableWriter* labels, Progress& progress) {
  return ShowerFileRun(finder, conditions, file, showers, labels, progress).run();
}

}  // namespace femto::hgcal

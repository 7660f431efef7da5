#include "bindings/calorimeters.hpp"
#include "femto/pflow/channel_file.hpp"
#include "femto/pflow/channel_names.hpp"
#include "femto/pflow/clusterer.hpp"
#include "femto/pflow/simulation.hpp"

namespace femto::python {
namespace {

void add_pflow_event(const EventRange& name, pflow::Event event, OutputTable& clusters,
                     OutputTable& fractions, OutputTable& merged) {
  auto& [c, f, m] = event;
  clusters.begin(name, c.seed.size());
  clusters.add("seed", std::move(c.seed)), clusters.add("topo", std::move(c.topo));
  clusters.add("iterations", std::move(c.iterations)), clusters.add("hits", std::move(c.hits));
  clusters.add("energy", std::move(c.energy));
  clusters.add("x", std::move(c.x)), clusters.add("y", std::move(c.y)), clusters.add("z", std::move(c.z));
  clusters.add("parent", std::move(c.parent)), clusters.add("merged", std::move(c.merged));
  fractions.begin(name, f.seed.size());
  fractions.add("seed", std::move(f.seed)), fractions.add("hit", std::move(f.hit)),
      fractions.add("fraction", std::move(f.fraction));
  merged.begin(name, m.seed.size());
  merged.add("seed", std::move(m.seed)), merged.add("parts", std::move(m.parts)),
      merged.add("energy", std::move(m.energy));
  merged.add("x", std::move(m.x)), merged.add("y", std::move(m.y)), merged.add("z", std::move(m.z));
  merged.add("depth", std::move(m.depth));
}

nb::tuple cluster_pflow(const pflow::Clusterer& clusterer, nb::handle columns) {
  const InputTable table(columns);
  pflow::NamedChannels named;
  const pflow::Naming used = pflow::naming_to_use(
      clusterer.map(), table.has("detid"), table.has("ieta") && table.has("iphi") && table.has("depth"));
  if (used.by_detid) table.bind("detid", named.detid);
  if (used.by_tower)
    table.bind("ieta", named.ieta), table.bind("iphi", named.iphi), table.bind("depth", named.depth);
  std::span<const float> energy;
  table.bind("energy", energy);
  const std::vector<EventRange> events = table.events();
  OutputTable clusters(table.has("run"), true), fractions = clusters, merged = clusters;
  run([&](Progress&) {
    std::vector<std::uint32_t> channel(energy.size());
    for (std::size_t row = 0; row < channel.size(); ++row) channel[row] = named.find(clusterer.map(), row);
    add_pflow_event({}, {}, clusters, fractions, merged);
    for_batches(events, hits_at_once, [&](std::span<const EventRange> batch) {
      std::vector<pflow::Hits> hits;
      for (const EventRange& event : batch)
        hits.push_back({rows_of<std::uint32_t>(channel, event), rows_of(energy, event)});
      pflow::Clustering result = clusterer(hits, pflow::Output::clusters_and_fractions);
      for (std::size_t i = 0; i < batch.size(); ++i)
        add_pflow_event(batch[i], std::move(result.events[i]), clusters, fractions, merged);
    });
  });
  return nb::make_tuple(clusters.release(), fractions.release(), merged.release());
}

nb::dict channel_table(const pflow::ChannelMap& map) {
  OutputTable table;
  const auto add = [&]<class T>(const char* name, T pflow::Channel::* member) {
    std::vector<T>& column = table.column<T>(name);
    for (const pflow::Channel& channel : map.channels()) column.push_back(channel.*member);
  };
  using pflow::Channel;
  if (map.naming().by_detid) add("detid", &Channel::detid);
  if (map.naming().by_tower) add("ieta", &Channel::ieta), add("iphi", &Channel::iphi);
  add("depth", &Channel::depth), add("x", &Channel::x), add("y", &Channel::y), add("z", &Channel::z);
  add("threshold", &Channel::threshold), add("seed_threshold", &Channel::seed_threshold);
  return table.release();
}

nb::dict simulate_pflow(const QueuePool& queues, const std::string& era, std::size_t events,
                        std::uint64_t seed, double pileup, int jets, bool noise) {
  OutputTable table(false, true);
  run([&](Progress&) {
    const pflow::Simulator simulator({pflow::parse_era(era), seed, pileup, jets, noise});
    simulate_events(
        simulator, queues.device().threads(), events, [&](const EventRange& name, pflow::SimulatedHits hits) {
          table.begin(name, hits.energy.size());
          auto &ieta = table.column<std::int32_t>("ieta"), &iphi = table.column<std::int32_t>("iphi"),
               &depth = table.column<std::int32_t>("depth");
          for (const std::uint32_t index : hits.channel) {
            const pflow::Channel& channel = simulator.map().channels()[index];
            ieta.push_back(channel.ieta), iphi.push_back(channel.iphi), depth.push_back(channel.depth);
          }
          table.add("energy", std::move(hits.energy));
        });
  });
  return table.release();
}

}  // namespace

void bind_pflow(nb::module_& module) {
  nb::class_<pflow::Clusterer>(module, "Pflow")
      .def("__init__",
           [](pflow::Clusterer* self, const QueuePool& queues, const std::string& era_name,
              const std::optional<Path>& channels, const std::optional<Path>& thresholds,
              const std::optional<Path>& bad, double sigma, int rounds, double tolerance) {
             run([&](Progress&) {
               const pflow::Era era = pflow::parse_era(era_name);
               pflow::ChannelMap map =
                   channels ? pflow::read_channels(*channels, era) : pflow::hcal_channels(era);
               if (thresholds) pflow::read_thresholds(*thresholds, map);
               if (bad) pflow::read_bad_channels(*bad, map);
               new (self) pflow::Clusterer(queues.device(), std::move(map), {sigma, rounds, tolerance});
             });
           })
      .def("cluster", cluster_pflow)
      .def("channels", [](const pflow::Clusterer& self) { return channel_table(self.map()); });
  module.def("simulate_pflow", simulate_pflow);
}

}  // namespace femto::python

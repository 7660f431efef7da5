#include "bindings/tables.hpp"
#include "femto/pflow/channel_file.hpp"
#include "femto/pflow/hit_file.hpp"

namespace femto::python {
namespace {

nb::tuple cluster_pflow(const pflow::Clusterer& clusterer, nb::handle input) {
  OutputTable clusters, fractions, merged;
  run([&](Progress& progress) {
    io::TableWriter cluster_writer = clusters.writer(), fraction_writer = fractions.writer(),
                    merged_writer = merged.writer();
    cluster_file(clusterer, table_input(input, progress), {&cluster_writer, &fraction_writer, &merged_writer},
                 progress);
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
  OutputTable table;
  run([&](Progress& progress) {
    const pflow::Simulator simulator({pflow::parse_era(era), seed, pileup, jets, noise});
    io::TableWriter writer = table.writer();
    simulate_file(simulator, queues.device().threads(), events, &writer, progress);
  });
  return table.release();
}

}  // namespace

void bind_pflow(nb::module_& module) {
  nb::class_<pflow::Clusterer>(module, "Pflow")
      .def("__init__",
           [](pflow::Clusterer* self, const QueuePool& queues, const std::string& era_name,
              const std::optional<Path>& channels, const std::optional<Path>& thresholds,
              const std::optional<Path>& bad, std::optional<double> sigma, int rounds, double tolerance) {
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

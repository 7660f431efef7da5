#include "femto/pflow/hit_file.hpp"

#include <algorithm>
#include <numeric>

#include "femto/io/event_loop.hpp"
#include "femto/pflow/channel_names.hpp"

namespace femto::pflow {
namespace {

io::Field energy_field(std::vector<float>& energy) {
  return {"energy", &energy, io::Need::needed, "the hit's energy", "GeV"};
}

class ClusterFileRun {
 public:
  ClusterFileRun(const Clusterer& clusterer, const io::TableInput& file, const ClusterWriters& writers,
                 Progress& progress)
      : clusterer_(clusterer),
        reader_(file, progress),
        names_(reader_, clusterer.map()),
        output_(writers.fractions != nullptr ? Output::clusters_and_fractions : Output::clusters),
        clusters_(writers.clusters, {.run = reader_.has("run"), .event = true}),
        fractions_(writers.fractions, {.run = reader_.has("run"), .event = true}),
        merged_(writers.merged, {.run = reader_.has("run"), .event = true}) {
    reader_.bind({energy_field(energy_)});
  }

  FileReport run() {
    const Device& device = clusterer_.device();
    const std::size_t rows_at_once =
        device.rows_at_once(std::min<std::size_t>(device.threads().size(), 32) << 16);
    write({}, {});  // a file without events still gets its header
    io::for_each_batch(reader_, rows_at_once, [&](std::span<const io::TableEvent> batch) { process(batch); });
    for (io::EventWriter* rows : {&clusters_, &fractions_, &merged_}) rows->finish();
    return report_;
  }

 private:
  void process(std::span<const io::TableEvent> batch) {
    const Stopwatch watch;
    channel_.resize(energy_.size());
    const std::size_t first = batch.front().begin, end = batch.back().end;
    try {
      for (std::size_t row = first; row < end; ++row) channel_[row] = names_.channel(row);
    } catch (const RowError& error) {
      throw RowError(error.row() - first, error.cause());
    }
    std::vector<Hits> events;
    for (const io::TableEvent& event : batch)
      events.push_back({io::rows_of(channel_, event), io::rows_of(energy_, event)});
    report_.stages.add("channels", watch.seconds());

    const Clustering result = clusterer_(events, output_);
    report_.stages.add(result.stages);
    report_.events += events.size();
    report_.hits += end - first;
    for (std::size_t i = 0; i < events.size(); ++i) write(batch[i], result.events[i]);
  }

  void write(const io::TableEvent& name, const Event& event) {
    const auto& [clusters, fractions, merged] = event;
    report_.clusters += clusters.seed.size();
    report_.merged_clusters += merged.seed.size();
    report_.fractions = std::accumulate(clusters.hits.begin(), clusters.hits.end(), report_.fractions);
    report_.energy = std::accumulate(clusters.energy.begin(), clusters.energy.end(), report_.energy);
    clusters_.add(name, {{"seed", clusters.seed},
                         {"topo", clusters.topo},
                         {"iterations", clusters.iterations},
                         {"hits", clusters.hits},
                         {"energy", clusters.energy},
                         {"x", clusters.x},
                         {"y", clusters.y},
                         {"z", clusters.z},
                         {"parent", clusters.parent},
                         {"merged", clusters.merged}});
    fractions_.add(name,
                   {{"seed", fractions.seed}, {"hit", fractions.hit}, {"fraction", fractions.fraction}});
    merged_.add(name, {{"seed", merged.seed},
                       {"parts", merged.parts},
                       {"energy", merged.energy},
                       {"x", merged.x},
                       {"y", merged.y},
                       {"z", merged.z},
                       {"depth", merged.depth}});
  }

  const Clusterer& clusterer_;
  io::TableReader reader_;
  ChannelNames names_;
  Output output_;
  io::EventWriter clusters_, fractions_, merged_;
  std::vector<std::uint32_t> channel_;
  std::vector<float> energy_;
  FileReport report_;
};

}  // namespace

std::string describe_hit_columns() {
  NameColumns names;
  std::vector<float> energy;
  return io::describe(names.schema(io::Need::optional, io::Need::optional)) +
         io::describe({energy_field(energy)});
}

FileReport cluster_file(const Clusterer& clusterer, const io::TableInput& hits, const ClusterWriters& writers,
                        Progress& progress) {
  return ClusterFileRun(clusterer, hits, writers, progress).run();
}

FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         io::TableWriter* hits, Progress& progress) {
  FileReport report{.events = events};
  io::EventWriter writer(hits, {.event = true});
  const auto write = [&](const io::TableEvent& name, const SimulatedHits& event) {
    std::vector<std::int32_t> ieta, iphi, depth;
    for (const std::uint32_t index : event.channel) {
      const Channel& channel = simulator.map().channels()[index];
      ieta.push_back(channel.ieta);
      iphi.push_back(channel.iphi);
      depth.push_back(channel.depth);
    }
    writer.add(name, {{"ieta", ieta}, {"iphi", iphi}, {"depth", depth}, {"energy", event.energy}});
    report.hits += event.energy.size();
    report.energy = std::accumulate(event.energy.begin(), event.energy.end(), report.energy);
  };
  write({}, {});
  report.stages.add("simulate",
                    io::simulate_events(simulator, threads, events, /*for_each_thread=*/8, progress, write));
  writer.finish();
  return report;
}

}  // namespace femto::pflow

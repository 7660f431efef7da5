#include "femto/pflow/hit_file.hpp"

#include <algorithm>
#include <numeric>

#include "femto/pflow/channel_names.hpp"

namespace femto::pflow {
namespace {

/// Gathers the rows of many events for one write, since an event may have only a few.
class EventRows {
 public:
  using Name = io::TableReader::Event;

  EventRows(io::TableWriter* writer, bool has_run) : writer_(writer), has_run_(has_run) {}

  void add(const Name& name, const std::vector<io::Column>& columns) {
    if (writer_ == nullptr) return;
    run_.insert(run_.end(), columns[0].size(), name.run);
    event_.insert(event_.end(), columns[0].size(), name.number);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      std::visit(
          [&]<class T>(std::span<const T> values) {
            if (i == columns_.size()) columns_.emplace_back(columns[i].name, std::vector<T>());
            auto& all = std::get<std::vector<T>>(columns_[i].second);
            all.insert(all.end(), values.begin(), values.end());
          },
          columns[i].values);
    }
    if (event_.size() >= rows_in_a_write) flush();
  }

  void flush() {
    if (columns_.empty()) return;
    std::vector<io::Column> all;
    if (has_run_) all.emplace_back("run", run_);
    all.emplace_back("event", event_);
    for (const auto& column : columns_)
      std::visit([&](const auto& values) { all.emplace_back(column.first, values); }, column.second);
    writer_->write(all);
    run_.clear();
    event_.clear();
    columns_.clear();
  }

 private:
  template <class T>
  using Values = std::vector<T>;
  static constexpr std::size_t rows_in_a_write = std::size_t{1} << 17;

  io::TableWriter* writer_;
  bool has_run_;
  std::vector<std::int64_t> run_, event_;
  std::vector<std::pair<std::string, io::AnyColumnType<Values>>> columns_;
};

class ClusterFileRun {
 public:
  ClusterFileRun(const Clusterer& clusterer, const std::filesystem::path& file, const ClusterWriters& writers,
                 Progress& progress)
      : clusterer_(clusterer),
        reader_(file, progress),
        names_(reader_, clusterer.map()),
        output_(writers.fractions != nullptr ? Output::clusters_and_fractions : Output::clusters),
        clusters_(writers.clusters, reader_.has("run")),
        fractions_(writers.fractions, reader_.has("run")),
        merged_(writers.merged, reader_.has("run")) {
    reader_.bind("energy", energy_);
  }

  FileReport run() {
    const Device& device = clusterer_.device();
    const std::size_t rows_at_once = device.info().is_cpu
                                         ? std::min<std::size_t>(device.threads().size(), 32) << 16
                                         : std::size_t{1} << 22;
    write({}, {});  // a file without events still gets its header
    while (reader_.read_events(rows_at_once) > 0) {
      try {
        process();
      } catch (const RowError& error) {
        reader_.fail(reader_.first_row() + error.row(), error.cause());
      }
    }
    for (EventRows* rows : {&clusters_, &fractions_, &merged_}) rows->flush();
    return report_;
  }

 private:
  void process() {
    const Stopwatch watch;
    channel_.resize(energy_.size());
    for (std::size_t row = 0; row < channel_.size(); ++row) channel_[row] = names_.channel(row);
    std::vector<Hits> events;
    for (const auto& event : reader_.events()) {
      const std::size_t count = event.end - event.begin;
      events.push_back(
          {std::span(channel_).subspan(event.begin, count), std::span(energy_).subspan(event.begin, count)});
    }
    report_.stages.add("channels", watch.seconds());

    const Clustering result = clusterer_(events, output_);
    report_.stages.add(result.stages);
    report_.events += events.size();
    report_.hits += energy_.size();
    for (std::size_t i = 0; i < events.size(); ++i) write(reader_.events()[i], result.events[i]);
  }

  void write(const EventRows::Name& name, const Event& event) {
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
  EventRows clusters_, fractions_, merged_;
  std::vector<std::uint32_t> channel_;
  std::vector<float> energy_;
  FileReport report_;
};

void add_simulated(EventRows& rows, std::int64_t number, const ChannelMap& map, const SimulatedHits& hits) {
  std::vector<std::int32_t> ieta, iphi, depth;
  for (const std::uint32_t index : hits.channel) {
    const Channel& channel = map.channels()[index];
    ieta.push_back(channel.ieta);
    iphi.push_back(channel.iphi);
    depth.push_back(channel.depth);
  }
  rows.add({number}, {{"ieta", ieta}, {"iphi", iphi}, {"depth", depth}, {"energy", hits.energy}});
}

}  // namespace

FileReport cluster_file(const Clusterer& clusterer, const std::filesystem::path& hits,
                        const ClusterWriters& writers, Progress& progress) {
  const Stopwatch watch;
  FileReport report = ClusterFileRun(clusterer, hits, writers, progress).run();
  report.io_seconds = watch.seconds() - report.stages.total();
  return report;
}

FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         io::TableWriter* hits, Progress& progress) {
  const Stopwatch total;
  FileReport report;
  EventRows rows(hits, false);
  add_simulated(rows, 0, simulator.map(), {});
  while (report.events < events) {
    progress.update("simulating", static_cast<double>(report.events) / static_cast<double>(events));
    const Stopwatch watch;
    std::vector<SimulatedHits> batch(std::min<std::size_t>(8 * threads.size(), events - report.events));
    threads.for_each(batch.size(), [&](std::size_t i) { batch[i] = simulator(report.events + i); });
    report.stages.add("simulate", watch.seconds());
    for (const SimulatedHits& event : batch) {
      add_simulated(rows, static_cast<std::int64_t>(report.events++), simulator.map(), event);
      report.hits += event.energy.size();
      report.energy = std::accumulate(event.energy.begin(), event.energy.end(), report.energy);
    }
  }
  rows.flush();
  report.io_seconds = total.seconds() - report.stages.total();
  return report;
}

}  // namespace femto::pflow

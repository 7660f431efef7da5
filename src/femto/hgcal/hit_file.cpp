#include "femto/hgcal/hit_file.hpp"

#include <algorithm>
#include <deque>

#include "femto/io/table_reader.hpp"

namespace femto::hgcal {
namespace {

using Numbers = std::vector<std::int64_t>;
using FileEvent = io::TableReader::Event;

/// Writes columns after those that name the event; the run may be null.
void write_event(io::TableWriter& writer, const std::int64_t* run, std::int64_t event,
                 std::vector<io::Column> columns) {
  const Numbers events(columns[0].size(), event);
  const Numbers runs = run != nullptr ? Numbers(events.size(), *run) : Numbers();
  columns.insert(columns.begin(), {"event", events});
  if (run != nullptr) columns.insert(columns.begin(), {"run", runs});
  writer.write(columns);
}

// Rows and clusters are numbered over the whole file.
template <class T>
Numbers running(const std::vector<T>& numbers, std::size_t before) {
  Numbers result(numbers.begin(), numbers.end());
  for (std::int64_t& number : result) number += number < 0 ? 0 : static_cast<std::int64_t>(before);
  return result;
}

class FileRun {
 public:
  FileRun(const Reconstructor& reconstructor, const HitFile& file, io::TableWriter* clusters,
          io::TableWriter* hits, Progress& progress)
      : reconstructor_(reconstructor),
        file_(file),
        reader_(file.path, progress),
        cluster_writer_(clusters),
        hit_writer_(hits) {
    reader_.bind("detid", detid_);
    reader_.bind("tdc", tdc_);
    reader_.bind("counts", counts_);
    reader_.bind_if_present("toa", toa_);
    if (file.use_truth && reader_.bind_if_present("particle", particle_)) report_.truth.emplace();
    has_run_ = reader_.has("run");
    if (has_run_ && file.run) reader_.fail_at_header("the file has a column 'run', so --run cannot be given");
  }

  FileReport run() {
    const std::size_t rows_at_once = std::min<std::size_t>(reconstructor_.device().threads().size(), 32)
                                     << 19;
    while (reader_.read_events(rows_at_once) > 0) {
      const std::vector<FileEvent>& events = reader_.events();
      for (auto first = events.begin(); first != events.end();) {
        const auto end = std::find_if(first, events.end(),
                                      [&](const FileEvent& event) { return event.run != first->run; });
        process({first, end});
        first = end;
      }
    }
    if (report_.events == 0) write({}, {}, {});
    return report_;
  }

 private:
  const Conditions& conditions_for(const FileEvent& event) {
    const Constants* constants = nullptr;
    try {
      constants = &file_.intervals.find(has_run_ ? event.run : file_.run);
    } catch (const InputError& error) {
      reader_.fail(reader_.first_row() + event.begin, error.what());
    }
    for (const auto& [source, conditions] : filled_) {
      if (source == constants) return *conditions;
    }
    if (filled_.size() == most_conditions_kept) filled_.pop_front();
    const Stopwatch watch;
    filled_.emplace_back(constants, std::make_unique<Conditions>(reconstructor_.device(), *constants));
    report_.stages.add("conditions", watch.seconds());
    ++report_.conditions_filled;
    return *filled_.back().second;
  }

  template <class T>
  static std::span<const T> rows_of(const std::vector<T>& column, const FileEvent& event) {
    return column.empty() ? std::span<const T>()
                          : std::span(column).subspan(event.begin, event.end - event.begin);
  }

  // Events of one run.
  void process(std::span<const FileEvent> events) {
    std::vector<RawHits> raw;
    for (const FileEvent& event : events)
      raw.push_back(
          {rows_of(detid_, event), rows_of(tdc_, event), rows_of(counts_, event), rows_of(toa_, event)});
    const Conditions& conditions = conditions_for(events[0]);
    Reconstruction result;
    try {
      result = reconstructor_(
          conditions, raw,
          hit_writer_ != nullptr || report_.truth ? Output::clusters_and_hits : Output::clusters);
    } catch (const RowError& error) {
      reader_.fail(reader_.first_row() + events[0].begin + error.row(), error.cause());
    }
    report_.stages.add(result.stages);
    for (std::size_t i = 0; i < events.size(); ++i) {
      const Event& event = result.events[i];
      write(events[i], raw[i], event);
      if (report_.truth) report_.truth->add(event, rows_of(particle_, events[i]));
      ++report_.events;
      report_.hits += raw[i].detid.size();
      report_.selected_hits += event.selected_hits;
      report_.clusters += event.clusters.seed.size();
      for (const float energy : event.clusters.energy) report_.energy += energy;
    }
  }

  void write(const FileEvent& name, const RawHits& raw, const Event& event) const {
    const std::int64_t* const run = has_run_ ? &name.run : nullptr;
    if (cluster_writer_ != nullptr) {
      const Clusters& clusters = event.clusters;
      Numbers number(clusters.seed.size());
      for (std::size_t c = 0; c < number.size(); ++c)
        number[c] = static_cast<std::int64_t>(report_.clusters + c);
      write_event(*cluster_writer_, run, name.number,
                  {{"layer", clusters.plane},
                   {"cluster", number},
                   {"seed", running(clusters.seed, report_.hits)},
                   {"hits", clusters.hits},
                   {"energy", clusters.energy},
                   {"x", clusters.x},
                   {"y", clusters.y},
                   {"z", clusters.z},
                   {"time", clusters.time}});
    }
    if (hit_writer_ != nullptr) {
      const Hits& hits = event.hits;
      std::vector<std::uint8_t> is_seed(hits.cluster.size());
      for (const std::uint32_t row : event.clusters.seed) is_seed[row] = 1;
      write_event(*hit_writer_, run, name.number,
                  {{"layer", hits.plane},
                   {"detid", raw.detid},
                   {"x", hits.x},
                   {"y", hits.y},
                   {"z", hits.z},
                   {"energy", hits.energy},
                   {"sigma", hits.sigma},
                   {"time", hits.time},
                   {"rho", hits.density},
                   {"nearest_higher", running(hits.nearest_higher, report_.hits)},
                   {"is_seed", is_seed},
                   {"cluster", running(hits.cluster, report_.clusters)}});
    }
  }

  static constexpr std::size_t most_conditions_kept = 3;

  const Reconstructor& reconstructor_;
  const HitFile& file_;
  io::TableReader reader_;
  io::TableWriter* cluster_writer_;
  io::TableWriter* hit_writer_;
  std::vector<std::uint32_t> detid_;
  std::vector<std::uint8_t> tdc_;
  std::vector<std::uint16_t> counts_;
  std::vector<std::int32_t> toa_, particle_;
  bool has_run_ = false;
  std::deque<std::pair<const Constants*, std::unique_ptr<Conditions>>> filled_;
  FileReport report_;
};

}  // namespace

FileReport reconstruct_file(const Reconstructor& reconstructor, const HitFile& file,
                            io::TableWriter* clusters, io::TableWriter* hits, Progress& progress) {
  const Stopwatch watch;
  FileReport report = FileRun(reconstructor, file, clusters, hits, progress).run();
  report.io_seconds = watch.seconds() - report.stages.total();
  return report;
}

FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         std::optional<std::int64_t> run, io::TableWriter* hits, Progress& progress) {
  const Stopwatch total;
  FileReport report;
  const auto write = [&](const SimulatedHits& event) {
    if (hits == nullptr) return;
    write_event(*hits, run ? &*run : nullptr, static_cast<std::int64_t>(report.events),
                {{"detid", event.detid},
                 {"tdc", event.tdc},
                 {"counts", event.counts},
                 {"toa", event.toa},
                 {"particle", event.particle},
                 {"true_energy", event.true_energy}});
  };
  if (events == 0) write({});
  while (report.events < events) {
    progress.update("simulating", static_cast<double>(report.events) / static_cast<double>(events));
    const Stopwatch watch;
    std::vector<SimulatedHits> batch(std::min<std::size_t>(2 * threads.size(), events - report.events));
    threads.for_each(batch.size(), [&](std::size_t i) { batch[i] = simulator(report.events + i); });
    report.stages.add("simulate", watch.seconds());
    for (const SimulatedHits& event : batch) {
      write(event);
      ++report.events;
      report.hits += event.detid.size();
      for (const float energy : event.true_energy) report.energy += energy;
    }
  }
  report.io_seconds = total.seconds() - report.stages.total();
  return report;
}

}  // namespace femto::hgcal

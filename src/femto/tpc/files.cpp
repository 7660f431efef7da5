#include "femto/tpc/files.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "femto/tpc/file_columns.hpp"

namespace femto::tpc {
namespace {

using FileEvent = io::TableReader::Event;
using Numbers = std::vector<std::int64_t>;

constexpr std::size_t rows_at_once = 1 << 20;

FileReport with_io_time(FileReport report, const Stopwatch& total) {
  report.io_seconds = total.seconds() - report.stages.total();
  return report;
}

class TrackingRun {
 public:
  TrackingRun(const Tracker& tracker, io::TableReader& reader, io::TableWriter* tracks,
              io::TableWriter* labels)
      : tracker_(tracker),
        reader_(reader),
        names_(EventColumns::of(reader)),
        tracks_(tracks),
        labels_(labels) {}

  /// The table's columns are bound to the reader.
  template <class Table>
  FileReport run(const Conditions& conditions, const Table& table) {
    while (reader_.read_events(rows_at_once) > 0) {
      const std::vector<FileEvent>& events = reader_.events();
      std::vector<FoundTracks> found(events.size());
      std::vector<std::optional<RowError>> errors(events.size());
      const auto track = [&](std::size_t e, auto&... queue) {
        try {
          found[e] = tracker_(queue..., conditions, slice(view(table), events[e].begin, events[e].end));
        } catch (const RowError& error) {
          errors[e] = error;
        }
      };
      const Stopwatch watch;
      if (std::ssize(events) >= 2 * tracker_.device().threads().size()) {
        tracker_.device().for_each(events.size(),
                                   [&](compute::Queue& queue, std::size_t e) { track(e, queue); });
      } else {
        for (std::size_t e = 0; e < events.size(); ++e) track(e);
      }
      const double seconds = watch.seconds();
      StageTimes stages;
      for (std::size_t e = 0; e < events.size(); ++e) {
        if (errors[e])
          reader_.fail(reader_.first_row() + events[e].begin + errors[e]->row(), errors[e]->cause());
        write(events[e], found[e]);
        stages.add(found[e].stages);
        ++report_.events;
      }
      report_.stages.add(stages.scaled_to(seconds));
    }
    if (report_.events == 0) write({}, {});
    return report_;
  }

 private:
  void write(const FileEvent& name, const FoundTracks& found) {
    const auto first = static_cast<std::int64_t>(report_.tracks);
    Numbers numbers(found.tracks.size());
    std::iota(numbers.begin(), numbers.end(), first);
    std::vector<io::Column> columns = columns_of(found.tracks);
    columns.insert(columns.begin(), {"track", numbers});
    names_.write(tracks_, name, columns);
    if (labels_ != nullptr) {
      numbers.assign(found.labels.begin(), found.labels.end());
      for (std::int64_t& number : numbers) number += number < 0 ? 0 : first;
      names_.write(labels_, name, {{"track", numbers}});
    }
    report_.clusters += found.labels.size();
    report_.tracks += found.tracks.size();
    report_.attached_clusters += found.clusters.size();
  }

  const Tracker& tracker_;
  io::TableReader& reader_;
  EventColumns names_;
  io::TableWriter* tracks_;
  io::TableWriter* labels_;
  FileReport report_;
};

}  // namespace

FileReport simulate_file(const SimulationJob& job, const ThreadPool& threads, io::TableWriter* digits,
                         io::TableWriter* particles, Progress& progress) {
  const Stopwatch total;
  const Detector& detector = job.detector;
  if (job.collisions < 0) throw InputError("the number of collisions cannot be negative");
  if (job.sectors < 0 || job.sectors > detector.all_sectors())
    throw InputError(fmt::format("the detector has {} sectors, not {}", detector.all_sectors(), job.sectors));
  const bool triggered = !detector.readout.continuous;
  const int sectors = job.sectors > 0 ? job.sectors : detector.all_sectors();
  const int frames = triggered ? std::max(job.collisions, 1) : 1;
  const EventColumns names{.event = triggered};
  FileReport report;
  for (int number = 0; number < frames; ++number) {
    Stopwatch watch;
    const FileEvent name{number, 0, 0};
    const SimulatedFrame frame(detector, job.config, number, job.collisions / frames, threads, job.pads);
    report.stages.add("transport", watch.seconds());
    names.write(particles, name, columns_of(frame.particles()));
    report.particles += frame.particles().size();
    ++report.events;
    for (int first = 0; first < sectors; first += threads.size()) {
      progress.update("simulating", (number + 1.0 * first / sectors) / frames);
      watch.lap();
      std::vector<SimulatedDigits> batch(std::min(threads.size(), sectors - first));
      threads.for_each(batch.size(),
                       [&](std::size_t i) { batch[i] = frame.digits(first + static_cast<int>(i)); });
      report.stages.add("readout", watch.seconds());
      for (const SimulatedDigits& sector : batch) {
        std::vector<io::Column> columns = columns_of(sector.digits);
        columns.emplace_back("particle", sector.particle);
        names.write(digits, name, columns);
        report.digits += sector.digits.size();
      }
    }
  }
  return with_io_time(report, total);
}

void write_pad_corrections(const Detector& detector, const PadCalibration& pads, io::TableWriter& writer) {
  pads.check(detector);
  std::vector<std::int32_t> sectors, rows, numbers;
  for (int sector = 0; sector < detector.all_sectors() && !pads.correction.empty(); ++sector) {
    for (int row = 0; row < std::ssize(detector.rows); ++row) {
      for (int pad = 0; pad < detector.rows[row].pads; ++pad)
        sectors.push_back(sector), rows.push_back(row), numbers.push_back(pad);
    }
  }
  writer.write({{"sector", sectors}, {"row", rows}, {"pad", numbers}, {"correction", pads.correction}});
}

FileReport clusterize_file(const ClusterFinder& finder, const Conditions& conditions,
                           const std::filesystem::path& digits, io::TableWriter* clusters,
                           Progress& progress) {
  const Stopwatch total;
  io::TableReader reader(digits, progress);
  Digits table;
  std::vector<std::int32_t> digit_particle;
  bind_all(reader, table);
  const bool has_truth = reader.bind_if_present("particle", digit_particle);
  const auto write = [&](const FileEvent& event, const FoundClusters& found) {
    std::vector<io::Column> columns = columns_of(found.clusters);
    std::vector<std::int32_t> particle(has_truth ? found.peak_digit.size() : 0);
    for (std::size_t i = 0; i < particle.size(); ++i)
      particle[i] = digit_particle[event.begin + found.peak_digit[i]];
    if (has_truth) columns.emplace_back("particle", particle);
    EventColumns::of(reader).write(clusters, event, columns);
  };

  FileReport report;
  while (reader.read_events(rows_at_once) > 0) {
    for (const FileEvent& event : reader.events()) {
      FoundClusters found;
      try {
        found = finder(conditions, slice(view(table), event.begin, event.end));
      } catch (const RowError& error) {
        reader.fail(reader.first_row() + event.begin + error.row(), error.cause());
      }
      write(event, found);
      report.stages.add(found.stages);
      report.digits += event.end - event.begin;
      report.clusters += found.clusters.size();
      ++report.events;
    }
  }
  if (report.events == 0) write({}, {});
  return with_io_time(report, total);
}

FileReport track_file(const Tracker& tracker, const TrackingJob& job, io::TableWriter* tracks,
                      io::TableWriter* labels, Progress& progress) {
  const Stopwatch total;
  io::TableReader reader(job.input, progress);
  const bool is_packed = reader.has("time64") || reader.has("pad64");
  if (!is_packed && !reader.has("x")) {
    reader.fail_at_header(reader.has("charge4")
                              ? "these are digits; run 'femto tpc clusterize' on them first"
                              : "the table needs packed clusters (time64, pad64, ...) or x, y and z");
  }
  Detector detector = job.detector;
  detector.readout.continuous = job.continuous.value_or(is_packed && detector.readout.continuous);
  const Conditions conditions(tracker.device(), detector, job.calibration);
  TrackingRun run(tracker, reader, tracks, labels);
  if (is_packed) {
    Clusters clusters;
    bind_all(reader, clusters);
    return with_io_time(run.run(conditions, clusters), total);
  }
  Points points;
  bind_some(reader, points, {"x", "y", "z"});
  return with_io_time(run.run(conditions, points), total);
}

}  // namespace femto::tpc

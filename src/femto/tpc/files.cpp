#include "femto/tpc/files.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/format.h>

#include "femto/core/interrupt.hpp"
#include "femto/tpc/compression/frame_table.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/frame_loop.hpp"

namespace femto::tpc {
namespace {

using io::TableEvent;

class TrackingRun {
 public:
  TrackingRun(const Tracker& tracker, io::TableReader& reader, io::TableWriter* tracks,
              io::TableWriter* labels)
      : tracker_(tracker),
        reader_(reader),
        tracks_(tracks, io::EventColumns::of(reader)),
        labels_(labels, io::EventColumns::of(reader)) {}

  /// The table's columns are bound to the reader.
  template <class Table>
  FileReport run(const Conditions& conditions, const Table& table) {
    const std::size_t rows_at_once = tracker_.device().rows_at_once(1 << 20);
    write({}, {});
    io::for_each_batch(reader_, rows_at_once,
                       [&](std::span<const TableEvent> events) { process(conditions, table, events); });
    tracks_.finish();
    labels_.finish();
    return report_;
  }

 private:
  template <class Table>
  void process(const Conditions& conditions, const Table& table, std::span<const TableEvent> events) {
    std::vector<FoundTracks> found(events.size());
    std::vector<std::optional<RowError>> errors(events.size());
    const auto track = [&](std::size_t e, auto&... queue) {
      try {
        found[e] = tracker_(queue..., conditions, slice(view(table), events[e].begin, events[e].end));
      } catch (const RowError& error) {
        errors[e] = error;  // so that the first is reported, whichever thread comes first
      }
    };
    const Stopwatch watch;
    // Many small events are a task each, and a large one gets the whole device.
    const Device& device = tracker_.device();
    if (std::ssize(events) >= 2 * (device.info().runs_on_host() ? device.threads().size() : 1)) {
      std::vector<std::size_t> rows;
      rows.reserve(events.size());
      for (const TableEvent& event : events) rows.push_back(event.end - event.begin);
      device.for_each_event(rows, [&](compute::Queue& queue, std::size_t e) { track(e, queue); });
    } else {
      for (std::size_t e = 0; e < events.size(); ++e) track(e);
    }
    const double seconds = watch.seconds();
    StageTimes stages;
    for (std::size_t e = 0; e < events.size(); ++e) {
      if (errors[e]) throw RowError(events[e].begin - events[0].begin + errors[e]->row(), errors[e]->cause());
      write(events[e], found[e]);
      stages.add(found[e].stages);
      ++report_.events;
    }
    report_.stages.add(stages.scaled_to(seconds));
  }

  void write(const TableEvent& name, const FoundTracks& found) {
    const std::vector<std::int64_t> numbers = io::counting(report_.tracks, found.tracks.size());
    std::vector<io::Column> columns = columns_of(found.tracks);
    columns.insert(columns.begin(), {"track", numbers});
    tracks_.add(name, columns);
    if (labels_.is_wanted()) labels_.add(name, {{"track", io::running(found.labels, report_.tracks)}});
    report_.clusters += found.labels.size();
    report_.tracks += found.tracks.size();
    report_.attached_clusters += found.clusters.size();
  }

  const Tracker& tracker_;
  io::TableReader& reader_;
  io::EventWriter tracks_, labels_;
  FileReport report_;
};

/// One sector can take long, so an interruption is passed on to the threads that do not see it.
std::vector<SimulatedDigits> read_out(const SimulatedFrame& frame, int first, int count,
                                      const ThreadPool& threads) {
  std::vector<SimulatedDigits> digits(count);
  std::atomic<bool> is_interrupted = false;
  threads.for_each(digits.size(), [&](std::size_t i) {
    std::optional<InterruptCheck> check;
    if (!InterruptCheck::is_active()) {
      check.emplace([&] {
        if (is_interrupted) throw Interrupted();
      });
    }
    try {
      digits[i] = frame.digits(first + static_cast<int>(i));
    } catch (const Interrupted&) {
      is_interrupted = true;
      throw;
    }
  });
  return digits;
}

}  // namespace

FileReport simulate_file(const SimulationJob& job, const ThreadPool& threads, io::TableWriter* digits,
                         io::TableWriter* particles, Progress& progress) {
  const Detector& detector = job.detector;
  if (job.collisions < 0) throw InputError("the number of collisions cannot be negative");
  if (job.sectors < 0 || job.sectors > detector.all_sectors())
    throw InputError(fmt::format("the detector has {} sectors, not {}", detector.all_sectors(), job.sectors));
  const bool triggered = !detector.readout.continuous;
  const int sectors = job.sectors > 0 ? job.sectors : detector.all_sectors();
  const int frames = triggered ? std::max(job.collisions, 1) : 1;
  io::EventWriter digit_rows(digits, {.event = triggered}), particle_rows(particles, {.event = triggered});
  const Calibration calibration = job.calibration.completed(detector);
  FileReport report;
  for (int number = 0; number < frames; ++number) {
    Stopwatch watch;
    const TableEvent name{number, 0, 0};
    progress.update("simulating", 1.0 * number / frames);
    const SimulatedFrame frame(detector, job.config, number, job.collisions / frames, threads, calibration);
    report.stages.add("transport", watch.seconds());
    particle_rows.add(name, columns_of(frame.particles()));
    report.particles += frame.particles().size();
    ++report.events;
    for (int first = 0; first < sectors; first += threads.size()) {
      progress.update("simulating", (number + 1.0 * first / sectors) / frames);
      watch.lap();
      const std::vector<SimulatedDigits> batch =
          read_out(frame, first, std::min(threads.size(), sectors - first), threads);
      report.stages.add("readout", watch.seconds());
      for (const SimulatedDigits& sector : batch) {
        std::vector<io::Column> columns = columns_of(sector.digits);
        columns.emplace_back("particle", sector.particle);
        digit_rows.add(name, columns);
        report.digits += sector.digits.size();
      }
    }
  }
  digit_rows.finish();
  particle_rows.finish();
  return report;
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
  std::vector<io::Column> columns{
      {"sector", sectors}, {"row", rows}, {"pad", numbers}, {"correction", pads.correction}};
  if (!pads.correction.empty() && !pads.noisy.empty()) columns.emplace_back("noisy", pads.noisy);
  writer.write(columns);
}

void write_distortions(const DistortionMap& map, io::TableWriter& writer) {
  std::vector<std::int32_t> sector;
  std::array<std::vector<float>, 3> position, shift;
  for (std::size_t node = 0; node < map.shift.size() / 3; ++node) {
    sector.push_back(static_cast<std::int32_t>(node / map.nodes_in_sector()));
    for (int axis = 0; axis < 3; ++axis) {
      position[axis].push_back(static_cast<float>(map.node_position(node)[axis]));
      shift[axis].push_back(map.shift[3 * node + axis]);
    }
  }
  std::vector<io::Column> columns{{"x", position[0]}, {"y", position[1]}, {"z", position[2]},
                                  {"dx", shift[0]},   {"dy", shift[1]},   {"dz", shift[2]}};
  if (map.sectors != 1) columns.insert(columns.begin(), {"sector", sector});
  writer.write(columns);
}

FileReport clusterize_file(const ClusterFinder& finder, const Conditions& conditions,
                           const io::TableInput& digits, io::TableWriter* clusters, Progress& progress) {
  io::TableReader reader(digits, progress);
  DigitColumns table(reader);
  std::vector<std::int32_t> digit_particle;
  const bool has_truth = reader.bind_if_present("particle", digit_particle);
  io::EventWriter writer(clusters, io::EventColumns::of(reader));
  const auto write = [&](const TableEvent& event, const FoundClusters& found) {
    std::vector<io::Column> columns = columns_of(found.clusters);
    std::vector<std::int32_t> particle(has_truth ? found.peak_digit.size() : 0);
    for (std::size_t i = 0; i < particle.size(); ++i)
      particle[i] = digit_particle[event.begin + found.peak_digit[i]];
    if (has_truth) columns.emplace_back("particle", particle);
    writer.add(event, columns);
  };

  FileReport report;
  write({}, {});
  report.stages = for_each_frame(
      reader, finder.device(), [&](const TableEvent& event) { return table.of(event); },
      [&](const DigitTable<Viewed>& frame, auto&... queue) { return finder(queue..., conditions, frame); },
      [&](const TableEvent& event, const FoundClusters& found) {
        write(event, found);
        report.digits += event.end - event.begin;
        report.clusters += found.clusters.size();
        ++report.events;
      });
  writer.finish();
  return report;
}

FileReport track_file(const Tracker& tracker, const TrackingJob& job, io::TableWriter* tracks,
                      io::TableWriter* labels, Progress& progress) {
  io::TableReader reader(with_frames_decoded(job.input, tracker.device(), job.detector), progress);
  const Contents contents = contents_of(reader);
  if (contents == Contents::digits) reader.fail_at_header("these are digits; clusterize them first");
  if (contents == Contents::unknown)
    reader.fail_at_header("the table needs packed clusters (time64, pad64, ...) or x, y and z");
  const bool is_packed = contents == Contents::clusters;
  Detector detector = job.detector;
  detector.readout.continuous = job.continuous.value_or(is_packed && detector.readout.continuous);
  const Conditions conditions(tracker.device(), detector, job.calibration);
  TrackingRun run(tracker, reader, tracks, labels);
  if (is_packed) {
    Clusters clusters;
    bind_all(reader, clusters);
    return run.run(conditions, clusters);
  }
  Points points;
  reader.bind(schema_of(points, {"x", "y", "z"}));
  return run.run(conditions, points);
}

}  // namespace femto::tpc

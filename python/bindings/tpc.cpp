#include <atomic>

#include "bindings/tables.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/tpc/cluster_finder.hpp"
#include "femto/tpc/compression/files.hpp"
#include "femto/tpc/evaluation.hpp"
#include "femto/tpc/simulation.hpp"
#include "femto/tpc/tracker.hpp"

namespace femto::python {
namespace {

using tpc::Viewed;

/// The columns after the first `required` may be missing.
template <template <template <class> class> class Table>
Table<Viewed> viewed(const InputTable& input, int required = 100) {
  Table<Viewed> table;
  table.zip(
      [&](const char* name, auto& values) {
        required-- > 0 ? input.bind(name, values) : input.bind_if_present(name, values);
      },
      table);
  return table;
}

template <template <template <class> class> class Table>
Table<tpc::Owned> copied(nb::handle columns) {
  Table<tpc::Owned> table;
  const Table<Viewed> from = viewed<Table>(InputTable(columns), 0);
  table.zip([](const char*, auto& to, const auto& values) { to.assign(values.begin(), values.end()); }, table,
            from);
  return table;
}

template <class Table>
void add_all(OutputTable& output, Table& table) {
  table.zip([&](const char* name, auto& values) { output.add(name, std::move(values)); }, table);
}

OutputTable table_like(const InputTable& input) { return {input.has("run"), input.has("event")}; }

void for_events(std::span<const EventRange> events, const std::function<void(const EventRange&)>& work) {
  for_batches(events, 0, [&](std::span<const EventRange> one) { work(one[0]); });
}

/// One sector can take long, so Ctrl-C is passed on to the threads that do not see it.
std::vector<tpc::SimulatedDigits> read_out(const tpc::SimulatedFrame& frame, int sectors,
                                           const ThreadPool& threads) {
  std::vector<tpc::SimulatedDigits> digits(sectors);
  std::atomic<bool> is_interrupted = false;
  threads.for_each(digits.size(), [&](std::size_t i) {
    std::optional<InterruptCheck> check;
    if (!InterruptCheck::is_active()) {
      check.emplace([&] {
        if (is_interrupted) throw Interrupted();
      });
    }
    try {
      digits[i] = frame.digits(static_cast<int>(i));
    } catch (const Interrupted&) {
      is_interrupted = true;
      throw;
    }
  });
  return digits;
}

class Tpc {
 public:
  Tpc(const QueuePool& queues, const std::optional<Path>& geometry, std::optional<double> bz,
      std::optional<double> drift_velocity, std::optional<bool> continuous, const std::optional<Path>& pads,
      const std::optional<Path>& distortions, const tpc::TrackerConfig& tracking)
      : detector_(geometry ? tpc::Detector::read(*geometry) : tpc::Detector::built_in()),
        points_are_continuous_(continuous.value_or(false)),
        tracker_(queues.device(), tracking) {
    detector_.bz_kg = bz.value_or(detector_.bz_kg);
    detector_.gas.drift_velocity = drift_velocity.value_or(detector_.gas.drift_velocity);
    detector_.readout.continuous = continuous.value_or(detector_.readout.continuous);
    detector_.check();
    if (pads) calibration_.pads = tpc::PadCalibration::read(*pads, detector_);
    if (distortions) calibration_.distortion = tpc::DistortionMap::read(*distortions, detector_);
    conditions_.emplace(queues.device(), detector_, calibration_);
  }

  nb::tuple geometry() const {
    OutputTable rows;
    for (const tpc::PadRow& row : detector_.rows) {
      rows.column<double>("x").push_back(row.x), rows.column<double>("pitch").push_back(row.pitch);
      rows.column<double>("pad_width").push_back(row.pad_width), rows.column<int>("pads").push_back(row.pads);
    }
    return nb::make_tuple(rows.release(), detector_.sectors, detector_.sides, detector_.alpha(0),
                          detector_.drift_length, detector_.cm_per_bin(), detector_.readout.delay_bins,
                          detector_.bz_kg, detector_.readout.continuous);
  }

  /// The field of a .ftf file, and whether its sectors and pad rows are this detector's.
  nb::tuple compare_with(const Path& file) const {
    const auto stored =
        make<tpc::FrameFormat>([&](Progress&) { return tpc::FrameReader(file).header().format; });
    const tpc::FrameFormat own(detector_);
    return nb::make_tuple(stored.bz_kg, stored.sectors == own.sectors && stored.rows == own.rows);
  }

  nb::tuple simulate(int collisions, std::uint64_t seed, bool pp, double rate_khz,
                     std::optional<double> dn_deta, double secondaries, double gas_electrons,
                     double deposits) const {
    const tpc::SimulationConfig config{
        seed,        pp ? tpc::CollisionSystem::pp : tpc::CollisionSystem::pb_pb,
        rate_khz,    dn_deta,
        secondaries, gas_electrons,
        deposits};
    const bool triggered = !detector_.readout.continuous;
    OutputTable digits(false, triggered), particles = digits;
    run([&](Progress&) {
      const ThreadPool& threads = tracker_.device().threads();
      const int frames = triggered ? std::max(collisions, 1) : 1;
      for (int number = 0; number < frames; ++number) {
        const tpc::SimulatedFrame frame(detector_, config, number, collisions / frames, threads,
                                        calibration_.pads);
        tpc::Particles truth = frame.particles();
        particles.begin({number}, truth.size());
        add_all(particles, truth);
        for (tpc::SimulatedDigits& made : read_out(frame, detector_.all_sectors(), threads)) {
          InterruptCheck::poll();
          tpc::SimulatedDigits sector = std::move(made);
          digits.begin({number}, sector.digits.size());
          add_all(digits, sector.digits);
          digits.add("particle", std::move(sector.particle));
        }
      }
    });
    return nb::make_tuple(digits.release(), particles.release());
  }

  nb::dict clusterize(nb::handle columns, bool find_noisy_pads) const {
    const InputTable input(columns);
    const auto digits = viewed<tpc::DigitTable>(input);
    const std::vector<EventRange> events = input.events();
    OutputTable clusters = table_like(input);
    const auto add = [&](const EventRange& event, tpc::FoundClusters found) {
      clusters.begin(event, found.clusters.size());
      add_all(clusters, found.clusters);
      clusters.add_numbers("peak_digit", found.peak_digit, event.begin);
    };
    run([&](Progress&) {
      const tpc::ClusterFinder finder(tracker_.device(), {find_noisy_pads});
      add({}, {});
      for_events(events, [&](const EventRange& event) {
        add(event, finder(*conditions_, slice(digits, event.begin, event.end)));
      });
    });
    return clusters.release();
  }

  nb::tuple track(nb::handle columns) const {
    const InputTable input(columns);
    if (input.has("time64") || input.has("pad64"))
      return track_all(input, *conditions_, viewed<tpc::ClusterTable>(input));
    tpc::Detector detector = detector_;
    detector.readout.continuous = points_are_continuous_;
    return track_all(input, tpc::Conditions(tracker_.device(), detector, calibration_),
                     viewed<tpc::PointTable>(input, 3));
  }

  nb::dict evaluate(nb::handle cluster_columns, nb::handle particle_columns, nb::handle track_columns,
                    int min_rows, double min_pt, double max_eta) const {
    const InputTable input(cluster_columns);
    tpc::ClusterTruth clusters;
    input.bind("row", clusters.row), input.bind("particle", clusters.particle),
        input.bind("track", clusters.track);
    const tpc::Particles particles = copied<tpc::ParticleTable>(particle_columns);
    const tpc::Tracks tracks = copied<tpc::TrackTable>(track_columns);
    const auto found = make<tpc::Evaluation>([&](Progress&) {
      return tpc::evaluate(detector_, clusters, particles, tracks, {min_rows, min_pt, max_eta});
    });
    const auto width = [](const std::optional<tpc::Spread>& spread) {
      return spread ? std::optional(spread->width) : std::nullopt;
    };
    nb::dict figures;
    figures["efficiency"] = found.primaries.value(),
    figures["secondary_efficiency"] = found.secondaries.value();
    figures["clone_rate"] = found.clones.value(), figures["fake_rate"] = found.fakes.value();
    figures["long_fake_rate"] = found.long_fakes.value(),
    figures["attached_fraction"] = found.attached.value();
    figures["pt_resolution"] = width(found.pt_resolution),
    figures["pt_resolution_1gev"] = width(found.pt_resolution_1gev);
    for (std::size_t i = 0;
         const char* name : {"pull_y", "pull_z", "pull_sin_phi", "pull_tgl", "pull_q_over_pt"})
      figures[name] = width(found.pulls[i++]);
    return figures;
  }

  std::size_t compress(nb::handle columns, const Path& file, bool truncate, int rejection,
                       bool use_tracks) const {
    const InputTable input(columns);
    const auto clusters = viewed<tpc::ClusterTable>(input);
    const std::vector<EventRange> events = input.events();
    const tpc::FileHeader header{
        tpc::FrameFormat(detector_, truncate, static_cast<tpc::Rejection>(rejection)), input.has("run"),
        input.has("event")};
    return make<std::size_t>([&](Progress&) {
      tpc::FrameWriter writer(file);
      tpc::FrameCodec codec(tracker_.device(), header.format);
      std::size_t bytes = writer.write_header(header);
      for_events(events, [&](const EventRange& event) {
        const auto frame = slice(clusters, event.begin, event.end);
        const tpc::FoundTracks found =
            use_tracks ? tracker_(codec.queue(), *conditions_, frame) : tpc::FoundTracks();
        bytes += writer.write({event.run, event.number},
                              codec.encode(frame, {found.tracks.n_clusters, found.clusters.cluster,
                                                   found.clusters.leg, found.tracks.q_over_pt}));
      });
      return bytes + writer.commit();
    });
  }

 private:
  template <class Table>
  nb::tuple track_all(const InputTable& input, const tpc::Conditions& conditions, const Table& table) const {
    const std::vector<EventRange> events = input.events();
    OutputTable tracks = table_like(input), labels;
    const auto add = [&](const EventRange& event, tpc::FoundTracks found) {
      tracks.begin(event, found.tracks.size());
      labels.add_numbers("track", found.labels, tracks.column<std::int64_t>("track").size());
      tracks.add_count("track", found.tracks.size());
      add_all(tracks, found.tracks);
    };
    run([&](Progress&) {
      add({}, {});
      for_batches(events, std::size_t{1} << 20, [&](std::span<const EventRange> batch) {
        std::vector<tpc::FoundTracks> found(batch.size());
        const auto track = [&](std::size_t i, auto&... queue) {
          try {
            found[i] = tracker_(queue..., conditions, slice(table, batch[i].begin, batch[i].end));
          } catch (const RowError& error) {
            throw RowError(batch[i].begin - batch[0].begin + error.row(), error.cause());
          }
        };
        // Many small events get a thread each, and a large one gets them all.
        if (std::ssize(batch) >= 2 * tracker_.device().threads().size()) {
          tracker_.device().for_each(batch.size(),
                                     [&](compute::Queue& queue, std::size_t i) { track(i, queue); });
        } else {
          for (std::size_t i = 0; i < batch.size(); ++i) track(i);
        }
        for (std::size_t i = 0; i < batch.size(); ++i) add(batch[i], std::move(found[i]));
      });
    });
    return nb::make_tuple(tracks.release(), labels.release());
  }

  tpc::Detector detector_;
  bool points_are_continuous_;
  tpc::Calibration calibration_;
  std::optional<tpc::Conditions> conditions_;
  tpc::Tracker tracker_;
};

nb::dict decompress(const QueuePool& queues, const Path& file, std::optional<std::int64_t> event,
                    bool recover) {
  OutputTable table;
  run([&](Progress& progress) {
    const auto take = [&](const tpc::FileHeader& header, tpc::FrameName name, tpc::Clusters clusters) {
      if (header.has_runs) table.add("run", std::vector(clusters.size(), name.run));
      if (header.has_events) table.add("event", std::vector(clusters.size(), name.event));
      add_all(table, clusters);
    };
    tpc::decompress_frames(queues.device(), {file, event, recover}, take, progress);
  });
  return table.release();
}

}  // namespace

void bind_tpc(nb::module_& module) {
  using File = const std::optional<Path>&;
  nb::class_<tpc::TrackerConfig>(module, "TrackerConfig").def(nb::init<int, int, bool>());
  nb::class_<Tpc>(module, "Tpc")
      .def(nb::init<const QueuePool&, File, std::optional<double>, std::optional<double>, std::optional<bool>,
                    File, File, const tpc::TrackerConfig&>())
      .def("geometry", &Tpc::geometry)
      .def("compare_with", &Tpc::compare_with)
      .def("simulate", &Tpc::simulate)
      .def("clusterize", &Tpc::clusterize)
      .def("track", &Tpc::track)
      .def("evaluate", &Tpc::evaluate)
      .def("compress", &Tpc::compress);
  module.def("decompress", decompress);
}

}  // namespace femto::python

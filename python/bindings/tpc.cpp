#include "bindings/tables.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/tpc/calibrating/calibrate.hpp"
#include "femto/tpc/compression/files.hpp"
#include "femto/tpc/evaluation.hpp"

namespace femto::python {
namespace {

/// Any column may be missing.
template <class Table>
Table copied(nb::handle columns) {
  const InputTable input(columns);
  Table table;
  table.zip(
      [&]<class T>(const char* name, std::vector<T>& to) {
        std::span<const T> values;
        input.bind_if_present(name, values);
        to.assign(values.begin(), values.end());
      },
      table);
  return table;
}

class Tpc {
 public:
  Tpc(const QueuePool& queues, const std::optional<Path>& geometry, std::optional<double> bz,
      std::optional<double> drift_velocity, std::optional<bool> continuous, const std::optional<Path>& pads,
      const std::optional<Path>& distortions, const tpc::TrackerConfig& tracking)
      : detector_(geometry ? tpc::Detector::read(*geometry) : tpc::Detector::built_in()),
        continuous_(continuous),
        tracker_(queues.device(), tracking) {
    detector_.bz_kg = bz.value_or(detector_.bz_kg);
    detector_.gas.drift_velocity = drift_velocity.value_or(detector_.gas.drift_velocity);
    detector_.readout.continuous = continuous.value_or(detector_.readout.continuous);
    detector_.check();
    if (pads) calibration_.pads = tpc::PadCalibration::read(*pads, detector_);
    if (distortions) calibration_.distortion = tpc::DistortionMap::read(*distortions, detector_);
    calibration_ = calibration_.completed(detector_);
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
                          detector_.bz_kg, detector_.readout.continuous, detector_.circular_rows);
  }

  /// The field of a .ftf file, and whether its sectors and pad rows are this detector's.
  nb::tuple compare_with(const Path& file) const {
    const auto stored =
        make<tpc::FrameFormat>([&](Progress&) { return tpc::FrameReader(file).header().format; });
    return nb::make_tuple(stored.bz_kg, stored.has_pads_of(detector_));
  }

  nb::tuple simulate(int collisions, std::uint64_t seed, bool pp, double rate_khz,
                     std::optional<double> dn_deta, double secondaries, double gas_electrons,
                     double deposits) const {
    const tpc::SimulationConfig config{
        seed,        pp ? tpc::CollisionSystem::pp : tpc::CollisionSystem::pb_pb,
        rate_khz,    dn_deta,
        secondaries, gas_electrons,
        deposits};
    OutputTable digits, particles;
    run([&](Progress& progress) {
      io::TableWriter digit_writer = digits.writer(), particle_writer = particles.writer();
      tpc::simulate_file({detector_, config, calibration_, collisions}, tracker_.device().threads(),
                         &digit_writer, &particle_writer, progress);
    });
    return nb::make_tuple(digits.release(), particles.release());
  }

  nb::dict clusterize(nb::handle input, bool find_noisy_pads) const {
    OutputTable clusters;
    run([&](Progress& progress) {
      io::TableWriter writer = clusters.writer();
      clusterize_file(tpc::ClusterFinder(tracker_.device(), {find_noisy_pads}), *conditions_,
                      table_input(input, progress), &writer, progress);
    });
    return clusters.release();
  }

  nb::tuple track(nb::handle input) const {
    OutputTable tracks, labels;
    run([&](Progress& progress) {
      io::TableWriter track_writer = tracks.writer(), label_writer = labels.writer();
      track_file(tracker_, {table_input(input, progress), detector_, calibration_, continuous_},
                 &track_writer, &label_writer, progress);
    });
    return nb::make_tuple(tracks.release(), labels.release());
  }

  nb::dict calibrate(nb::handle clusters, nb::handle reference, const Path& file, int nodes_x, int nodes_y,
                     int nodes_z) const {
    const auto result = make<tpc::Calibrated>([&](Progress& progress) {
      tpc::CalibrationJob job{
          table_input(clusters, progress), {}, detector_, calibration_, {nodes_x, nodes_y, nodes_z}};
      if (!reference.is_none()) job.reference = table_input(reference, progress);
      tpc::CalibrationFiles files(file);
      tpc::Calibrated calibrated = calibrate_file(tracker_, job, progress);
      files.commit(calibrated);
      return calibrated;
    });
    nb::dict figures;
    figures["tracks"] = result.tracks, figures["matched_tracks"] = result.matched_tracks;
    figures["gain_spread"] = result.gain_spread, figures["clusters_per_pad"] = result.clusters_per_pad;
    figures["mip_charge"] = result.detector.readout.mip_charge;
    figures["drift_velocity"] = result.detector.gas.drift_velocity, figures["residual_cm"] = result.residual;
    return figures;
  }

  nb::dict evaluate(nb::handle cluster_columns, nb::handle particle_columns, nb::handle track_columns,
                    int min_rows, double min_pt, double max_eta) const {
    const InputTable input(cluster_columns);
    tpc::ClusterTruth clusters;
    input.bind("row", clusters.row), input.bind("particle", clusters.particle),
        input.bind("track", clusters.track);
    const tpc::Particles particles = copied<tpc::Particles>(particle_columns);
    const tpc::Tracks tracks = copied<tpc::Tracks>(track_columns);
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

  std::size_t compress(nb::handle input, const Path& file, bool truncate, int rejection,
                       bool use_tracks) const {
    return make<std::size_t>([&](Progress& progress) {
      const tpc::CompressionJob job{table_input(input, progress),           detector_, calibration_, truncate,
                                    static_cast<tpc::Rejection>(rejection), use_tracks};
      if (!job.input.in_memory) io::FileLedger::before_reading(job.input.path);
      tpc::FrameWriter writer(file);
      return compress_file(tracker_.device(), job, &writer, progress).bytes;
    });
  }

 private:
  tpc::Detector detector_;
  std::optional<bool> continuous_;
  tpc::Calibration calibration_;
  std::optional<tpc::Conditions> conditions_;
  tpc::Tracker tracker_;
};

nb::dict decompress(const QueuePool& queues, const Path& file, std::optional<std::int64_t> event,
                    bool recover) {
  OutputTable table;
  run([&](Progress& progress) {
    io::TableWriter writer = table.writer();
    tpc::decompress_file(queues.device(), {file, event, recover}, &writer, progress);
  });
  return table.release();
}

}  // namespace

void bind_tpc(nb::module_& module) {
  using File = const std::optional<Path>&;
  nb::class_<tpc::TrackerConfig>(module, "TrackerConfig")
      .def(nb::init<std::optional<int>, std::optional<int>, bool>());
  nb::class_<Tpc>(module, "Tpc")
      .def(nb::init<const QueuePool&, File, std::optional<double>, std::optional<double>, std::optional<bool>,
                    File, File, const tpc::TrackerConfig&>())
      .def("geometry", &Tpc::geometry)
      .def("compare_with", &Tpc::compare_with)
      .def("simulate", &Tpc::simulate)
      .def("clusterize", &Tpc::clusterize)
      .def("track", &Tpc::track)
      .def("calibrate", &Tpc::calibrate, nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg())
      .def("evaluate", &Tpc::evaluate)
      .def("compress", &Tpc::compress);
  module.def("decompress", decompress);
}

}  // namespace femto::python

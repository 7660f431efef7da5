#include "femto/hgcal/hit_file.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/hgcal/run_column.hpp"
#include "femto/io/event_loop.hpp"

namespace femto::hgcal {
namespace {

using io::rows_of;
using io::TableEvent;

class ReconstructionRun {
 public:
  ReconstructionRun(const Reconstructor& reconstructor, RunConditions& conditions, const HitFile& file,
                    io::TableWriter* clusters, io::TableWriter* hits, Progress& progress)
      : reconstructor_(reconstructor),
        conditions_(conditions),
        file_(file),
        reader_(file.input, progress),
        has_run_(reader_.has("run")),
        clusters_(clusters, {.run = has_run_, .event = true}),
        hits_(hits, {.run = has_run_, .event = true}) {
    const bool is_calibrated = !reader_.has("counts") && !reader_.has("tdc");
    reader_.bind(raw_.schema(is_calibrated, file.use_truth));
    if (is_calibrated && (reader_.has("x") || reader_.has("y") || reader_.has("z")))
      reader_.header().require("x"), reader_.header().require("y");
    if (file.use_truth && reader_.has("particle")) report_.truth.emplace();
    check_run_column(reader_, file.input, conditions.intervals(), file.run && file.insists_on_run);
  }

  FileReport run() {
    const Device& device = reconstructor_.device();
    const std::size_t rows_at_once =
        device.rows_at_once(std::min<std::size_t>(device.threads().size(), 32) << 19);
    write({}, {}, {});
    io::for_each_batch(reader_, rows_at_once, [&](std::span<const TableEvent> events) { process(events); });
    clusters_.finish();
    hits_.finish();
    return report_;
  }

 private:
  std::shared_ptr<const Conditions> conditions_for(const TableEvent& event) {
    const std::optional<std::int64_t> run = has_run_ ? event.run : file_.run;
    try {
      conditions_.intervals().find(run);
    } catch (const InputError& error) {
      throw RowError(0, error.what());
    }
    const RunConditions::Found found = conditions_(run);
    if (found.seconds_to_fill) {
      report_.stages.add("conditions", *found.seconds_to_fill);
      ++report_.conditions_filled;
    }
    return found.conditions;
  }

  void process(std::span<const TableEvent> events) {
    std::vector<RawHits> raw;
    for (const TableEvent& event : events)
      raw.push_back({rows_of(raw_.detid, event), rows_of(raw_.tdc, event), rows_of(raw_.counts, event),
                     rows_of(raw_.toa, event), rows_of(raw_.energy, event), rows_of(raw_.time, event),
                     rows_of(raw_.x, event), rows_of(raw_.y, event), rows_of(raw_.z, event)});
    const std::shared_ptr<const Conditions> conditions = conditions_for(events[0]);
    const Reconstruction result = reconstructor_(
        *conditions, raw, hits_.is_wanted() || report_.truth ? Output::clusters_and_hits : Output::clusters);
    report_.stages.add(result.stages);
    for (std::size_t i = 0; i < events.size(); ++i) {
      const Event& event = result.events[i];
      write(events[i], raw[i], event);
      compare_layers(conditions->constants(), raw[i]);
      if (report_.truth) report_.truth->add(event, rows_of(raw_.particle, events[i]));
      ++report_.events;
      report_.hits += raw[i].detid.size();
      report_.selected_hits += event.selected_hits;
      report_.clusters += event.clusters.seed.size();
      for (const float energy : event.clusters.energy) report_.energy += energy;
    }
  }

  /// The noise and the layers' numbers come from the conditions, also where the positions do not.
  void compare_layers(const Constants& constants, const RawHits& raw) {
    for (std::size_t row = 0; row < raw.z.size() && !has_warned_; ++row) {
      const DetId id{raw.detid[row]};
      has_warned_ = id.layer(constants.em_layers, constants.layers()) < 0 ||
                    std::abs(constants.z(id) - raw.z[row]) > same_layer_cm;
      if (!has_warned_) continue;
      reader_.progress().warn(fmt::format(
          "these hits are of another design than the {} layers of the conditions, whose noise and numbering "
          "they get (DetId {} "
          "has z = {:.1f} cm); for their own, give conditions such as examples/hgcal/47-layers.toml",
          constants.layers(), id.bits, raw.z[row]));
    }
  }

  void write(const TableEvent& name, const RawHits& raw, const Event& event) {
    if (clusters_.is_wanted()) {
      const Clusters& clusters = event.clusters;
      clusters_.add(name, {{"layer", clusters.plane},
                           {"cluster", io::counting(report_.clusters, clusters.seed.size())},
                           {"seed", io::running(clusters.seed, report_.hits)},
                           {"hits", clusters.hits},
                           {"energy", clusters.energy},
                           {"x", clusters.x},
                           {"y", clusters.y},
                           {"z", clusters.z},
                           {"time", clusters.time},
                           {"time_error", clusters.time_error},
                           {"tile", clusters.tile},
                           {"radius", clusters.radius}});
    }
    if (hits_.is_wanted()) {
      const Hits& hits = event.hits;
      std::vector<std::uint8_t> is_seed(hits.cluster.size());
      for (const std::uint32_t row : event.clusters.seed) is_seed[row] = 1;
      hits_.add(name, {{"layer", hits.plane},
                       {"detid", raw.detid},
                       {"x", hits.x},
                       {"y", hits.y},
                       {"z", hits.z},
                       {"energy", hits.energy},
                       {"sigma", hits.sigma},
                       {"time", hits.time},
                       {"rho", hits.density},
                       {"nearest_higher", io::running(hits.nearest_higher, report_.hits)},
                       {"is_seed", is_seed},
                       {"cluster", io::running(hits.cluster, report_.clusters)}});
    }
  }

  const Reconstructor& reconstructor_;
  RunConditions& conditions_;
  const HitFile& file_;
  io::TableReader reader_;
  bool has_run_, has_warned_ = false;
  io::EventWriter clusters_, hits_;
  HitColumns raw_;
  FileReport report_;
};

}  // namespace

io::Schema HitColumns::schema(bool is_calibrated, bool with_truth) {
  using enum io::Need;
  io::Schema fields = {
      {"detid", &detid, needed, "the cell's DetId, once in an event", "", "detid rawid cellid"}};
  if (is_calibrated) {
    fields.insert(fields.end(), {{"energy", &energy, needed, "of the hit", "GeV", "e"},
                                 {"time", &time, optional, "negative for none", "ns", "t"},
                                 {"x", &x, optional, "with y, in place of the geometry's", "cm"},
                                 {"y", &y, optional, "likewise", "cm"},
                                 {"z", &z, optional, "likewise", "cm"}});
  } else {
    fields.insert(fields.end(), {{"tdc", &tdc, needed, "1 for a time over threshold, 0 for the ADC"},
                                 {"counts", &counts, needed, "of that converter, up to 65535"},
                                 {"toa", &toa, optional, "the time of arrival, negative for none",
                                  "steps of toa_step_ns"}});
  }
  if (with_truth) fields.push_back({"particle", &particle, optional, "a simulation's truth, -1 for noise"});
  return fields;
}

FileReport reconstruct_file(const Reconstructor& reconstructor, RunConditions& conditions,
                            const HitFile& file, io::TableWriter* clusters, io::TableWriter* hits,
                            Progress& progress) {
  return ReconstructionRun(reconstructor, conditions, file, clusters, hits, progress).run();
}

FileReport simulate_file(const Simulator& simulator, const ThreadPool& threads, std::size_t events,
                         std::optional<std::int64_t> run, io::TableWriter* hits, Progress& progress) {
  FileReport report{.events = events};
  io::EventWriter writer(hits, {.run = run.has_value(), .event = true});
  const auto write = [&](TableEvent name, const SimulatedHits& event) {
    name.run = run.value_or(0);
    writer.add(name, {{"detid", event.detid},
                      {"tdc", event.tdc},
                      {"counts", event.counts},
                      {"toa", event.toa},
                      {"particle", event.particle},
                      {"true_energy", event.true_energy}});
    report.hits += event.detid.size();
    for (const float energy : event.true_energy) report.energy += energy;
  };
  write({}, {});
  report.stages.add("simulate",
                    io::simulate_events(simulator, threads, events, /*for_each_thread=*/2, progress, write));
  writer.finish();
  return report;
}

}  // namespace femto::hgcal

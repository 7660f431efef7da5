#include <mutex>

#include "bindings/calorimeters.hpp"
#include "femto/hgcal/reconstructor.hpp"
#include "femto/hgcal/simulation.hpp"

namespace femto::python {
namespace {

class Hgcal {
 public:
  Hgcal(const QueuePool& queues, const hgcal::Config& config, const std::optional<Path>& conditions)
      : reconstructor_(queues.device(), config),
        intervals_(conditions ? hgcal::Intervals::read(*conditions) : hgcal::Intervals()) {}

  nb::dict simulate(std::size_t events, std::uint64_t seed, double pileup, int particles, bool noise,
                    std::optional<std::int64_t> run_number) const {
    OutputTable table(run_number.has_value(), true);
    const auto take = [&](EventRange name, hgcal::SimulatedHits hits) {
      name.run = run_number.value_or(0);
      table.begin(name, hits.detid.size());
      table.add("detid", std::move(hits.detid)), table.add("tdc", std::move(hits.tdc));
      table.add("counts", std::move(hits.counts)), table.add("toa", std::move(hits.toa));
      table.add("particle", std::move(hits.particle)), table.add("true_energy", std::move(hits.true_energy));
    };
    run([&](Progress&) {
      const hgcal::Simulator simulator(intervals_.find(run_number), {seed, pileup, particles, noise});
      simulate_events(simulator, reconstructor_.device().threads(), events, take);
    });
    return table.release();
  }

  nb::tuple reconstruct(nb::handle columns, std::optional<std::int64_t> given_run, bool with_hits) {
    const InputTable table(columns);
    hgcal::RawHits all;
    table.bind("detid", all.detid), table.bind("tdc", all.tdc), table.bind("counts", all.counts),
        table.bind_if_present("toa", all.toa);
    const std::vector<EventRange> events = table.events();
    const bool has_run = table.has("run");
    OutputTable clusters(has_run, true), hits(has_run, true);
    run([&](Progress&) {
      add({}, {}, clusters, hits);
      for_batches(events, hits_at_once, [&](std::span<const EventRange> batch) {
        std::vector<hgcal::RawHits> raw;
        for (const EventRange& e : batch)
          raw.push_back(
              {rows_of(all.detid, e), rows_of(all.tdc, e), rows_of(all.counts, e), rows_of(all.toa, e)});
        auto result = reconstructor_(*conditions_for(has_run ? batch[0].run : given_run), raw,
                                     with_hits ? hgcal::Output::clusters_and_hits : hgcal::Output::clusters);
        for (std::size_t i = 0; i < batch.size(); ++i)
          add(batch[i], std::move(result.events[i]), clusters, hits);
      });
    });
    return nb::make_tuple(clusters.release(), hits.release());
  }

 private:
  // Filling them takes longer than an event, so the last are kept.
  std::shared_ptr<const hgcal::Conditions> conditions_for(std::optional<std::int64_t> run) {
    const hgcal::Constants* const constants = &intervals_.find(run);
    {
      const std::lock_guard lock(mutex_);
      if (constants == filled_from_) return filled_;
    }
    auto conditions = std::make_shared<const hgcal::Conditions>(reconstructor_.device(), *constants);
    const std::lock_guard lock(mutex_);
    filled_from_ = constants;
    return filled_ = std::move(conditions);
  }

  static void add(const EventRange& name, hgcal::Event event, OutputTable& clusters, OutputTable& hits) {
    auto& [c, h, selected] = event;
    clusters.begin(name, c.seed.size());
    clusters.add("layer", std::move(c.plane));
    const std::size_t clusters_before = clusters.column<std::int64_t>("cluster").size();
    clusters.add_count("cluster", c.seed.size());
    clusters.add_numbers("seed", c.seed, name.begin);
    clusters.add("hits", std::move(c.hits)), clusters.add("energy", std::move(c.energy));
    clusters.add("x", std::move(c.x)), clusters.add("y", std::move(c.y)), clusters.add("z", std::move(c.z));
    clusters.add("time", std::move(c.time));

    hits.begin(name, h.plane.size());
    hits.add("layer", std::move(h.plane));
    hits.add("x", std::move(h.x)), hits.add("y", std::move(h.y)), hits.add("z", std::move(h.z));
    hits.add("energy", std::move(h.energy)), hits.add("sigma", std::move(h.sigma));
    hits.add("time", std::move(h.time)), hits.add("rho", std::move(h.density));
    hits.add_numbers("nearest_higher", h.nearest_higher, name.begin);
    hits.add_numbers("cluster", h.cluster, clusters_before);
  }

  hgcal::Reconstructor reconstructor_;
  hgcal::Intervals intervals_;
  std::mutex mutex_;
  const hgcal::Constants* filled_from_ = nullptr;
  std::shared_ptr<const hgcal::Conditions> filled_;
};

}  // namespace

void bind_hgcal(nb::module_& module) {
  nb::class_<hgcal::Config>(module, "HgcalConfig")
      .def(nb::init<double, double, double, double, double, bool>());
  nb::class_<Hgcal>(module, "Hgcal")
      .def(nb::init<const QueuePool&, const hgcal::Config&, const std::optional<Path>&>())
      .def("simulate", &Hgcal::simulate)
      .def("reconstruct", &Hgcal::reconstruct);
}

}  // namespace femto::python

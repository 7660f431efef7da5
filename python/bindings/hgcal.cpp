#include "bindings/tables.hpp"
#include "femto/hgcal/cluster_file.hpp"
#include "femto/hgcal/hit_file.hpp"

namespace femto::python {
namespace {

class Hgcal {
 public:
  Hgcal(const QueuePool& queues, const hgcal::Config& config, const std::optional<Path>& conditions)
      : reconstructor_(queues.device(), config),
        conditions_(queues.device(), conditions ? hgcal::Intervals::read(*conditions) : hgcal::Intervals()) {}

  nb::dict simulate(std::size_t events, std::uint64_t seed, double pileup, int particles, bool noise,
                    std::optional<std::int64_t> run_number) const {
    OutputTable hits;
    run([&](Progress& progress) {
      const hgcal::Simulator simulator(conditions_.intervals().find(run_number),
                                       {seed, pileup, particles, noise});
      io::TableWriter writer = hits.writer();
      simulate_file(simulator, reconstructor_.device().threads(), events, run_number, &writer, progress);
    });
    return hits.release();
  }

  nb::tuple reconstruct(nb::handle input, std::optional<std::int64_t> run_number, bool with_hits) {
    OutputTable clusters, hits;
    run([&](Progress& progress) {
      io::TableWriter cluster_writer = clusters.writer(), hit_writer = hits.writer();
      reconstruct_file(reconstructor_, conditions_,
                       {table_input(input, progress), run_number, /*use_truth=*/false}, &cluster_writer,
                       with_hits ? &hit_writer : nullptr, progress);
    });
    return nb::make_tuple(clusters.release(), hits.release());
  }

  /// `by_region` has three values for each such member of `ShowerConfig` in turn, or none for its default.
  nb::tuple showers(nb::handle input, std::optional<std::int64_t> run_number, std::optional<int> first_layer,
                    const std::vector<std::vector<double>>& by_region, bool own_layer_in_density,
                    bool own_layer_in_links) const {
    hgcal::ShowerConfig config{.own_layer_in_density = own_layer_in_density,
                               .own_layer_in_links = own_layer_in_links};
    for (std::size_t i = 0;
         auto* values : {&config.density_radius, &config.seeding_distance, &config.outlier_distance,
                         &config.neighbour_weight, &config.min_density, &config.min_own_share,
                         &config.layer_reach, &config.min_hits, &config.min_clusters}) {
      if (const std::vector<double>& given = by_region.at(i++); given.size() == values->size())
        std::ranges::copy(given, values->begin());
    }
    OutputTable found, labels;
    run([&](Progress& progress) {
      io::TableWriter shower_writer = found.writer(), label_writer = labels.writer();
      find_showers(hgcal::ShowerFinder(reconstructor_.device(), config), conditions_.intervals(),
                   {table_input(input, progress), run_number, first_layer}, &shower_writer, &label_writer,
                   progress);
    });
    return nb::make_tuple(found.release(), labels.release());
  }

 private:
  hgcal::Reconstructor reconstructor_;
  hgcal::RunConditions conditions_;
};

}  // namespace

void bind_hgcal(nb::module_& module) {
  nb::class_<hgcal::Config>(module, "HgcalConfig")
      .def(nb::init<double, double, double, double, double, bool>());
  nb::class_<Hgcal>(module, "Hgcal")
      .def(nb::init<const QueuePool&, const hgcal::Config&, const std::optional<Path>&>())
      .def("simulate", &Hgcal::simulate)
      .def("reconstruct", &Hgcal::reconstruct)
      .def("showers", &Hgcal::showers);
}

}  // namespace femto::python

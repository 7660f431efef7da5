#include "bindings/tables.hpp"
#include "femto/clue/keyed_sets.hpp"
#include "femto/clue/point_file.hpp"
#include "femto/clue/summary.hpp"

namespace femto::python {
namespace {

// The coordinates are the columns x0, x1, ..., and their uncertainties sigma_x0, ...
template <class T>
nb::tuple cluster_points(const QueuePool& queues, const clue::Config& config, nb::handle columns,
                         std::size_t dimensions) {
  const InputTable table(columns);
  clue::Points<T> points;
  clue::SetKeys keys;
  for (std::size_t k = 0; k < dimensions; ++k) {
    const std::string name = "x" + std::to_string(k), uncertainty = "sigma_" + name;
    table.bind(name.c_str(), points.coordinates.emplace_back());
    if (table.has(uncertainty.c_str())) table.bind(uncertainty.c_str(), points.uncertainties.emplace_back());
  }
  table.bind("weight", points.weight);
  table.bind_if_present("sigma", points.sigma), table.bind_if_present("tag", points.tag);
  table.bind_if_present("run", keys.run), table.bind_if_present("event", keys.event),
      table.bind_if_present("layer", keys.layer);

  OutputTable labels, clusters;
  run([&](Progress&) {
    clue::Clusterer clusterer(queues.device(), config);
    clue::Clustering<T> result;
    cluster_by_keys(clusterer, points, keys, result);
    clue::Summary summary = summarise(config.metric, points, result);
    labels.add("rho", std::move(result.density));
    labels.add("nearest_higher", std::move(result.nearest_higher));
    labels.add("cluster", std::move(result.cluster));
    clusters.add("seed", std::move(result.seeds));
    clusters.add("hits", std::move(summary.size));
    clusters.add("energy", std::move(summary.weight));
    for (std::size_t k = 0; k < dimensions; ++k)
      clusters.add("x" + std::to_string(k), std::move(summary.centroid[k]));
  });
  return nb::make_tuple(labels.release(), clusters.release());
}

}  // namespace

void bind_clue(nb::module_& module) {
  nb::class_<clue::Config>(module, "ClueConfig")
      .def("__init__", [](clue::Config* self, double radius, double min_density,
                          std::optional<double> outlier, std::optional<double> seeding,
                          const std::string& kernel, const std::string& metric) {
        new (self) clue::Config{
            radius, min_density, outlier, seeding, clue::Kernel::parse(kernel), clue::Metric::parse(metric)};
      });
  module.def("default_coordinates",
             [](const std::vector<std::string>& columns, bool keeps_order, const std::string& weight) {
               const clue::DefaultCoordinates found = clue::default_coordinates(columns, keeps_order, weight);
               return nb::make_tuple(found.taken, found.left_out);
             });
  module.def("clue_float32", cluster_points<float>);
  module.def("clue_float64", cluster_points<double>);
}

}  // namespace femto::python

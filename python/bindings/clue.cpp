#include "bindings/device_arrays.hpp"
#include "bindings/tables.hpp"
#include "femto/clue/keyed_sets.hpp"
#include "femto/clue/point_columns.hpp"
#include "femto/clue/precision.hpp"
#include "femto/clue/summary.hpp"

namespace femto::python {
namespace {

using Names = std::vector<std::string>;

/// The choice of columns for one table. Its arrays are then clustered where they lie.
struct ChosenColumns {
  io::TableHeader header;
  clue::PointColumns columns;
};

ChosenColumns choose_columns(nb::handle input, const clue::Config& config, const Names& coordinates,
                             const std::string& weight, const Names& by) {
  return make<ChosenColumns>([&](Progress& progress) {
    const io::TableHeader header = io::TableReader(table_input(input, progress)).header();
    return ChosenColumns{
        header, {header, {coordinates, weight, by, /*guesses_weight=*/false}, config.metric, progress}};
  });
}

template <class T>
nb::tuple cluster_points(const QueuePool& queues, const clue::Config& config, const ChosenColumns& chosen,
                         nb::handle columns, const Input<T>& weight) {
  const InputTable table(columns);
  const auto names = nb::cast<Names>(columns.attr("names"));
  const auto bind = [&](std::optional<std::size_t> column, auto& values) {
    if (column) table.bind(names.at(*column).c_str(), values);
  };
  clue::Points<T> points{.weight = span_of(weight)};
  clue::SetKeys keys;
  std::span<const std::uint64_t> identifiers;
  for (const std::size_t column : chosen.columns.coordinates) bind(column, points.coordinates.emplace_back());
  for (const std::size_t column : chosen.columns.uncertainties)
    bind(column, points.uncertainties.emplace_back());
  for (const auto& key : chosen.columns.keys) bind(key.column, keys.emplace_back());
  bind(chosen.columns.sigma, points.sigma);
  bind(chosen.columns.tag, identifiers);

  OutputTable labels, clusters;
  run([&](Progress&) {
    const clue::Clusterer clusterer(queues.device(), config);
    config.check(points.coordinates.size());
    for (std::size_t k = 0; k < points.coordinates.size(); ++k) {
      chosen.columns.check_coordinate(chosen.header, k, points.coordinates[k]);
      // For its refusal, since the caller has chosen the type.
      coordinate_needs_double(config, chosen.header, chosen.columns, k, points.coordinates[k],
                              points.uncertainties.empty() ? std::span<const T>() : points.uncertainties[k]);
    }
    const std::vector<std::uint32_t> tags = clue::tags_for(identifiers);
    points.tag = tags;
    clue::Clustering<T> result;
    cluster_by_keys(clusterer, points, keys, result);
    clue::Summary summary = summarise(config.metric, points, result);
    labels.add("rho", std::move(result.density));
    labels.add("nearest_higher", std::move(result.nearest_higher));
    labels.add("cluster", std::move(result.cluster));
    clusters.add("seed", std::move(result.seeds));
    clusters.add("hits", std::move(summary.size));
    clusters.add("energy", std::move(summary.weight));
    for (std::size_t k = 0; k < points.coordinates.size(); ++k)
      clusters.add("x" + std::to_string(k), std::move(summary.centroid[k]));
  });
  return nb::make_tuple(labels.release(), clusters.release());
}

// The memory of each point's cluster, density and nearest higher point, and the seeds' rows.
template <class T>
nb::tuple cluster_on_device(nb::handle call, const clue::Config& config, const nb::tuple& matrices) {
  const ArrayView position(matrices[0]), weight(matrices[1]);
  const Device& device = queues_of(call).device();
  clue::Labels<T> labels;
  OutputTable clusters;
  run_on(call, [&](compute::Queue& queue) {
    const auto coordinates = position.columns<T>(queue), weights = weight.columns<T>(queue);
    labels =
        clue::Clusterer(device, config)(queue, clue::DevicePoints<T>{coordinates.view(), weights.view()[0]});
    const std::size_t count = queue.download(labels.seeds_before.view().slice(weight.size, 1))[0];
    clusters.add("seed", queue.download(labels.seeds.view().slice(0, count)));
  });
  return nb::make_tuple(DeviceMemory(device, std::move(labels.cluster)),
                        DeviceMemory(device, std::move(labels.density)),
                        DeviceMemory(device, std::move(labels.nearest_higher)), clusters.release());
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
  nb::class_<ChosenColumns>(module, "ChosenColumns")
      .def_prop_ro("coordinates", [](const ChosenColumns& self) { return self.columns.coordinates; })
      .def_prop_ro("weight", [](const ChosenColumns& self) { return self.columns.weight; })
      .def_prop_ro("keys", [](const ChosenColumns& self) {
        nb::dict keys;
        for (const auto& key : self.columns.keys) keys[key.name.c_str()] = key.column;
        return keys;
      });
  module.def("choose_columns", choose_columns);
  module.def("clue_float32", cluster_points<float>);
  module.def("clue_float64", cluster_points<double>);
  module.def("clue_on_device_float32", cluster_on_device<float>);
  module.def("clue_on_device_float64", cluster_on_device<double>);
}

}  // namespace femto::python

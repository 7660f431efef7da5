#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/clue/point_file.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cli {
namespace {

struct ClueFlags {
  TableFlags input;
  std::string output;
  std::string clusters;
  clue::Config config;
  std::string kernel = "flat:0.5";
  std::string metric = "euclid";
  std::string coordinates;
  std::string weight;
  std::string by;
  std::string precision = "auto";
};

clue::PointFile point_file(const ClueFlags& flags) {
  const std::string precision = to_lower(flags.precision);
  if (precision != "auto" && precision != "float" && precision != "single" && precision != "double")
    throw InputError("--precision must be auto, float or double, not " + quote(flags.precision));
  using enum clue::Precision;
  clue::PointFile file{{flags.input.file, flags.input.columns},
                       {.weight = flags.weight},
                       precision == "auto"     ? enough
                       : precision == "double" ? full
                                               : single};
  for (const std::string_view name : split(flags.coordinates, ","))
    file.columns.coordinates.emplace_back(name);
  for (const std::string_view name : split(flags.by, ",")) file.columns.by.emplace_back(name);
  return file;
}

void run_clue(ClueFlags flags, Session& session) {
  flags.config.kernel = clue::Kernel::parse(flags.kernel);
  flags.config.metric = clue::Metric::parse(flags.metric);
  const clue::PointFile file = point_file(flags);
  const clue::Clusterer clusterer(session.device(), flags.config);
  session.require_rereadable(flags.input.file);
  const auto labels = io::TableWriter::if_named(flags.output, &session.device().threads());
  const auto clusters = io::TableWriter::if_named(flags.clusters, &session.device().threads());

  clue::FileReport report;
  session.measure_stages([&](bool is_last) {
    report = is_last ? cluster_file(clusterer, file, labels.get(), clusters.get(), session.progress())
                     : cluster_file(clusterer, file, nullptr, nullptr);
    return report.stages;
  });
  io::TableWriter::commit_all({labels.get(), clusters.get()});

  session.print_line(
      fmt::format("{} points: {} clusters, {} outliers", report.points, report.clusters, report.outliers));
  session.summary()["points"] = report.points;
  session.summary()["clusters"] = report.clusters;
  session.summary()["outliers"] = report.outliers;
  session.summary()["peak_memory_bytes"] = peak_memory();
}

}  // namespace

void add_clue(Command femto) {
  constexpr auto required = Command::Need::required;
  const auto flags = std::make_shared<ClueFlags>();
  clue::Config& config = flags->config;
  Command command = femto.subcommand("clue", "Cluster weighted points by their density");
  command.table("file", flags->input, "A table of points", clue::describe_point_columns());
  command.output("-o,--output", flags->output, "A row for each point: rho, nearest_higher, is_seed, cluster");
  command.output("--clusters", flags->clusters,
                 "A row for each cluster: its seed, size, weight and centroid");
  command.option("--density-radius", config.density_radius, "The reach of the density sum", required);
  command.option("--min-density", config.min_density, "The density that a seed needs, times its sigma",
                 required);
  command.option("--outlier-distance", config.outlier_distance,
                 "How far a point below that density looks for a denser one (default: the density radius)");
  command.option("--seeding-distance", config.seeding_distance, "The same for the other points");
  command.option("--kernel", flags->kernel, "flat:K (default flat:0.5), gauss:SIGMA:A or exp:LAMBDA:A");
  command.option("--metric", flags->metric,
                 "euclid (default), manhattan, chebyshev, mahalanobis, weighted:A0:A1..., "
                 "weighted-chebyshev:A0:A1... or periodic:P0:P1...");
  command.list_option(
      "--by", flags->by,
      "The columns that divide the points into sets, or none (default: run, event and layer)");
  command.list_option("--coords", flags->coordinates,
                      "The coordinates' columns, as x,y (default: those before the weight)");
  command.option("--weight", flags->weight,
                 "The weight's column, or none (default: weight, energy, or the last)");
  command.option("--precision", flags->precision,
                 "float, double, or auto (default): float where that is fine enough");
  command.action([flags](Session& session) { run_clue(*flags, session); });
}

}  // namespace femto::cli

#include "femto/clue/point_file.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/clue/keyed_sets.hpp"
#include "femto/clue/summary.hpp"
#include "femto/core/text.hpp"
#include "femto/io/table_format.hpp"
#include "femto/io/table_reader.hpp"

namespace femto::clue {
namespace {

using Names = std::vector<std::string>;

constexpr std::size_t rows_at_once = 1 << 22;

bool contains(const Names& names, const std::string& name) { return std::ranges::count(names, name) > 0; }

Names free_columns(const Names& columns) {
  // The last are pandas' names for its row numbers.
  const Names reserved = {"run",   "event", "layer", "sigma",     "density_uncertainty",
                          "detid", "tag",   "",      "unnamed:_0"};
  Names free;
  for (const std::string& name : columns) {
    const bool is_uncertainty = name.starts_with("sigma_") && contains(columns, name.substr(6));
    if (!contains(reserved, io::plain_name(name)) && !is_uncertainty) free.push_back(name);
  }
  return free;
}

/// The file's request with the defaults filled in.
PointFile choose_columns(const io::TableReader& reader, PointFile file, const Metric& metric,
                         Progress& progress) {
  const Names free = free_columns(reader.names());
  for (std::string& name : file.coordinates) name = to_lower(trim(name));
  file.weight = io::plain_name(file.weight);
  if (file.weight.empty())
    file.weight = reader.has("weight") ? "weight" : reader.has("energy") ? "energy" : "";
  const bool guessed = file.weight.empty();
  if (guessed) {
    if (free.size() < 2 || !reader.keeps_column_order() || contains(file.coordinates, free.back()))
      reader.fail_at_header("no column 'weight'; name another with --weight, or give --weight none");
    file.weight = free.back();
  }
  bool in_doubt = false;
  if (file.coordinates.empty()) {
    file.coordinates = default_coordinates(reader.names(), reader.keeps_column_order(), file.weight).taken;
    in_doubt = !reader.keeps_column_order() || (contains(free, file.weight) && free.back() != file.weight);
    const bool order_matters =
        file.coordinates.size() > 1 && !(metric.weights.empty() && metric.periods.empty());
    if (order_matters && !reader.keeps_column_order())
      reader.fail_at_header(
          "the file keeps no order of its columns, but the metric has a number for each coordinate; name "
          "them in order with --coords");
  }
  if (file.coordinates.empty() || file.coordinates.size() > max_dimensions) {
    reader.fail_at_header(
        fmt::format("{} columns would be coordinates, but points have 1 to {}; choose with --coords",
                    file.coordinates.size(), max_dimensions));
  }
  for (const std::string& name : file.coordinates) {
    if (std::ranges::count(file.coordinates, name) > 1)
      reader.fail_at_header("the coordinate " + quote(name) + " is named twice");
  }
  if (guessed) progress.warn("taking the last column, " + quote(file.weight) + ", as the weight");
  if (in_doubt)
    progress.note(
        fmt::format("taking {} as the coordinates; --coords picks others", fmt::join(file.coordinates, ",")));
  return file;
}

/// Whether rounding these values of a coordinate moves distances by over a thousandth of a radius.
bool is_too_coarse(const Config& config, std::size_t coordinate, std::span<const float> values) {
  if (config.metric.norm == Norm::mahalanobis) return false;  // its radii are not lengths
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  const double weight = config.metric.weight(coordinate);
  const double scale = config.metric.takes_root() ? std::sqrt(weight) : weight;
  const double radius = std::min({config.density_radius, config.outlier_reach(), config.seeding_reach()});
  return scale * largest * std::numeric_limits<float>::epsilon() > 1e-3 * radius;
}

template <class T>
class FileRun {
 public:
  FileRun(Clusterer& clusterer, const PointFile& file, Progress& progress)
      : clusterer_(clusterer),
        reader_(file.path, progress),
        file_(choose_columns(reader_, file, clusterer.config().metric, progress)),
        progress_(progress) {
    const std::size_t dimensions = file_.coordinates.size();
    clusterer.config().check(dimensions);
    coordinates_.resize(dimensions);
    uncertainties_.resize(clusterer.config().metric.norm == Norm::mahalanobis ? dimensions : 0);
    for (std::size_t k = 0; k < dimensions; ++k) reader_.bind(file_.coordinates[k], coordinates_[k]);
    for (std::size_t k = 0; k < uncertainties_.size(); ++k)
      reader_.bind("sigma_" + file_.coordinates[k], uncertainties_[k]);
    if (file_.weight != "none") reader_.bind(file_.weight, weight_);
    if (!bind_if_free("sigma", sigma_)) bind_if_free("density_uncertainty", sigma_);
    if (!bind_if_free("detid", tag_)) bind_if_free("tag", tag_);
    has_run_ = bind_if_free("run", run_);
    has_event_ = bind_if_free("event", event_);
    has_layer_ = bind_if_free("layer", layer_);
  }

  bool has_begun_writing() const { return report_.points > 0; }

  FileReport run(bool by_event, io::TableWriter* labels, io::TableWriter* clusters) {
    // The reader divides by both columns, which is wrong if either is a coordinate or the weight.
    const bool streams = by_event && has_event_ == reader_.has("event") && has_run_ == reader_.has("run");
    const auto read = [&] { return streams ? reader_.read_events(rows_at_once) : reader_.read_all(); };
    std::size_t rows = read();
    do {
      if (file_.weight == "none") weight_.assign(rows, 1);
      const Points<T> points{{coordinates_.begin(), coordinates_.end()},    weight_, sigma_, tag_, {},
                             {uncertainties_.begin(), uncertainties_.end()}};
      result_.resize(rows);
      const Stopwatch watch;
      try {
        cluster_by_keys(clusterer_, points, {event_, layer_, run_}, result_);
      } catch (const RowError& error) {
        reader_.fail(reader_.first_row() + error.row(), error.cause());
      }
      report_.stages.add(result_.stages.scaled_to(watch.seconds()));
      note_precision();
      if (labels != nullptr) write_labels(*labels);
      if (clusters != nullptr)
        write_clusters(*clusters, summarise(clusterer_.config().metric, points, result_));
      report_.points += rows;
      report_.clusters += result_.seeds.size();
      report_.outliers += std::ranges::count(result_.cluster, -1);
      rows = read();
    } while (rows > 0);
    return report_;
  }

 private:
  template <class U>
  bool bind_if_free(const std::string& name, std::vector<U>& values) {
    return !contains(file_.coordinates, name) && name != file_.weight &&
           reader_.bind_if_present(name, values);
  }

  void note_precision() {
    if constexpr (std::is_same_v<T, float>) {
      for (std::size_t k = 0; k < coordinates_.size() && !has_noted_precision_; ++k) {
        has_noted_precision_ = is_too_coarse(clusterer_.config(), k, coordinates_[k]);
        if (has_noted_precision_)
          progress_.note(quote(file_.coordinates[k]) +
                         " is so large that float rounds it by over a thousandth of the radius; consider "
                         "--precision double");
      }
    }
  }

  // Rows and clusters are numbered over the whole file, which may need more than 32 bits.
  void write_labels(io::TableWriter& writer) const {
    constexpr std::size_t slice = 1 << 18;
    const auto running = [](std::int32_t number, std::size_t before) {
      return number < 0 ? -1 : static_cast<std::int64_t>(before) + number;
    };
    const std::size_t rows = result_.cluster.size();
    for (std::size_t begin = 0; begin == 0 || begin < rows; begin += slice) {
      progress_.update("writing", static_cast<double>(begin) / static_cast<double>(rows + 1));
      const std::size_t count = std::min(slice, rows - begin);
      std::vector<std::int64_t> higher(count), cluster(count);
      std::vector<std::uint8_t> is_seed(count);
      for (std::size_t i = 0; i < count; ++i) {
        higher[i] = running(result_.nearest_higher[begin + i], report_.points);
        cluster[i] = running(result_.cluster[begin + i], report_.clusters);
        is_seed[i] = result_.is_seed(begin + i);
      }
      writer.write({{"rho", std::span(result_.density).subspan(begin, count)},
                    {"nearest_higher", higher},
                    {"is_seed", is_seed},
                    {"cluster", cluster}});
    }
  }

  void write_clusters(io::TableWriter& writer, const Summary& summary) const {
    std::vector<std::int64_t> run, event, layer, number, seed;
    for (const std::uint32_t row : result_.seeds) {
      if (has_run_) run.push_back(run_[row]);
      if (has_event_) event.push_back(event_[row]);
      if (has_layer_) layer.push_back(layer_[row]);
      number.push_back(static_cast<std::int64_t>(report_.clusters + number.size()));
      seed.push_back(static_cast<std::int64_t>(report_.points + row));
    }
    std::vector<io::Column> columns;
    if (has_run_) columns.emplace_back("run", run);
    if (has_event_) columns.emplace_back("event", event);
    if (has_layer_) columns.emplace_back("layer", layer);
    columns.insert(columns.end(),
                   {{"cluster", number}, {"seed", seed}, {"hits", summary.size}, {"energy", summary.weight}});
    for (std::size_t k = 0; k < file_.coordinates.size(); ++k) {
      const std::string& name = file_.coordinates[k];
      const bool taken = contains({"cluster", "seed", "hits", "energy"}, name);
      columns.emplace_back(taken ? "mean_" + name : name, summary.centroid[k]);
    }
    writer.write(columns);
  }

  Clusterer& clusterer_;
  io::TableReader reader_;
  PointFile file_;
  Progress& progress_;
  std::vector<std::vector<T>> coordinates_, uncertainties_;
  std::vector<T> weight_, sigma_;
  std::vector<std::uint32_t> tag_;
  std::vector<std::int64_t> run_, event_, layer_;
  bool has_run_ = false;
  bool has_event_ = false;
  bool has_layer_ = false;
  bool has_noted_precision_ = false;
  Clustering<T> result_;
  FileReport report_;
};

template <class T>
FileReport run_file(Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
                    io::TableWriter* clusters, Progress& progress) {
  {
    FileRun<T> streamed(clusterer, file, progress);
    try {
      return streamed.run(true, labels, clusters);
    } catch (const io::ScatteredEvent&) {
      if (streamed.has_begun_writing() || !std::filesystem::is_regular_file(file.path)) throw;
    }
  }
  return FileRun<T>(clusterer, file, progress).run(false, labels, clusters);
}

}  // namespace

DefaultCoordinates default_coordinates(const Names& columns, bool keeps_order, const std::string& weight) {
  Names free = free_columns(columns);
  const auto place = std::ranges::find(free, weight);
  if (keeps_order && place != free.begin() && place != free.end())
    return {{free.begin(), place}, {place + 1, free.end()}};
  std::erase(free, weight);
  return {free, {}};
}

FileReport cluster_file(Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
                        io::TableWriter* clusters, Progress& progress) {
  const Stopwatch watch;
  FileReport report = (file.double_precision ? run_file<double> : run_file<float>)(clusterer, file, labels,
                                                                                   clusters, progress);
  report.io_seconds = watch.seconds() - report.stages.total();
  return report;
}

}  // namespace femto::clue

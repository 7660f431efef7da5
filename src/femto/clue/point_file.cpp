#include "femto/clue/point_file.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "femto/clue/keyed_sets.hpp"
#include "femto/clue/precision.hpp"
#include "femto/clue/summary.hpp"
#include "femto/core/text.hpp"
#include "femto/io/event_loop.hpp"
#include "femto/io/foreign/foreign_table.hpp"

namespace femto::clue {
namespace {

/// Stops a run that reads floats, which then starts again with doubles.
struct FloatIsTooCoarse : std::exception {};

/// `Stored` is the type in which the columns are read. `report` may cover the first rows already.
template <class Stored>
class PointRun {
 public:
  using Values = std::vector<Stored>;

  PointRun(const Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
           io::TableWriter* clusters, Progress& progress, FileReport& report)
      : clusterer_(clusterer),
        reader_(file.input, progress),
        columns_(reader_.header(), file.columns, clusterer.config().metric, progress),
        precision_(file.precision),
        labels_(labels),
        clusters_(clusters),
        report_(report) {
    clusterer.config().check(columns_.coordinates.size());
    for (const std::size_t column : columns_.coordinates) bind(column, coordinates_.emplace_back());
    for (const std::size_t column : columns_.uncertainties) bind(column, uncertainties_.emplace_back());
    for (const PointColumns::Key& key : columns_.keys) bind(key.column, keys_.emplace_back());
    bind(columns_.weight, weight_);
    bind(columns_.sigma, sigma_);
    bind(columns_.tag, identifiers_);
  }

  void run(bool by_event) {
    // The reader divides by run and event, which is wrong unless both divide the points too.
    for (const char* name : {"run", "event"}) {
      const std::optional<std::size_t> column = reader_.header().find(name);
      by_event &= !column || std::ranges::count(columns_.keys, *column, &PointColumns::Key::column) > 0;
    }
    reader_.set_division(by_event ? io::TableReader::Division::unchecked : io::TableReader::Division::none);
    const std::size_t rows_at_once = clusterer_.device().rows_at_once(1 << 22);
    io::for_each_batch(reader_, rows_at_once, [&](std::span<const io::TableEvent> events) {
      if (reader_.first_row() + events.front().begin < report_.points) return;
      process({.begin = events.front().begin, .end = events.back().end});
    });
    if (report_.points == 0) process({});
  }

 private:
  template <class T>
  void bind(std::optional<std::size_t> column, std::vector<T>& values) {
    if (column) reader_.bind(reader_.names()[*column], values);
  }

  /// The name of a column for which float is too coarse or too narrow, if there is one.
  std::optional<std::string> needs_double(const io::TableEvent& rows) const {
    constexpr double most_weight = 1e27, least_weight = 1e-30;
    std::optional<std::string> coordinate;
    for (std::size_t k = 0; k < coordinates_.size() && rows.end > rows.begin; ++k) {
      const auto errors =
          uncertainties_.empty() ? std::span<const Stored>() : io::rows_of(uncertainties_[k], rows);
      if (coordinate_needs_double(clusterer_.config(), reader_.header(), columns_, k,
                                  io::rows_of(coordinates_[k], rows), errors))
        coordinate = reader_.names()[columns_.coordinates[k]];
    }
    if (coordinate) return coordinate;
    const double weight = largest_size(io::rows_of(weight_, rows));
    // A float may have rounded them all to 0.
    const bool is_nothing = weight == 0 && (std::is_same_v<Stored, double> || weight_.empty());
    if (weight > most_weight || (weight < least_weight && !is_nothing))
      return reader_.names()[columns_.weight.value()];
    return std::nullopt;
  }

  void process(const io::TableEvent& rows) {
    for (std::size_t k = 0; k < coordinates_.size() && report_.points == 0; ++k)
      columns_.check_coordinate(reader_.header(), k, std::span<const Stored>(coordinates_[k]));
    if (const auto name = needs_double(rows); name && precision_ != Precision::full) {
      if (precision_ == Precision::enough) {
        if (std::is_same_v<Stored, float>) throw FloatIsTooCoarse();
        precision_ = Precision::full;
        reader_.progress().note("computing in double, since float is too coarse for " + quote(*name));
      } else {
        reader_.progress().warn("float is too coarse for " + quote(*name) + "; leave out --precision");
      }
    }
    if (report_.points == 0) writes_double_ = precision_ == Precision::full;
    if constexpr (std::is_same_v<Stored, double>) {
      if (precision_ == Precision::full) return cluster(rows, full_);
    }
    cluster(rows, single_);
  }

  template <class T>
  void cluster(const io::TableEvent& rows, Clustering<T>& result) {
    const std::size_t count = rows.end - rows.begin;
    std::deque<std::vector<T>> rounded;
    const auto view = [&](const Values& column) -> std::span<const T> {
      const std::span<const Stored> values = io::rows_of(column, rows);
      if constexpr (std::is_same_v<T, Stored>) {
        return values;
      } else {
        return rounded.emplace_back(values.begin(), values.end());
      }
    };
    const std::vector<std::uint32_t> tags = tags_for(io::rows_of(identifiers_, rows));
    Points<T> points{.weight = columns_.weight ? view(weight_) : rounded.emplace_back(count, 1),
                     .sigma = view(sigma_),
                     .tag = tags};
    for (const Values& column : coordinates_) points.coordinates.push_back(view(column));
    for (const Values& column : uncertainties_) points.uncertainties.push_back(view(column));
    SetKeys keys;
    for (const auto& column : keys_) keys.push_back(io::rows_of(column, rows));

    result.resize(count);
    const Stopwatch watch;
    cluster_by_keys(clusterer_, points, keys, result);
    report_.stages.add(result.stages.scaled_to(watch.seconds()));
    if (labels_ != nullptr) writes_double_ ? write_labels<double>(result) : write_labels<float>(result);
    if (clusters_ != nullptr)
      write_clusters(keys, result.seeds, summarise(clusterer_.config().metric, points, result));
    report_.points += count;
    report_.clusters += result.seeds.size();
    report_.outliers += std::ranges::count(result.cluster, -1);
  }

  // In slices, since the numbers over the whole file take 64 bits.
  template <class Density, class T>
  void write_labels(const Clustering<T>& result) const {
    constexpr std::size_t slice = 1 << 18;
    const std::size_t rows = result.cluster.size();
    for (std::size_t begin = 0; begin == 0 || begin < rows; begin += slice) {
      reader_.progress().update("writing", static_cast<double>(begin) / static_cast<double>(rows + 1));
      const io::TableEvent part{.begin = begin, .end = std::min(begin + slice, rows)};
      const std::span<const T> density = io::rows_of(result.density, part);
      std::vector<std::uint8_t> is_seed(density.size());
      for (std::size_t i = 0; i < is_seed.size(); ++i) is_seed[i] = result.is_seed(begin + i);
      labels_->write(
          {{"rho", std::vector<Density>(density.begin(), density.end())},
           {"nearest_higher", io::running(io::rows_of(result.nearest_higher, part), report_.points)},
           {"is_seed", is_seed},
           {"cluster", io::running(io::rows_of(result.cluster, part), report_.clusters)}});
    }
  }

  void write_clusters(const SetKeys& keys, const std::vector<std::uint32_t>& seeds,
                      const Summary& summary) const {
    const std::vector<std::int64_t> number = io::counting(report_.clusters, seeds.size()),
                                    seed = io::running(seeds, report_.points);
    std::vector<io::Column> columns = {
        {"cluster", number}, {"seed", seed}, {"hits", summary.size}, {"energy", summary.weight}};
    const auto unique = [&](const std::string& prefix, const std::string& name) {
      return std::ranges::count(columns, name, &io::Column::name) > 0 ? prefix + name : name;
    };
    std::vector<std::vector<std::int64_t>> sets(keys.size());
    for (std::size_t k = keys.size(); k-- > 0;) {
      for (const std::uint32_t row : seeds) sets[k].push_back(keys[k][row]);
      columns.insert(columns.begin(), {unique("by_", columns_.keys[k].name), sets[k]});
    }
    for (std::size_t k = 0; k < coordinates_.size(); ++k)
      columns.emplace_back(unique("mean_", reader_.names()[columns_.coordinates[k]]), summary.centroid[k]);
    clusters_->write(columns);
  }

  const Clusterer& clusterer_;
  io::TableReader reader_;
  PointColumns columns_;
  Precision precision_;
  bool writes_double_ = false;  // a table's types are those of its first rows
  io::TableWriter *labels_, *clusters_;
  FileReport& report_;
  std::deque<Values> coordinates_, uncertainties_;
  Values weight_, sigma_;
  std::vector<std::uint64_t> identifiers_;
  std::deque<std::vector<std::int64_t>> keys_;
  Clustering<float> single_;
  Clustering<double> full_;
};

}  // namespace

FileReport cluster_file(const Clusterer& clusterer, const PointFile& file, io::TableWriter* labels,
                        io::TableWriter* clusters, Progress& progress) {
  std::error_code ignored;
  const bool is_rereadable = std::filesystem::is_regular_file(io::TableName(file.input.path).file, ignored);
  // Floats take half the memory, and are nearly always enough.
  bool reads_float =
      file.precision == Precision::single || (file.precision == Precision::enough && is_rereadable);
  FileReport report;
  for (bool by_event = true;;) {
    try {
      reads_float ? PointRun<float>(clusterer, file, labels, clusters, progress, report).run(by_event)
                  : PointRun<double>(clusterer, file, labels, clusters, progress, report).run(by_event);
      return report;
    } catch (const FloatIsTooCoarse&) {
      reads_float = false;
    } catch (const io::ScatteredEvent&) {
      if (report.points > 0 || !is_rereadable) throw;
      by_event = false;
    }
  }
}

}  // namespace femto::clue

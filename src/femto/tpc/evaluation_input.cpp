#include "femto/tpc/evaluation_input.hpp"

#include <map>

#include <fmt/format.h>

#include "femto/tpc/file_columns.hpp"

namespace femto::tpc {
namespace {

io::TableInput one_of_several(const std::filesystem::path& file, const EvaluationFiles& files) {
  io::TableInput input(file, files.columns);
  input.shares_columns = true;
  return input;
}

/// The numbers in one column of a file, each with its event.
class NumberColumn {
 public:
  NumberColumn(const io::TableInput& input, std::string name, Progress& progress)
      : reader(input, progress), file_(input.path.string()), name_(std::move(name)) {
    reader.bind(name_, number_);
    reader.bind_if_present("event", event_);
    reader.bind_if_present("run", run_);
  }

  /// Reads a table whose rows have these numbers as their names.
  void index() {
    for (std::size_t row = 0, rows = reader.read_all(); row < rows; ++row) {
      if (!rows_.emplace(key(*this, row, number_[row]), static_cast<std::int32_t>(row)).second)
        reader.fail(row, fmt::format("{} {} is there twice", name_, number_[row]));
    }
  }

  /// The rows of the table that the numbers of `users` name. `clusters` has their events.
  std::vector<std::int32_t> resolve(const NumberColumn& users, const NumberColumn& clusters) const {
    std::vector<std::int32_t> rows(users.number_.size(), -1);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (users.number_[i] < 0) continue;
      const auto found = rows_.find(key(clusters, i, users.number_[i]));
      if (found == rows_.end())
        users.reader.fail(i, fmt::format("{} {} is not in {}", name_, users.number_[i], file_));
      rows[i] = found->second;
    }
    return rows;
  }

  io::TableReader reader;

 private:
  using Key = std::array<std::int64_t, 3>;
  Key key(const NumberColumn& table, std::size_t row, std::int64_t number) const {
    return {run_.empty() || table.run_.empty() ? 0 : table.run_[row],
            event_.empty() || table.event_.empty() ? 0 : table.event_[row], number};
  }

  std::string file_, name_;
  std::vector<std::int64_t> number_, event_, run_;
  std::map<Key, std::int32_t> rows_;
};

}  // namespace

EvaluationInput EvaluationInput::read(const EvaluationFiles& files, Progress& progress) {
  EvaluationInput input;
  NumberColumn particles(one_of_several(files.particles, files), "particle", progress),
      tracks(one_of_several(files.tracks, files), "track", progress);
  particles.reader.bind(schema_of(input.particles, {"kind", "pt", "eta", "pt_in"}));
  tracks.reader.bind(schema_of(input.tracks, {"q_over_pt"}));
  particles.index();
  tracks.index();

  NumberColumn clusters(one_of_several(files.clusters, files), "particle", progress);
  NumberColumn labels(one_of_several(files.labels.empty() ? files.clusters : files.labels, files),
                      files.label_column, progress);
  clusters.reader.bind({field_for("row", &input.row, io::Need::needed)});
  const std::size_t cluster_count = clusters.reader.read_all();
  if (const std::size_t count = labels.reader.read_all(); count != cluster_count)
    labels.reader.fail_at_header(fmt::format("there are {} labels for {} clusters", count, cluster_count));
  input.particle = particles.resolve(clusters, clusters);
  input.track = tracks.resolve(labels, clusters);
  return input;
}

}  // namespace femto::tpc

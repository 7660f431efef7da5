#include "femto/io/table_reader.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/io/input_file.hpp"
#include "femto/io/table_format.hpp"

namespace femto::io {
namespace {

template <class T>
using Vector = std::vector<T>;

}  // namespace

bool is_hdf5(const std::filesystem::path& file) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) return false;
  std::array<char, 4> start{};
  InputFile(file).read(start);
  const std::string ending = format_ending(file);
  return std::string_view(start.data(), start.size()) == "\x89HDF" || ending == ".h5" || ending == ".hdf5";
}

std::string plain_name(std::string_view name) {
  std::string plain;
  for (const std::string_view word : split(name, " \t\n-"))
    plain += (plain.empty() ? "" : "_") + to_lower(word);
  return plain;
}

struct TableReader::State {
  static constexpr std::size_t piece_rows = 1 << 14;

  Progress& progress;
  std::string task;
  std::unique_ptr<TableSource> source;
  std::vector<Binding> bindings;
  bool started = false;
  std::size_t first_row = 0;
  std::size_t rows = 0;  // in the vectors

  // The end of an event shows only in later rows, which wait here for the next read.
  std::vector<AnyColumnType<Vector>> held;
  std::size_t held_rows = 0;
  std::vector<std::int64_t> event_column;
  std::vector<std::int64_t> run_column;
  std::vector<Event> events;
  std::set<std::pair<std::int64_t, std::int64_t>> events_seen;

  void begin_read() {
    started = true;
    first_row += rows;
    rows = std::exchange(held_rows, 0);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      std::visit(
          [&]<class T>(std::vector<T>* values) {
            values->clear();
            if (rows > 0) *values = std::get<Vector<T>>(held[i]);
          },
          bindings[i].values);
    }
  }

  bool read_piece(std::size_t most) {
    progress.update(task, source->fraction_read());
    const std::size_t added = source->append(bindings, most);
    rows += added;
    if (rows > max_rows)
      throw InputError(
          fmt::format("{}: more than {} rows at once", source->place(first_row + max_rows), max_rows));
    return added > 0;
  }

  void hold_rows_from(std::size_t first) {
    held.resize(bindings.size());
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      std::visit(
          [&]<class T>(std::vector<T>* values) {
            held[i] = Vector<T>(values->begin() + first, values->end());
            values->resize(first);
          },
          bindings[i].values);
    }
    held_rows = std::exchange(rows, first) - first;
  }
};

TableReader::TableReader(const std::filesystem::path& file, Progress& progress)
    : state_(
          new State{progress, file.filename().string(), is_hdf5(file) ? read_hdf5(file) : read_csv(file)}) {}

TableReader::~TableReader() = default;

const std::vector<std::string>& TableReader::names() const { return state_->source->names; }
bool TableReader::keeps_column_order() const { return state_->source->keeps_column_order; }
bool TableReader::has(std::string_view name) const {
  return std::ranges::count(names(), plain_name(name)) > 0;
}
const std::vector<TableReader::Event>& TableReader::events() const { return state_->events; }
std::size_t TableReader::first_row() const { return state_->first_row; }

void TableReader::bind_any(std::string_view name, AnyColumnType<VectorPointer> values) {
  if (state_->started) throw std::logic_error("columns are bound before the first read");
  const std::string plain = plain_name(name);
  const auto found = std::ranges::find(names(), plain);
  if (found == names().end()) {
    std::string all;
    for (const std::string& other : names()) all += (all.empty() ? "" : ", ") + other;
    fail_at_header(fmt::format("no column {} among {}{}", quote(name), quote(all), suggest(plain, names())));
  }
  if (std::ranges::count(names(), plain) > 1) fail_at_header("more than one column is named " + quote(name));
  state_->bindings.push_back({static_cast<std::size_t>(found - names().begin()), values});
}

std::size_t TableReader::read_all() { return read_rows(max_rows + 1); }

std::size_t TableReader::read_rows(std::size_t most) {
  State& state = *state_;
  state.begin_read();
  while (state.rows < most && state.read_piece(std::min(State::piece_rows, most - state.rows))) {
  }
  return state.rows;
}

std::size_t TableReader::read_events(std::size_t at_least) {
  State& state = *state_;
  state.events.clear();
  if (!has("event") && !has("run")) {
    if (read_all() > 0) state.events.push_back({0, 0, state.rows});
    return state.rows;
  }
  if (!state.started) {
    bind_if_present("event", state.event_column);
    bind_if_present("run", state.run_column);
  }
  state.begin_read();
  // Pieces grow with the request, so that little is read ahead and copied when events are small.
  const auto next_piece = [&] { return std::clamp<std::size_t>(state.rows / 4, 64, State::piece_rows); };
  for (std::size_t row = 0; row < state.rows || state.read_piece(next_piece()); ++row) {
    const std::int64_t number = state.event_column.empty() ? 0 : state.event_column[row];
    const std::int64_t run = state.run_column.empty() ? 0 : state.run_column[row];
    if (row == 0 || number != state.events.back().number || run != state.events.back().run) {
      if (row > 0 && row >= at_least) {
        state.hold_rows_from(row);
        break;
      }
      if (!state.events_seen.emplace(run, number).second) {
        throw ScatteredEvent(fmt::format("{}: event {} comes back after other events; sort the rows by event",
                                         state.source->place(state.first_row + row), number));
      }
      state.events.push_back({number, row, row, run});
    }
    ++state.events.back().end;
  }
  return state.rows;
}

void TableReader::fail(std::size_t row, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", state_->source->place(row), cause));
}

void TableReader::fail_at_header(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", state_->source->header_place, cause));
}

}  // namespace femto::io

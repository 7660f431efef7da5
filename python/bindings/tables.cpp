#include "bindings/tables.hpp"

#include <algorithm>
#include <numeric>

#include "femto/core/interrupt.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/io/table_format.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::python {
namespace {

// Of the columns `names`, those in `whole` are read as integers and the others as doubles.
nb::dict read_table(const Path& file, const std::vector<std::string>& names,
                    const std::vector<std::string>& whole, std::optional<std::size_t> most_rows) {
  OutputTable table;
  run([&](Progress& progress) {
    io::TableReader reader(file, progress);
    for (const std::string& name : names) {
      std::ranges::count(whole, name) > 0 ? reader.bind(name, table.column<std::int64_t>(name))
                                          : reader.bind(name, table.column<double>(name));
    }
    most_rows ? reader.read_rows(*most_rows) : reader.read_all();
  });
  return table.release();
}

void write_table(const Path& file, nb::handle columns, const std::vector<std::string>& names,
                 const std::vector<std::string>& types) {
  const InputTable table(columns);
  std::vector<io::Column> all;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto add_if = [&]<class T>(const char* type, std::span<const T> values) {
      if (types.at(i) != type) return;
      table.bind(names[i].c_str(), values);
      all.emplace_back(names[i], values);
    };
    add_if("float32", std::span<const float>()), add_if("float64", std::span<const double>());
    add_if("uint8", std::span<const std::uint8_t>()), add_if("uint16", std::span<const std::uint16_t>());
    add_if("int32", std::span<const std::int32_t>()), add_if("uint32", std::span<const std::uint32_t>());
    add_if("int64", std::span<const std::int64_t>());
  }
  run([&](Progress&) {
    io::TableWriter writer(file);
    // In pieces, to notice Ctrl-C.
    constexpr std::size_t piece_rows = 1 << 18;
    for (std::size_t row = 0; row == 0 || row < all.at(0).size(); row += piece_rows) {
      InterruptCheck::poll();
      std::vector<io::Column> piece = all;
      for (io::Column& column : piece)
        std::visit(
            [&](auto& values) { values = values.subspan(row, std::min(piece_rows, values.size() - row)); },
            column.values);
      writer.write(piece);
    }
    writer.commit();
  });
}

void bind_files(nb::module_& module) {
  nb::class_<io::TextStream>(module, "TextStream").def(nb::init<Path>()).def("next", &io::TextStream::next);
  module.def("is_hdf5", io::is_hdf5);
  module.def("write_bytes", [](const Path& file, const nb::bytes& bytes) {
    io::OutputFile output(file);
    output.write({bytes.c_str(), bytes.size()});
    output.commit();
  });
  static thread_local std::deque<io::FileLedger::Open> open_ledgers;
  nb::class_<io::FileLedger>(module, "FileLedger")
      .def(nb::init<>())
      .def("__enter__", [](io::FileLedger& self) { open_ledgers.emplace_back(self); })
      .def("__exit__", [](io::FileLedger&, const nb::args&) { open_ledgers.pop_back(); });
}

}  // namespace

bool InputTable::has(const char* name) const {
  return nb::cast<bool>(call_python(nb::getattr(columns_, "has"), nb::make_tuple(name)));
}

std::pair<const void*, std::size_t> InputTable::column(const char* name, nb::dlpack::dtype type) const {
  const char* const kinds[] = {"int", "uint", "float"};
  const auto array = nb::cast<nb::ndarray<nb::ro, nb::ndim<1>, nb::c_contig>>(
      call_python(nb::getattr(columns_, "get"),
                  nb::make_tuple(name, kinds[type.code] + std::to_string(type.bits))),
      /*convert=*/false);
  if (array.dtype() != type) throw Error("a column was not converted");
  return {array.data(), array.size()};
}

std::vector<EventRange> InputTable::events() const {
  const auto array =
      nb::cast<Input<std::int64_t>>(call_python(nb::getattr(columns_, "events"), nb::make_tuple()));
  std::vector<EventRange> events;
  for (const std::int64_t* row = array.data(); row != array.data() + array.size(); row += 4)
    events.push_back({row[0], static_cast<std::size_t>(row[1]), static_cast<std::size_t>(row[2]), row[3]});
  return events;
}

void for_batches(std::span<const EventRange> events, std::size_t most_rows,
                 const std::function<void(std::span<const EventRange>)>& work) {
  while (!events.empty()) {
    std::size_t count = 1;
    while (count < events.size() && events[count].run == events[0].run &&
           events[count].end - events[0].begin <= most_rows)
      ++count;
    InterruptCheck::poll();
    try {
      work(events.first(count));
    } catch (const RowError& error) {
      throw RowError(events[0].begin + error.row(), error.cause());
    }
    events = events.subspan(count);
  }
}

void OutputTable::begin(const EventRange& event, std::size_t rows) {
  if (has_run_) add("run", std::vector(rows, event.run));
  if (has_event_) add("event", std::vector(rows, event.number));
}

void OutputTable::add_count(std::string_view name, std::size_t rows) {
  std::vector<std::int64_t>& all = column<std::int64_t>(name);
  const auto before = std::ssize(all);
  all.resize(all.size() + rows);
  std::iota(all.begin() + before, all.end(), before);
}

OutputTable::AnyVector* OutputTable::find(std::string_view name) {
  for (auto& [known, values] : columns_) {
    if (known == name) return &values;
  }
  return nullptr;
}

nb::dict OutputTable::release() {
  nb::dict arrays;
  for (auto& column : columns_) {
    auto* const kept = new AnyVector(std::move(column.second));
    const nb::capsule owner(kept, [](void* values) noexcept { delete static_cast<AnyVector*>(values); });
    arrays[column.first.c_str()] = std::visit(
        [&]<class T>(std::vector<T>& values) {
          values.reserve(1);  // NumPy wants an address even for no values
          return nb::ndarray<nb::numpy>(values.data(), {values.size()}, owner, {}, nb::dtype<T>());
        },
        *kept);
  }
  return arrays;
}

void bind_tables(nb::module_& module) {
  module.def("column_names", [](const Path& file) {
    return make<std::vector<std::string>>([&](Progress&) { return io::TableReader(file).names(); });
  });
  module.def("keeps_column_order", [](const Path& file) {
    return make<bool>([&](Progress&) { return io::TableReader(file).keeps_column_order(); });
  });
  module.def("plain_name", [](const std::string& name) { return io::plain_name(name); });
  module.def("read_table", read_table);
  module.def("write_table", write_table);
  bind_files(module);
}

}  // namespace femto::python

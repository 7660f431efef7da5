#include "bindings/tables.hpp"

#include <algorithm>

#include "femto/core/interrupt.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/io/foreign/foreign_table.hpp"
#include "femto/io/table_format.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/io/text_stream.hpp"

namespace femto::python {
namespace {

class MemorySource final : public io::TableSource {
 public:
  /// Needs the GIL. Something else keeps `columns` alive.
  MemorySource(nb::handle columns, Progress& progress)
      : table_(columns),
        own_names_(nb::cast<std::vector<std::string>>(columns.attr("names"))),
        progress_(progress) {
    for (const std::string& name : own_names_) names.push_back(io::plain_name(name));
  }

  std::size_t append(const std::vector<io::Binding>& bindings, std::size_t rows) override {
    if (views_.empty()) with_gil(progress_, [&] { convert(bindings); });
    rows = std::min(rows, rows_ - rows_read_);
    for (std::size_t i = 0; i < bindings.size(); ++i) {
      std::visit(
          [&]<class T>(std::vector<T>* values) {
            const std::span<const T> part = std::get<std::span<const T>>(views_[i]).subspan(rows_read_, rows);
            values->insert(values->end(), part.begin(), part.end());
          },
          bindings[i].values);
    }
    rows_read_ += rows;
    return rows;
  }

  std::string place(std::size_t /*row*/) const override { return ""; }
  double fraction_read() const override { return 0; }

 private:
  void convert(const std::vector<io::Binding>& bindings) {
    for (const io::Binding& binding : bindings) {
      std::visit(
          [&]<class T>(std::vector<T>* /*values*/) {
            std::span<const T> view;
            table_.bind(own_names_[binding.column].c_str(), view);
            views_.emplace_back(view);
            rows_ = view.size();
          },
          binding.values);
    }
  }

  InputTable table_;
  std::vector<std::string> own_names_;
  Progress& progress_;
  std::vector<io::AnyColumnType<io::ConstSpan>> views_;
  std::size_t rows_ = 0, rows_read_ = 0;
};

class MemorySink final : public io::TableSink {
 public:
  explicit MemorySink(OutputTable& table) : table_(table) {}

  void append(const std::vector<io::Column>& columns) override {
    for (const io::Column& column : columns) {
      std::visit(
          [&]<class T>(std::span<const T> values) {
            std::vector<T>& all = table_.column<T>(column.name);
            all.insert(all.end(), values.begin(), values.end());
          },
          column.values);
    }
  }

 private:
  OutputTable& table_;
};

// Of the columns `names`, those in `whole` are read as integers, those in `unsigned_whole` without a sign,
// and the others as doubles.
nb::dict read_table(const Path& file, const std::vector<std::string>& names,
                    const std::vector<std::string>& whole, const std::vector<std::string>& unsigned_whole,
                    std::optional<std::size_t> most_rows) {
  OutputTable table;
  run([&](Progress& progress) {
    io::TableReader reader(file, progress);
    for (const std::string& name : names) {
      if (std::ranges::count(unsigned_whole, name) > 0) {
        reader.bind(name, table.column<std::uint64_t>(name));
      } else if (std::ranges::count(whole, name) > 0) {
        reader.bind(name, table.column<std::int64_t>(name));
      } else {
        reader.bind(name, table.column<double>(name));
      }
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
    add_if("int64", std::span<const std::int64_t>()), add_if("uint64", std::span<const std::uint64_t>());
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

thread_local std::deque<io::FileLedger::Open> open_ledgers;

void bind_files(nb::module_& module) {
  nb::class_<io::TextStream>(module, "TextStream").def(nb::init<Path>()).def("next", &io::TextStream::next);
  module.def("is_binary_table", [](const Path& name) {
    const Path file = io::TableName(name).file;
    return io::foreign_format_of(file) || io::is_hdf5(file);
  });
  module.def("write_bytes", [](const Path& file, const nb::bytes& bytes) {
    io::OutputFile output(file);
    output.write({bytes.c_str(), bytes.size()});
    output.commit();
  });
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

io::TableInput table_input(nb::handle input, Progress& progress) {
  io::TableInput table;
  table.is_from_python = true;
  with_gil(progress, [&] {
    table.columns = nb::cast<std::vector<std::string>>(input.attr("renamed"));
    if (input.attr("file").is_none()) {
      table.in_memory = std::make_shared<MemorySource>(input.attr("columns"), progress);
    } else {
      table.path = nb::cast<Path>(input.attr("file"));
    }
  });
  return table;
}

io::TableWriter OutputTable::writer() { return io::TableWriter(std::make_unique<MemorySink>(*this)); }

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
  module.def("plain_name", [](const std::string& name) { return io::plain_name(name); });
  module.def("numbers", [](const std::string& name, const std::string& what) {
    const io::Numbering kind = io::numbering_of(io::plain_name(name));
    return (kind == io::Numbering::run || kind == io::Numbering::event || kind == io::Numbering::layer) &&
           kind == io::numbering_of(what);
  });
  module.def("read_table", read_table);
  module.def("write_table", write_table);
  bind_files(module);
}

}  // namespace femto::python

// Takes its input as a text table, with each type of column in turn, and as a file of momenta.

#include <cmath>

#include "femto/generate/amplitude.hpp"
#include "femto/io/table_reader.hpp"
#include "fuzz.hpp"

namespace {

template <class T>
void read_columns(const std::filesystem::path& file) {
  femto::fuzz::is_refused([&] {
    femto::io::TableReader reader(file);
    std::vector<std::vector<T>> columns(reader.names().size());
    for (std::size_t i = 0; i < columns.size(); ++i) reader.bind(reader.names()[i], columns[i]);
    while (const std::size_t rows = reader.read_events(2)) {
      for (const std::vector<T>& column : columns) {
        if (column.size() != rows) std::abort();
        for (const T value : column) {
          if (!std::isfinite(value)) std::abort();
        }
      }
    }
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  const std::string_view text = fuzz::text_of(data, size);
  if (text.find("\x89HDF") != std::string_view::npos) return -1;  // that parser is the HDF5 library's
  const auto file = fuzz::save("table.csv", text);
  read_columns<float>(file);
  read_columns<double>(file);
  read_columns<std::uint8_t>(file);
  read_columns<std::int64_t>(file);
  read_columns<std::uint64_t>(file);
  fuzz::is_refused([&] { generate::MomentaFile(file, std::vector<generate::Particle>(4)); });
  return 0;
}

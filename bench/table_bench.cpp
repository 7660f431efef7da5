// Reading and writing a table of calorimeter hits on one thread. The baseline is a loop over strtod.

#include <cstdlib>
#include <random>

#include <benchmark/benchmark.h>
#include <unistd.h>

#include "femto/io/table_reader.hpp"
#include "femto/io/table_writer.hpp"
#include "femto/io/text_file.hpp"

namespace {

namespace io = femto::io;

struct Hits {
  std::vector<std::int32_t> layer;
  std::vector<float> x, y, energy;
  std::vector<std::uint32_t> detid;
};

class HitFile {
 public:
  explicit HitFile(const std::string& ending)
      : path(std::filesystem::temp_directory_path() / ("femto-bench-" + std::to_string(getpid()) + ending)) {
    std::mt19937 random(1);
    std::normal_distribution<float> normal(0, 60);
    for (int row = 0; row < 1000000; ++row) {
      hits_.layer.push_back(row / 10000);
      hits_.x.push_back(normal(random));
      hits_.y.push_back(normal(random));
      hits_.energy.push_back(std::abs(normal(random)) / 1000);
      hits_.detid.push_back(random() | 1U << 31);
    }
    write();
  }
  ~HitFile() { unlink(path.c_str()); }

  void write() const {
    io::TableWriter writer(path);
    writer.write({{"layer", hits_.layer},
                  {"x", hits_.x},
                  {"y", hits_.y},
                  {"energy", hits_.energy},
                  {"detid", hits_.detid}});
    writer.commit();
  }
  void report(benchmark::State& state) const {
    state.SetBytesProcessed(state.iterations() *
                            static_cast<std::int64_t>(io::read_bytes(path, 1 << 30).size()));
    state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(hits_.x.size()));
  }

  const std::filesystem::path path;

 private:
  Hits hits_;
};

void read_table(benchmark::State& state, const char* ending) {
  const HitFile file(ending);
  Hits hits;
  while (state.KeepRunning()) {
    io::TableReader reader(file.path);
    reader.bind("layer", hits.layer);
    reader.bind("x", hits.x);
    reader.bind("y", hits.y);
    reader.bind("energy", hits.energy);
    reader.bind("detid", hits.detid);
    reader.read_all();
  }
  file.report(state);
}

void read_with_strtod(benchmark::State& state) {
  const HitFile file(".csv");
  while (state.KeepRunning()) {
    std::string text = io::read_bytes(file.path, 1 << 30);
    for (char* next = &text[text.find('\n')]; next[1] != '\0';)
      benchmark::DoNotOptimize(std::strtod(next + 1, &next));
  }
  file.report(state);
}

void write_table(benchmark::State& state, const char* ending) {
  const HitFile file(ending);
  while (state.KeepRunning()) file.write();
  file.report(state);
}

BENCHMARK(read_with_strtod);
BENCHMARK_CAPTURE(read_table, csv, ".csv");
BENCHMARK_CAPTURE(read_table, csv_gz, ".csv.gz");
BENCHMARK_CAPTURE(read_table, csv_zst, ".csv.zst");
BENCHMARK_CAPTURE(read_table, h5, ".h5");
BENCHMARK_CAPTURE(write_table, csv, ".csv");
BENCHMARK_CAPTURE(write_table, h5, ".h5");

}  // namespace

BENCHMARK_MAIN();

// Particle-flow clustering on each device, beside the plain serial version that the tests use as their
// oracle. That baseline is not CMSSW.
//
//     pflow_bench [--hits=FILE] [--device=NAME] [--threads=N] [--copies=N] [Google Benchmark's flags]

#include <ctime>
#include <map>
#include <random>

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include "../tests/pflow/plain_clustering.hpp"
#include "femto/core/text.hpp"
#include "femto/pflow/channel_names.hpp"
#include "femto/pflow/clusterer.hpp"
#include "femto/pflow/simulation.hpp"

namespace {

using namespace femto;
using Events = std::vector<pflow::SimulatedHits>;

Events read_events(const std::string& file, const pflow::ChannelMap& map) {
  io::TableReader reader(file);
  const pflow::ChannelNames names(reader, map);
  std::vector<float> energy;
  reader.bind("energy", energy);
  Events events;
  while (reader.read_events() > 0) {
    pflow::SimulatedHits& hits = events.emplace_back(pflow::SimulatedHits{.energy = energy});
    for (std::size_t row = 0; row < energy.size(); ++row) hits.channel.push_back(names.channel(row));
  }
  if (events.empty()) throw InputError(file + " has no hits");
  return events;
}

Events simulate_events(double pileup) {
  const pflow::Simulator simulator({.pileup = pileup});
  Events events;
  while (events.size() < 10) events.push_back(simulator(events.size()));
  return events;
}

Events light_every_channel(const pflow::ChannelMap& map) {
  std::mt19937 random(1);
  pflow::SimulatedHits hits;
  for (std::uint32_t channel = 0; channel < map.size(); ++channel) {
    hits.channel.push_back(channel);
    hits.energy.push_back(std::uniform_real_distribution(1.0F, 10.0F)(random));
  }
  return {hits};
}

// One thread's work is timed by the processor's clock, which other programs disturb less.
template <class Work>
double seconds_for(bool is_one_thread, Work work) {
  const Stopwatch watch;
  const std::clock_t start = std::clock();
  work();
  return is_one_thread ? static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC : watch.seconds();
}

// The two take turns, so that both meet the same conditions. A GPU needs many copies of the events to fill
// it.
void compare(benchmark::State& state, const pflow::Clusterer& clusterer, const Events& events,
             std::size_t copies) {
  std::vector<pflow::Hits> batch(copies * events.size());
  for (std::size_t i = 0; i < batch.size(); ++i) batch[i] = events[i % events.size()].view();
  const bool is_one_thread = clusterer.device().info().is_cpu && clusterer.device().threads().size() == 1;
  clusterer(batch);
  double own = 0, baseline = 0;
  for ([[maybe_unused]] const auto turn : state) {
    baseline += seconds_for(true, [&] {
      for (const auto& hits : events)
        benchmark::DoNotOptimize(test::PlainClustering(clusterer.map(), hits.view()));
    });
    const double seconds =
        seconds_for(is_one_thread, [&] { clusterer(batch, pflow::Output::clusters_and_fractions); });
    own += seconds / static_cast<double>(copies);
    state.SetIterationTime(seconds / static_cast<double>(batch.size()));
  }
  state.counters["baseline_ms"] = 1e3 * baseline / static_cast<double>(state.iterations() * events.size());
  state.counters["ratio"] = baseline / own;
}

void run(std::map<std::string, std::string> flags) {
  const auto number = [&](const std::string& flag, std::int64_t otherwise) {
    const std::int64_t value = flags[flag].empty() ? otherwise : parse_integer(flags[flag]).value_or(0);
    if (value < 1 || value > 4096) throw InputError(flag + " must be between 1 and 4096");
    return static_cast<int>(value);
  };
  const pflow::ChannelMap map = pflow::hcal_channels();
  std::vector<std::pair<std::string, Events>> samples;
  if (flags["--hits"].empty()) {
    for (const int pileup : {0, 60, 140})
      samples.emplace_back(fmt::format("pileup_{}", pileup), simulate_events(pileup));
    samples.emplace_back("all_lit", light_every_channel(map));
  } else {
    samples.emplace_back("file", read_events(flags["--hits"], map));
  }
  std::vector<std::string> devices;
  for (const auto& device : compute::list_devices()) {
    if (device.usable) devices.push_back(device.name);
  }
  if (!flags["--device"].empty()) devices = {flags["--device"]};

  for (const std::string& name : devices) {
    const Device device(name, {.threads = number("--threads", 1)});
    const bool is_gpu = !device.info().is_cpu && !device.info().is_stand_in;
    const auto clusterer = std::make_shared<const pflow::Clusterer>(device, map);
    const int copies = number("--copies", is_gpu ? 100 : device.threads().size());
    for (const auto& sample : samples) {
      benchmark::RegisterBenchmark(
          fmt::format("{}/{}", sample.first, device.name()).c_str(),
          [=, &sample](benchmark::State& state) { compare(state, *clusterer, sample.second, copies); })
          ->UseManualTime()
          ->Iterations(sample.second.size() > 1 ? 10 : 2)
          ->Unit(benchmark::kMillisecond);
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  std::map<std::string, std::string> flags = {
      {"--hits", ""}, {"--device", ""}, {"--threads", ""}, {"--copies", ""}};
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    const std::size_t equals = word.find('=');
    const auto flag = flags.find(word.substr(0, equals));
    if (flag == flags.end() || (equals == std::string::npos && i + 1 == argc))
      throw InputError("expected --hits, --device, --threads or --copies with a value, not " + quote(word));
    flag->second = equals == std::string::npos ? argv[++i] : word.substr(equals + 1);
  }
  run(flags);
  benchmark::Shutdown();
} catch (const std::exception& error) {
  std::fprintf(stderr, "pflow_bench: %s\n", error.what());
  return 2;
}

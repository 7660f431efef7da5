// What the compute layer itself costs on each device: launches, transfers, scans and sorts.

#include <random>

#include <benchmark/benchmark.h>

#include "femto/compute/algorithms.hpp"
#include "femto/compute/device.hpp"

namespace {

using femto::compute::Queue;

constexpr std::size_t count = std::size_t{1} << 22;

std::vector<std::uint32_t> random_keys() {
  std::vector<std::uint32_t> keys(count);
  std::mt19937 random(1);
  for (std::uint32_t& key : keys) key = random();
  return keys;
}

void launch_and_wait(benchmark::State& state, Queue& queue) {
  for ([[maybe_unused]] auto round : state) {
    iota(queue, 1);
    queue.wait();
  }
}

void round_trip(benchmark::State& state, Queue& queue) {
  std::vector<std::uint32_t> keys = random_keys();
  for ([[maybe_unused]] auto round : state) queue.download(queue.upload(keys).view(), std::span(keys));
  state.SetBytesProcessed(state.iterations() * 2 * count * sizeof(keys[0]));
}

void scan(benchmark::State& state, Queue& queue) {
  const auto values = queue.upload(random_keys());
  for ([[maybe_unused]] auto round : state) {
    exclusive_scan(queue, values, values);
    queue.wait();
  }
  state.SetItemsProcessed(state.iterations() * count);
}

void sort(benchmark::State& state, Queue& queue) {
  const auto unsorted = queue.upload(random_keys());
  const auto keys = queue.allocate<std::uint32_t>(count);
  for ([[maybe_unused]] auto round : state) {
    queue.copy(unsorted, keys.view());
    sort_by_key(queue, keys.view(), iota(queue, count));
    queue.wait();
  }
  state.SetItemsProcessed(state.iterations() * count);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const auto& device : femto::compute::list_devices()) {
    if (!device.usable) continue;
    const auto add = [&](const std::string& name, void (*measure)(benchmark::State&, Queue&)) {
      const auto run = [device, measure](benchmark::State& state) {
        Queue queue = femto::Device(device.name).queue();
        measure(state, queue);
      };
      benchmark::RegisterBenchmark((name + "/" + device.name).c_str(), run)
          ->UseRealTime()
          ->MinWarmUpTime(0.05)
          ->MinTime(0.3);
    };
    add("launch_and_wait", launch_and_wait);
    add("round_trip", round_trip);
    add("scan", scan);
    add("sort", sort);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}

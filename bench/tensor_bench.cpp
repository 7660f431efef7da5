// Times small products on one thread, and prints one JSON object. bench/tensor.py makes the table.
//
//   tensor_bench DEVICE

#include <algorithm>
#include <ctime>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/timing.hpp"
#include "femto/tensor/batch.hpp"
#include "femto/tensor/blas.hpp"
#include "femto/tensor/plan.hpp"

namespace {

using namespace femto;
using namespace femto::tensor;

constexpr Type real = Type::float64;
using Contenders = std::map<std::string, std::function<void()>>;

struct Bench {
  Device device;
  Queue queue = device.queue();
  const Blas* blas = Blas::find(device.info(), "");
  std::vector<std::string> results;

  // Each one's best time, over rounds in which they take turns. One core is timed by its CPU time.
  void race(const Contenders& contenders, int rounds, int calls = 1) {
    const bool is_one_core = device.info().is_cpu;
    std::map<std::string, double> best;
    for (int round = 0; round < rounds; ++round) {
      for (const auto& [name, run] : contenders) {
        const Stopwatch watch;
        const std::clock_t start = std::clock();
        for (int call = 0; call < calls; ++call) run();
        queue.wait();
        const double seconds =
            is_one_core ? static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC : watch.seconds();
        best[name] = std::min(round == 0 ? seconds : best[name], seconds);
      }
    }
    for (const auto& [name, seconds] : best)
      results.push_back(fmt::format("\"{}\": {}", name, seconds / calls));
  }

  // Row-major C(m, n) = A(m, k) B(k, n).
  void gemm(int m, int n, int k, const void* a, const void* b, void* c) {
    blas->multiply(queue, {real, false, false, n, m, k, n, k, n}, {b, a, c, {1, 0}, {}, false});
  }
};

void million_products(Bench& bench, bool streamed) {
  std::uint64_t state = 1;
  const auto draw = [&] {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return static_cast<int>(2 + (state >> 33) % 15);
  };
  std::vector<MatrixProduct> products;
  Offsets end;
  for (int i = 0; i < 1'000'000; ++i) {
    const int m = draw(), n = draw(), k = draw();
    products.push_back(MatrixProduct::row_major(m, n, k, end.a, end.b, end.c));
    if (streamed) end = {end.a + m * k, end.b + k * n, end.c + m * n};
  }
  const Tensor a = Tensor::random(bench.queue, real, {end.a + 256}, 1),
               b = Tensor::random(bench.queue, real, {end.b + 256}, 2);
  const Tensor c(bench.queue, real, {end.c + 256});
  const std::string name = streamed ? "streamed" : "cached";
  const auto plan = [&] {
    return Batch(bench.device, bench.queue, real, products, {.checks_overlap = streamed});
  };
  Batch batch = plan();
  Contenders contenders{{"femto_" + name, [&] { batch.run(bench.queue, a.data(), b.data(), c.data()); }},
                        {"planning_" + name, plan}};
  if (bench.blas != nullptr) {
    contenders["gemm_" + name] = [&] {
      const auto at = [](const Tensor& tensor, std::int64_t i) {
        return static_cast<double*>(tensor.data()) + i;
      };
      for (const MatrixProduct& p : products) bench.gemm(p.m, p.n, p.k, at(a, p.a), at(b, p.b), at(c, p.c));
    };
  }
  bench.race(contenders, 4);
}

void tiny_calls(Bench& bench) {
  const Tensor a = Tensor::random(bench.queue, real, {4, 4}, 1), c(bench.queue, real, {4, 4});
  Plan plan(bench.device, "ik,kj->ij", real, {a.layout(), a.layout(), c.layout()});
  bench.race({{"call", [&] { plan.run(bench.queue, {a.data(), a.data()}, c.data()); }},
              {"reshape", [&] { plan.reshape({a.layout(), a.layout(), c.layout()}); }}},
             7, 20'000);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  Bench bench{Device(words.at(1), {.threads = 1})};
  tiny_calls(bench);
  million_products(bench, false);
  million_products(bench, true);
  fmt::print("{{{}}}\n", fmt::join(bench.results, ", "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "tensor_bench: %s\n", error.what());
  return 1;
}

// Times contractions beside their peers, and prints one JSON object. bench/tensor.py makes the tables.
//
//   tensor_bench DEVICE THREADS dense EXPRESSION "a=24 b=216 ..." [LIBTBLIS]
//   tensor_bench DEVICE THREADS small

#include <algorithm>
#include <ctime>
#include <map>

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/core/timing.hpp"
#include "femto/tensor/batch.hpp"
#include "femto/tensor/blas.hpp"
#include "femto/tensor/plan.hpp"
#include "femto/tensor/problem.hpp"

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
    const bool is_one_core = device.info().is_cpu && device.threads().size() == 1;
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

// As the C interface of TBLIS 1.3 has it.
struct TblisTensor {
  int type = 1, conjugated = 0;
  double factor[2];
  int factor_type = 1;
  void* data;
  unsigned rank;
  const std::int64_t *extents, *strides;
};

std::function<void()> tblis_call(const char* library, const Expression& expression,
                                 const std::vector<View>& views) {
  void* const loaded = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr) throw Error(dlerror());
  using Multiply =
      void(void*, void*, TblisTensor*, const char*, TblisTensor*, const char*, TblisTensor*, const char*);
  auto* const multiply = reinterpret_cast<Multiply*>(dlsym(loaded, "tblis_tensor_mult"));
  std::vector<std::string> labels;
  for (const Indices& indices : {expression.inputs[0], expression.inputs[1], expression.output}) {
    labels.emplace_back();
    for (const int index : indices) labels.back() += static_cast<char>('a' + index);
  }
  return [=] {
    std::vector<TblisTensor> t;
    t.reserve(views.size());
    for (const auto& [data, type, layout] : views) {
      t.push_back({.factor = {t.size() < 2 ? 1.0 : 0.0, 0},
                   .data = data,
                   .rank = static_cast<unsigned>(layout.rank()),
                   .extents = layout.extents.data(),
                   .strides = layout.strides.data()});
    }
    multiply(nullptr, nullptr, &t[0], labels[0].c_str(), &t[1], labels[1].c_str(), &t[2], labels[2].c_str());
  };
}

void dense(Bench& bench, const Expression& expression, std::string_view sizes, const char* tblis) {
  Extents extents(expression.index_names.size());
  for (const std::string_view word : split(sizes)) {
    const auto name = std::ranges::find(expression.index_names, word.substr(0, 1));
    extents.at(name - expression.index_names.begin()) = parse_integer(word.substr(2)).value();
  }
  const Tensor a = Tensor::random(bench.queue, real, select(extents, expression.inputs[0]), 1);
  const Tensor b = Tensor::random(bench.queue, real, select(extents, expression.inputs[1]), 2);
  const Tensor c(bench.queue, real, select(extents, expression.output));
  Plan plan(bench.device, expression, real, {a.layout(), b.layout(), c.layout()});
  Contenders contenders{{"femto", [&] { plan.run(bench.queue, {a.data(), b.data()}, c.data()); }}};

  const Problem problem =
      Problem::of(real, {expression.inputs[0], a.layout()}, Indexed{expression.inputs[1], b.layout()},
                  {expression.output, c.layout()});
  const int m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  if (bench.blas != nullptr && (bench.device.threads().size() == 1 || !bench.device.info().is_cpu)) {
    contenders["gemm"] = [&] { bench.gemm(m, n, k, a.data(), b.data(), c.data()); };
    contenders["gemm_turned"] = [&] { bench.gemm(n, m, k, b.data(), a.data(), c.data()); };
  }
  if (tblis != nullptr) {
    contenders["tblis"] = tblis_call(tblis, expression, {a, b, c});
    contenders["femto"]();
    const auto ours = c.download<double>(bench.queue);
    bench.queue.zero(c.bytes());
    contenders["tblis"]();
    if (!std::ranges::equal(ours, c.download<double>(bench.queue),
                            [](double x, double y) { return std::abs(x - y) < 1e-10; }))
      throw Error("femto and TBLIS disagree");
  }
  bench.results.push_back(fmt::format("\"flops\": {}", plan.flops()));
  bench.race(contenders, plan.flops() > 5e9 ? 3 : 5, static_cast<int>(1 + 2e8 / plan.flops()));
}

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
  Bench bench{Device(words.at(1), {.threads = std::stoi(words.at(2))})};
  if (words.at(3) == "dense") {
    dense(bench, words.at(4), words.at(5), argc > 6 ? argv[6] : nullptr);
  } else {
    tiny_calls(bench);
    million_products(bench, false);
    million_products(bench, true);
  }
  fmt::print("{{{}}}\n", fmt::join(bench.results, ", "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "tensor_bench: %s\n", error.what());
  return 1;
}

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include "tensor/cases.hpp"

namespace femto::tensor {
namespace {

using test::input_error;
using testing::HasSubstr;

class Contraction : public test::DeviceTest {
 protected:
  void check(const std::string& text, const Extents& extents, Type type, Scalar beta, bool is_dense = false) {
    const Case tried(chance, text, extents, type, chance.one_in(2) ? 1 : chance.value(type), beta, is_dense);
    for (const Algorithm algorithm : all_algorithms) {
      const Config config{.algorithm = algorithm, .buffer_bytes = chance.one_in(2) ? 8192U : 1U << 24};
      ASSERT_TRUE(tried.agrees(device, queue, config))
          << fmt::format("{} {} of {} by {}", text, extents, name_of(type), name_of(algorithm));
    }
  }
  void check_every_type(const std::string& text, const Extents& extents, bool is_dense = false) {
    for (const Type type : all_types)
      check(text, extents, type, chance.one_in(2) ? 0 : chance.value(type), is_dense);
  }

  void check_random(int count, double most_terms) {
    for (int round = 0; round < count && !HasFailure(); ++round) {
      const std::string text = random_expression();
      const Extents extents = random_extents(Expression(text), most_terms);
      const Type type = all_types.at(chance.between(0, 3));
      check(text, extents, type, chance.one_in(2) ? 0 : chance.value(type));
    }
  }

  Queue queue = device.queue();
  Chance chance{std::mt19937_64(9)};

 private:
  std::string random_expression() {
    std::vector<std::string> inputs(chance.one_in(3) ? chance.between(1, 4) : 2);
    std::string output;
    for (char index = 'a', end = static_cast<char>('a' + chance.between(0, 7)); index < end; ++index) {
      const int first = chance.between(0, static_cast<int>(inputs.size()) - 1);
      inputs[first] += index;
      const bool is_shared = chance.one_in(2);
      if (is_shared) inputs[(first + !chance.one_in(6)) % inputs.size()] += index;
      if (is_shared == chance.one_in(6)) output += index;
    }
    for (std::string& indices : inputs) std::ranges::shuffle(indices, chance.engine);
    std::ranges::shuffle(output, chance.engine);
    return fmt::format("{}->{}", fmt::join(inputs, ","), output);
  }

  Extents random_extents(const Expression& expression, double most_terms) {
    Extents extents(expression.index_names.size());
    for (std::int64_t& extent : extents)
      extent = chance.one_in(60) ? 0 : chance.one_in(3) ? 8 * chance.between(1, 4) : chance.between(1, 45);
    const auto size = [&](const Extents& some) {
      return std::accumulate(some.begin(), some.end(), 1.0,
                             [](double x, auto y) { return x * std::max(1.0, 1.0 * y); });
    };
    const auto is_large = [&](const Indices& indices) {
      return size(select(extents, indices)) > most_terms / 8;
    };
    while (size(extents) > most_terms || std::ranges::any_of(expression.inputs, is_large) ||
           is_large(expression.output)) {
      std::int64_t& extent = extents[chance.between(0, static_cast<int>(extents.size()) - 1)];
      extent = (extent + 1) / 2;
    }
    return extents;
  }
};

TEST_P(Contraction, RandomCasesMatchANaiveSum) { check_random(150, 4000); }
TEST_P(Contraction, SlowRandomCasesMatchANaiveSum) { check_random(2000, 12000); }

TEST_P(Contraction, SpecialShapes) {
  for (const char* text : {"i,j->ij", "bi,bi->b", "ij,ij->ji", "iijk,k->ij", "ii->", "ij,k->k", "ijk->kij",
                           ",->", ",ij->ji", "->"}) {
    const std::size_t count = Expression(text).index_names.size();
    for (const int extent : {1, 5}) check_every_type(text, Extents(count, extent));
  }
}

TEST_P(Contraction, AnEmptySumGivesBetaC) {
  for (const Scalar beta : {0, 1, -2}) check("ik,kj->ij", {5, 0, 9}, Type::float64, beta);
  check_every_type("ik,kl,lj->ij", {5, 0, 3, 9});
  check_every_type("ik,kj->ij", {0, 4, 9});
}

// Each way of packing, with edges, and with more than one block of rows, columns and sums.
TEST_P(Contraction, SlowProductsOfSeveralBlocks) {
  check_every_type("cdb,ad->abc", {16, 5, 37, 7}, true);
  check_every_type("cbd,adc->ab", {24, 11, 32, 13}, true);
  check_every_type("ik,jk->ij", {13, 331, 70}, true);
  check_every_type("ki,kj->ij", {3, 7, 4200}, true);
  check_every_type("ik,kj->ij", {4200, 3, 7}, true);
  check_every_type("uqtp,surt->pqrs", {7, 5, 9, 11, 6, 5});
  check_every_type("bik,bkj->bij", {3, 35, 33, 34});
}

// Each way of reading, with ragged edges, several tiles, and a second factor that moves or stays.
TEST_P(Contraction, ProductsThatReuseNothing) {
  check_every_type("ij->ji", {67, 131}, true);
  check_every_type("ijk->kji", {9, 3, 17}, true);
  check_every_type("ij,ji->ij", {19, 70}, true);
  check_every_type("ij,i->ji", {33, 18}, true);
  check_every_type("i,i->i", {4111}, true);
  check_every_type("i,ij->ij", {5, 29}, true);
  check_every_type("ij,j->i", {397, 83}, true);
  check_every_type("j,ji->i", {397, 83}, true);
  check_every_type("kij,kij->i", {3, 5, 37}, true);
  check_every_type("jik->k", {3, 5, 37}, true);
  check_every_type("ij,ij->i", {2053, 4}, true);
  check_every_type("ij,j->i", {11003, 3}, true);
  check_every_type("ijk->ji", {11, 9, 5}, true);
}

// The large factor along its sums and along its rows, in one block and in several, with the thin factor and
// the output either way round.
TEST_P(Contraction, ThinProducts) {
  const auto check_reals = [&](const char* text, const Extents& extents) {
    const bool adds = chance.one_in(2);
    check(text, extents, Type::float64, adds ? -2 : 0, true);
    check(text, extents, Type::float32, adds ? 0 : 3, true);
  };
  check_reals("ik,kj->ij", {701, 16, 3});
  check_reals("ik,kj->ij", {7, 811, 6});
  check_reals("ik,kj->ji", {35, 33, 29});
  check_reals("ik,jk->ij", {19, 790, 3});
  check_reals("ki,kj->ij", {70, 131, 5});
  check_reals("ki,jk->ji", {17, 75, 27});
  check_reals("ki,jk->ij", {301, 13, 9});
  check_reals("ik,k->i", {901, 37});
  check_reals("k,ik->i", {264, 131});
  check_reals("ki,k->i", {2801, 12});
  check_reals("jk,ki->ji", {11, 53, 59});
  check_reals("bik,bkj->bij", {2, 131, 37, 7});
}

TEST_P(Contraction, SlowThinProductsOfAnyLayout) {
  for (int round = 0; round < 80 && !HasFailure(); ++round) {
    const int thin = chance.between(2, round % 2 == 0 ? 12 : 80), other = chance.between(2, 90);
    const int longest = 1 + chance.between(33'000, 100'000) / (thin * other);
    check("ik,kj->ij", chance.one_in(2) ? Extents{longest, other, thin} : Extents{thin, longest, other},
          chance.one_in(2) ? Type::float64 : Type::float32, chance.between(0, 2));
  }
}

// With ragged tiles and vectors, several blocks of each index, and further batch and free indices.
TEST_P(Contraction, TheBatchIndexMayBeTheFastest) {
  check_every_type("ikb,kjb->ijb", {5, 3, 19, 7}, true);
  check_every_type("kib,jkb->jib", {38, 2, 9, 3}, true);
  check_every_type("ikb,kjb->ijb", {37, 2, 8, 38}, true);
  check_every_type("xilkb,kxjb->lxjib", {2, 3, 2, 2, 11, 3}, true);
  check_every_type("ikb,kjb->ijb", {2, 3, 1201, 2}, true);
}

TEST_P(Contraction, SlowLongSumsAreSplit) {
  check_every_type("ik,kj->ij", {2, 16411, 3});
  check_every_type("ik,ik->", {11, 6007});
}

TEST_P(Contraction, SlowOutputsBeyondTheCaches) {
  const Tensor a = Tensor::random(queue, Type::float64, {3, 70, 16}, 1),
               b = Tensor::random(queue, Type::float64, {3, 2900}, 2);
  const Tensor direct(queue, Type::float64, {70, 2900, 16}), plain(queue, Type::float64, {70, 2900, 16});
  contract(device, queue, "kac,kb->abc", {a, b}, direct);
  contract(device, queue, "kac,kb->abc", {a, b}, plain, 1, 0, {.algorithm = Algorithm::loops});
  EXPECT_TRUE(std::ranges::equal(direct.download<double>(queue), plain.download<double>(queue),
                                 [](double x, double y) { return std::abs(x - y) < 1e-15; }));
}

TEST_P(Contraction, BytesDependOnNeitherThreadsNorLabels) {
  const auto result = [&](int threads, const char* text, Algorithm algorithm) {
    const Device own(GetParam(), {.threads = threads});
    Queue work = own.queue();
    const Tensor a = Tensor::random(work, Type::float64, {61, 3, 120}, 1),
                 b = Tensor::random(work, Type::float64, {120, 53, 3}, 2);
    const Tensor c(work, Type::float64, {53, 61});
    contract(own, work, text, {a, b}, c, 0.3, 0, {.algorithm = algorithm});
    return c.download<double>(work);
  };
  for (const Algorithm algorithm : {Algorithm::direct, Algorithm::ttgt})
    EXPECT_EQ(result(1, "abc,cdb->da", algorithm), result(3, "c(A,z9)=x(z9,y,B)*x(B,A,y)", algorithm));
}

TEST_P(Contraction, BytesOfThinProductsDoNotDependOnTheThreads) {
  for (const char* text : {"ik,kj->ij", "ki,kj->ij"}) {
    const auto result = [&](int threads) {
      const Device own(GetParam(), {.threads = threads});
      Queue work = own.queue();
      const Tensor a = Tensor::random(work, Type::float64, {801, 801}, 1),
                   b = Tensor::random(work, Type::float64, {801, 2}, 2), c(work, Type::float64, {801, 2});
      contract(own, work, text, {a, b}, c, 0.3);
      return c.download<double>(work);
    };
    EXPECT_EQ(result(1), result(3));
  }
}

TEST_P(Contraction, APlanTakesNewExtentsAndReports) {
  const Tensor a(queue, std::vector<double>{1, 2, 3, 4, 5, 6}, {6}),
      c(queue, std::vector<double>{1, 1, 1, 1}, {4});
  const auto layouts = [](std::int64_t k) {
    return std::vector{Layout::row_major({2, k}), Layout::row_major({2, k}), Layout::row_major({2, 2})};
  };
  Plan plan(device, "c(i,j) += a(i,k) a(j,k)", Type::float64, layouts(1), {.timed = true});
  plan.run(queue, {a.data(), a.data()}, c.data());
  plan.reshape(layouts(3));
  EXPECT_THROW(plan.reshape({}), InputError);
  const std::size_t uploaded = queue.traffic().bytes_to_device;
  plan.run(queue, {a.data(), a.data()}, c.data());
  EXPECT_EQ(queue.traffic().bytes_to_device + queue.traffic().bytes_to_host, uploaded);
  EXPECT_EQ(c.download<double>(queue), (std::vector<double>{16, 35, 35, 82}));
  EXPECT_EQ(plan.report().flops, 8 + 24);
  EXPECT_EQ(plan.report().bytes, 8 * (8 + 16));
  EXPECT_GT(plan.report().gflops(), 0);
}

TEST_P(Contraction, OuterProductsWriteTheirOutputOnce) {
  const Tensor a = Tensor::random(queue, Type::float64, {4, 8, 8, 8}, 1),
               b = Tensor::random(queue, Type::float64, {8, 8, 4, 4}, 2);
  const Tensor c(queue, Type::float64, {8, 8, 8, 4, 4, 4});
  const std::size_t before = queue.traffic().launches;
  contract(device, queue, "kdab,dcij->abcijk", {a, b}, c);
  EXPECT_EQ(queue.traffic().launches - before, 1);
}

TEST_P(Contraction, TtgtSkipsNeedlessCopiesAndBoundsTheRest) {
  const Tensor a = Tensor::random(queue, Type::float64, {12, 12, 12, 12}, 1),
               c(queue, Type::float64, {12, 12, 12, 12});
  const auto launches = [&](const char* text, std::size_t buffer_bytes) {
    const std::size_t before = queue.traffic().launches;
    contract(device, queue, text, {a, a}, c, 1, 0,
             {.algorithm = Algorithm::ttgt, .buffer_bytes = buffer_bytes});
    return queue.traffic().launches - before;
  };
  const std::size_t product = launches("tupq,rstu->rspq", 1 << 20);  // none if BLAS does it
  EXPECT_LE(product, 1);
  EXPECT_EQ(launches("tpuq,rstu->rspq", 1 << 20), product + 1);
  EXPECT_GE(launches("tpuq,rstu->rspq", a.bytes().size() / 4), 4 * (product + 1));
}

TEST_P(Contraction, RefusesOverlapButNotInterleaving) {
  const Tensor whole(queue, std::vector<double>{1, 2, 0, 0, 3, 4, 0, 0}, {2, 4});
  const auto half = [&](int column) {
    return View::of(static_cast<double*>(whole.data()) + column, {{2, 2}, {4, 1}});
  };
  EXPECT_THAT(input_error([&] { contract(device, queue, "ij->ji", {half(0)}, half(1)); }),
              HasSubstr("overlaps input 1"));
  EXPECT_THAT(input_error([&] {
                contract(device, queue, "ij->ji", {half(0)}, {half(2).data, Type::float64, {{2, 2}, {1, 1}}});
              }),
              HasSubstr("overlaps itself"));
  contract(device, queue, "ij->ji", {half(0)}, half(2));
  EXPECT_EQ(whole.download<double>(queue), (std::vector<double>{1, 2, 1, 3, 3, 4, 2, 4}));
}

TEST_P(Contraction, SizesPastMemoryThrow) {
  EXPECT_THROW(Tensor(queue, Type::float64, {1 << 20, 1 << 20}), OutOfMemory);
  EXPECT_THROW(Tensor(queue, Type::float64, {1LL << 40, 1LL << 40}), OutOfMemory);
  EXPECT_THROW(Tensor(queue, Type::float64, {-1}), InputError);
}

// Only the pages that the strides touch are ever given memory.
TEST_P(Contraction, OffsetsPastTwoToThe31) {
  if (!device.info().is_cpu) GTEST_SKIP() << "needs the host's virtual memory";
  constexpr std::int64_t far = (std::int64_t{1} << 31) + 64, bytes = 3 * far * sizeof(float);
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) GTEST_SKIP() << "cannot reserve the addresses";
  auto* const a = static_cast<float*>(memory);
  for (int row = 0; row < 3; ++row) std::fill_n(a + row * far, 20, static_cast<float>(row + 1));
  for (const Algorithm algorithm : all_algorithms) {
    std::fill_n(a + 2 * far + 32, 3, 0);
    contract(device, queue, "ik,jk->ij", {View::of(a, {{3, 20}, {far, 1}}), View::of(a, {{3, 20}, {far, 1}})},
             View::of(a + 32, {{3, 3}, {far, 1}}), 1, 0, {.algorithm = algorithm});
    EXPECT_EQ(a[2 * far + 32 + 1], 20 * 3 * 2);
  }
  munmap(memory, bytes);
}

TEST_P(Contraction, NothingPastAnArrayIsTouched) {
  if (!device.info().is_cpu) GTEST_SKIP() << "needs the host's virtual memory";
  constexpr std::size_t part = 1 << 16;
  auto* const memory =
      static_cast<char*>(mmap(nullptr, 4 * part, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const int i : {0, 2}) ASSERT_EQ(mprotect(memory + i * part, part, PROT_READ | PROT_WRITE), 0);
  for (const int n : {3, 7, 13, 37}) {
    double* const a = reinterpret_cast<double*>(memory + part) - n * n;
    double* const c = reinterpret_cast<double*>(memory + 3 * part) - n * n;
    const Layout square = Layout::row_major({n, n});
    std::fill_n(a, n * n, 1);
    std::fill_n(c, n * n, 1);
    for (const char* text : {"ik,kj->ij", "ki,jk->ij"})
      contract(device, queue, text, {View::of(a, square), View::of(a, square)}, View::of(c, square), 1, 1);
    EXPECT_EQ(std::count(c, c + n * n, 2 * n + 1), n * n);
  }
  const Layout members = Layout::row_major({5, 5, 11});
  double* const a = reinterpret_cast<double*>(memory + part) - members.size();
  double* const c = reinterpret_cast<double*>(memory + 3 * part) - members.size();
  std::fill_n(c, members.size(), 1);
  contract(device, queue, "ikb,kjb->ijb", {View::of(a, members), View::of(a, members)}, View::of(c, members),
           1, 1);
  EXPECT_EQ(std::count(c, c + members.size(), 6), members.size());
  munmap(memory, 4 * part);
}

FEMTO_ON_EVERY_DEVICE(Contraction);

TEST(TensorPlan, CountsPastTwoToThe31) {
  const Layout square = Layout::row_major({100'000, 100'000});
  for (const Algorithm algorithm : all_algorithms)
    EXPECT_EQ(
        Plan(Device("cpu"), "ik,kj->ij", Type::float32, {square, square, square}, {.algorithm = algorithm})
            .flops(),
        2e15);
}

TEST(TensorPlan, ChoosesTheCheapestOrder) {
  // The matrix chain of Cormen, Leiserson, Rivest and Stein needs 15,125 multiplications.
  const Extents sides = {30, 35, 15, 5, 10, 20, 25};
  std::vector<Layout> layouts(6);
  for (int i = 0; i < 6; ++i) layouts[i] = Layout::row_major({sides[i], sides[i + 1]});
  layouts.push_back(Layout::row_major({30, 25}));
  EXPECT_EQ(Plan(Device("cpu"), "ab,bc,cd,de,ef,fg->ag", Type::float64, layouts).flops(), 2 * 15125);

  std::string chain = "a";
  for (char index = 'a'; index < 'u'; ++index)
    chain += fmt::format(",{}{}", index, static_cast<char>(index + 1));
  layouts.assign(22, Layout::row_major({10, 10}));
  layouts.front() = layouts.back() = Layout::row_major({10});
  EXPECT_EQ(Plan(Device("cpu"), chain, Type::float64, layouts).flops(), 20 * 200);
}

TEST(TensorExpression, ErrorsPointAtTheCharacter) {
  for (const auto& [text, place] : std::vector<std::pair<std::string, int>>{{"ik,k$->ij", 5},
                                                                            {"ik,kj->iz", 9},
                                                                            {"ik,kj->ii", 9},
                                                                            {"ik,kj-ij", 6},
                                                                            {"c(i,j)=a(i,k*b(k,j)", 13},
                                                                            {"c(i)=a(i)+b(i)", 10},
                                                                            {"c(i)=", 6},
                                                                            {"c(i,)=a(i)", 5},
                                                                            {"i......", 5}}) {
    const std::string message = input_error([&text = text] { static_cast<void>(Expression(text)); });
    EXPECT_THAT(message, HasSubstr(fmt::format("character {} ", place)));
    EXPECT_TRUE(message.ends_with(fmt::format("\n  {:>{}}", '^', place))) << message;
  }
}

TEST(TensorExpression, MismatchesNameTheIndex) {
  const std::vector layouts = {Layout::row_major({2, 3}), Layout::row_major({4, 5})};
  EXPECT_THAT(input_error([&] { Expression("c(i,j)=a(i,mu)*b(mu,j)").output_extents(layouts); }),
              HasSubstr("index 'mu' has extent 3 in input 1, but 4 in input 2"));
  EXPECT_THAT(input_error([&] { Expression("i,jk").output_extents(layouts); }),
              HasSubstr("input 1 has rank 2"));
}

TEST(TensorOverlap, MatchesListsOfOffsets) {
  Chance chance{std::mt19937_64(3)};
  const auto offsets = [](const Layout& layout, std::int64_t start) {
    std::set<std::int64_t> all;
    for_positions(layout.extents, [&](const Extents& at) {
      all.insert(std::inner_product(at.begin(), at.end(), layout.strides.begin(), start));
    });
    return all;
  };
  for (int round = 0; round < 2000; ++round) {
    std::array<Layout, 2> layouts;
    for (Layout& layout : layouts) {
      for (int axis = chance.between(0, 3); axis > 0; --axis) {
        layout.extents.push_back(chance.between(1, 3));
        layout.strides.push_back(chance.between(-9, 9));
      }
    }
    const int distance = chance.between(-9, 9);
    const auto first = offsets(layouts[0], 0), second = offsets(layouts[1], distance);
    ASSERT_EQ(overlap(layouts[0], layouts[1], distance),
              std::ranges::find_first_of(first, second) != first.end());
    ASSERT_EQ(overlaps_itself(layouts[0]), std::ssize(first) < layouts[0].size());
  }
}

}  // namespace
}  // namespace femto::tensor

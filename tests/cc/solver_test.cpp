#include <cmath>
#include <thread>

#include "cc/models.hpp"
#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

using testing::HasSubstr;

// Among all states of two particles.
std::vector<double> pair_matrix(const Hamiltonian& op) {
  std::vector<std::array<int, 2>> pairs;
  for (int q = 0; q < std::ssize(op.basis.states); ++q) {
    for (int p = 0; p < q; ++p) pairs.push_back({p, q});
  }
  std::vector<double> matrix;
  for (const auto& [p, q] : pairs) {
    for (const auto& [r, s] : pairs) {
      matrix.push_back(op.two_body(p, q, r, s) + (q == s) * op.one_body(p, r) + (p == r) * op.one_body(q, s) -
                       (q == r) * op.one_body(p, s) - (p == s) * op.one_body(q, r) +
                       (p == r && q == s) * op.constant);
    }
  }
  return matrix;
}

class CoupledCluster : public test::DeviceTest {
 protected:
  Solver ccsd{device}, with_triples{device, {.triples = true}};
};

TEST_P(CoupledCluster, IsExactForTwoParticles) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const int states = 4 + static_cast<int>(seed), pairs = states * (states - 1) / 2;
    const Hamiltonian hamiltonian = random_hamiltonian(states, 2, seed);
    const SymmetricEigen exact(pair_matrix(hamiltonian), pairs);
    EXPECT_NEAR(ccsd.solve(hamiltonian).e_total, exact.values[0], 1e-9) << seed;
  }
}

TEST_P(CoupledCluster, GivesTheExactExpectationValueForTwoParticles) {
  constexpr int pairs = 28;
  const Hamiltonian hamiltonian = random_hamiltonian(8, 2, 1);
  Hamiltonian observable = hamiltonian;
  observable.one_body = [&](int p, int q) { return hamiltonian.one_body(p, q) * (p + q - 5); };
  observable.two_body = [&](int p, int q, int r, int s) {
    return hamiltonian.two_body(p, q, r, s) * (p * q + r * s - 9);
  };
  const SymmetricEigen exact(pair_matrix(hamiltonian), pairs);
  const std::vector<double> matrix = pair_matrix(observable);
  double expected = 0;
  for (int i = 0; i < pairs * pairs; ++i)
    expected += exact.component(i / pairs, 0) * matrix[i] * exact.component(i % pairs, 0);
  const Result result = ccsd.solve(hamiltonian, observable);
  EXPECT_NEAR(result.observable_ref.value(), matrix[0], 1e-13);
  EXPECT_NEAR(result.observable_cc.value(), expected, 1e-5);
  EXPECT_GT(std::abs(expected - matrix[0]), 0.01);
  const Result loose = Solver(device, {.tolerance = 1e-4}).solve(hamiltonian, observable);
  EXPECT_NEAR(loose.observable_cc.value(), expected, 1e-5);
}

TEST_P(CoupledCluster, IsExactForOneParticleAndTrivialForNone) {
  const Hamiltonian one = random_hamiltonian(6, 1, 3);
  std::vector<double> matrix(36);
  for (int i = 0; i < 36; ++i) matrix[i] = one.one_body(i / 6, i % 6);
  const Result result = ccsd.solve(one);
  EXPECT_NEAR(result.e_total, one.constant + SymmetricEigen(matrix, 6).values[0], 1e-9);
  for (const int occupied : {0, 6}) {
    const Result trivial = with_triples.solve(random_hamiltonian(6, occupied, 3));
    EXPECT_EQ(trivial.e_total, trivial.e_ref);
    EXPECT_EQ(trivial.de_t, 0);
  }
}

TEST_P(CoupledCluster, QuantumNumbersChangeNothing) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    Hamiltonian hamiltonian = random_hamiltonian(10, 2 + static_cast<int>(seed), seed, true);
    const Result blocked = with_triples.solve(hamiltonian);
    hamiltonian.basis.states.assign(10, {});
    const Result dense = with_triples.solve(hamiltonian);
    EXPECT_LT(blocked.amplitudes, dense.amplitudes);
    EXPECT_NEAR(blocked.de_cc.value(), dense.de_cc.value(), 1e-10);
    EXPECT_NEAR(blocked.de_t.value(), dense.de_t.value(), 1e-10);
    EXPECT_EQ(blocked.de_t == 0, seed == 0);
  }
}

// Exchanging holes with particles negates f and keeps v. It pairs each term of the equations with another.
TEST_P(CoupledCluster, HolesAndParticlesCanTradePlaces) {
  for (const bool is_canonical : {false, true}) {
    const Hamiltonian given = random_hamiltonian(10, 4, 5, is_canonical);
    Hamiltonian turned{.basis = given.basis, .occupied = 6};
    std::ranges::reverse(turned.basis.states);
    turned.two_body = [&](int p, int q, int r, int s) { return given.two_body(9 - p, 9 - q, 9 - r, 9 - s); };
    turned.one_body = [&](int p, int q) {
      double element = -given.one_body(9 - p, 9 - q);
      for (int r = 0; r < 10; ++r) element -= turned.two_body(p, r, q, r);
      return element;
    };
    const Solver& solver = is_canonical ? with_triples : ccsd;
    const Result one = solver.solve(given), other = solver.solve(turned);
    EXPECT_NEAR(one.e_total - one.e_ref, other.e_total - other.e_ref, 1e-10);
  }
}

// Turns two holes into each other, and two particles. A deep level must not hide that.
TEST_P(CoupledCluster, MixingHolesOrParticlesChangesNothing) {
  Hamiltonian given = random_hamiltonian(9, 4, 5, true);
  given.basis.states.assign(9, {});
  given.one_body = [inner = given.one_body](int p, int q) { return inner(p, q) - (p + q == 0 ? 1e4 : 0); };
  using Terms = std::vector<std::pair<int, double>>;
  const auto parts = [](int p) -> Terms {
    if (p == 2 || p == 5) return {{p, 0.8}, {p + 1, 0.6}};
    if (p == 3 || p == 6) return {{p - 1, -0.6}, {p, 0.8}};
    return {{p, 1}};
  };
  const auto sum = [&](int p, const auto& term) {
    double total = 0;
    for (const auto& [state, weight] : parts(p)) total += weight * term(state);
    return total;
  };
  Hamiltonian mixed = given;
  mixed.one_body = [&](int p, int q) {
    return sum(p, [&](int a) { return sum(q, [&](int b) { return given.one_body(a, b); }); });
  };
  mixed.two_body = [&](int p, int q, int r, int s) {
    const auto ket = [&](int a, int b) {
      return sum(r, [&](int c) { return sum(s, [&](int d) { return given.two_body(a, b, c, d); }); });
    };
    return sum(p, [&](int a) { return sum(q, [&](int b) { return ket(a, b); }); });
  };
  const Result expected = with_triples.solve(given), found = with_triples.solve(mixed);
  EXPECT_NEAR(found.de_mbpt2.value(), expected.de_mbpt2.value(), 1e-10);
  EXPECT_NEAR(found.de_cc.value(), expected.de_cc.value(), 1e-10);
  EXPECT_NEAR(found.de_t.value(), expected.de_t.value(), 1e-10);
}

TEST_P(CoupledCluster, Mbpt2IsTheSecondOrderOfAnyReference) {
  constexpr double strength = 1e-3;
  const Hamiltonian random = random_hamiltonian(6, 2, 7);
  Hamiltonian weak = random;
  weak.constant = 0;
  weak.two_body = [&](int p, int q, int r, int s) { return strength * random.two_body(p, q, r, s); };
  weak.one_body = [&](int p, int q) { return random.one_body(p, q) * ((p < 2) == (q < 2) ? 1 : strength); };
  const Result result = Solver(device, {.method = Method::mbpt2}).solve(weak);
  const double correlation = SymmetricEigen(pair_matrix(weak), 15).values[0] - result.e_ref;
  EXPECT_NEAR(result.de_mbpt2.value() / correlation, 1, strength);
}

TEST_P(CoupledCluster, MatchesKnownPairingAndMatterEnergies) {
  EXPECT_NEAR(ccsd.solve(Pairing{4, 4, -1}).de_cc.value(), -0.218952227, 1e-8);
  EXPECT_NEAR(ccsd.solve(Pairing{12, 12, 0.4}).de_cc.value(), -0.209319626, 1e-8);
  const Result neutrons = with_triples.solve(Matter{.n2max = 3});
  EXPECT_NEAR(neutrons.e_ref + neutrons.de_cc.value(), 10.15507821, 1e-6);
  EXPECT_NEAR(neutrons.de_t.value(), -0.00103266, 1e-8);
  EXPECT_NEAR(ccsd.solve(Matter{Matter::Kind::symmetric, 28, 0.16, {}, 1}).e_total, -26.64431060, 1e-6);
}

TEST_P(CoupledCluster, MatchesKnownNucleiAndMolecules) {
  const auto folder = test::reference_file("cc");
  if (!folder) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  const Result oxygen =
      with_triples.solve(read_snt(*folder / "n3lo_srg1.8_hw20_emax2.snt"), {.z = 8, .n = 8, .radius = true});
  EXPECT_NEAR(oxygen.de_cc.value(), -9.207703, 1e-5);
  EXPECT_NEAR(oxygen.de_t.value(), -0.302758, 1e-5);
  EXPECT_NEAR(oxygen.rp_ccsd.value(), 2.08335, 1e-4);
  const Result water = with_triples.solve(read_fcidump(*folder / "h2o_sto3g.fcidump"));
  EXPECT_NEAR(water.de_cc.value(), -0.0494674958, 1e-8);
  EXPECT_NEAR(water.de_t.value(), -0.0000673377, 1e-8);
}

TEST_P(CoupledCluster, MadeElementsEqualStoredOnesByEveryAlgorithm) {
  Hamiltonian matter = hamiltonian_of(Matter{.particles = 38, .n2max = 4});
  const Hamiltonian tabulated = matter;
  matter.table.reset();
  const double stored = ccsd.solve(matter).de_cc.value();
  for (const char* name : {"auto", "direct", "loops"}) {
    const Solver solver(device, {.contractions = {tensor::parse_algorithm(name)}});
    EXPECT_NEAR(solver.solve(tabulated).de_cc.value(), stored, 1e-9) << name;
  }
}

TEST_P(CoupledCluster, PlainDampedAndExtrapolatedStepsAgree) {
  const Pairing model{4, 4, -1};
  const Result damped = Solver(device, {.diis = 0, .damping = 0.5}).solve(model);
  EXPECT_NEAR(damped.de_cc.value(), -0.218952227, 1e-8);
  const Result deep = Solver(device, {.tolerance = 1e-14, .diis = Config::max_diis}).solve(model);
  EXPECT_NEAR(deep.de_cc.value(), damped.de_cc.value(), 1e-8);
  EXPECT_LT(deep.history.size(), damped.history.size());
  EXPECT_THROW(Solver(device, {.max_iterations = 50, .diis = 0}).solve(model), NotConverged);
}

TEST_P(CoupledCluster, FindsTheGroundStateAcrossAnInvertedGapInAnyUnit) {
  for (const double g : {-2, -3, -10}) {
    const Hamiltonian model = hamiltonian_of(Pairing{4, 2, g});
    std::vector<double> of_pairs(16, -g / 2);
    for (int level = 0; level < 4; ++level) of_pairs[5 * level] += 2 * level;
    const double exact = SymmetricEigen(of_pairs, 4).values[0];
    std::vector<std::size_t> iterations;
    for (const double unit : {0x1p-20, 0x1p20}) {
      Hamiltonian scaled = model;
      scaled.one_body = [&](int p, int q) { return unit * model.one_body(p, q); };
      scaled.two_body = [&](int p, int q, int r, int s) { return unit * model.two_body(p, q, r, s); };
      const Result result = ccsd.solve(scaled);
      EXPECT_NEAR(result.e_total / unit, exact, 1e-7) << g;
      EXPECT_EQ(result.de_mbpt2.has_value(), g != -2);
      iterations.push_back(result.history.size());
    }
    EXPECT_EQ(iterations[0], iterations[1]);
  }
}

TEST_P(CoupledCluster, ALevelShiftChangesNoResult) {
  const Hamiltonian hamiltonian = random_hamiltonian(10, 4, 5, true);
  const Result plain = with_triples.solve(hamiltonian);
  const Result shifted = Solver(device, {.triples = true, .level_shift = 3}).solve(hamiltonian);
  EXPECT_NE(shifted.history[0].energy, plain.history[0].energy);
  EXPECT_EQ(shifted.de_mbpt2, plain.de_mbpt2);
  EXPECT_NEAR(shifted.de_cc.value(), plain.de_cc.value(), 1e-9);
  EXPECT_NEAR(shifted.de_t.value(), plain.de_t.value(), 1e-9);
  EXPECT_THROW(Solver(device, {.max_iterations = 3, .level_shift = 1e12}).solve(hamiltonian), NotConverged);
}

FEMTO_ON_EVERY_DEVICE(CoupledCluster);

TEST(Solver, SlowThreadsChangeNoBit) {
  const auto solve = [](int threads) {
    const Solver solver(Device("cpu", {.threads = threads}), {.triples = true});
    Hamiltonian dense = random_hamiltonian(26, 6, 1, true);
    dense.basis.states.assign(26, {});
    return std::array{solver.solve(dense).e_total, solver.solve(Matter{.particles = 38, .n2max = 6}).e_total};
  };
  EXPECT_EQ(solve(1), solve(3));
}

TEST(Solver, CallsAnUnsafeHamiltonianFromOneThread) {
  Hamiltonian watched = random_hamiltonian(12, 4, 2, true);
  watched.two_body = [inner = watched.two_body, caller = std::this_thread::get_id()](int p, int q, int r,
                                                                                     int s) {
    return std::this_thread::get_id() == caller ? inner(p, q, r, s) : std::nan("");
  };
  EXPECT_LT(Solver(Device("cpu", {.threads = 3}), {.triples = true}).solve(watched).de_cc.value(), 0);
}

TEST(Solver, CountsTheAmplitudes) {
  const Hamiltonian hamiltonian = random_hamiltonian(12, 5, 4);
  const auto& [at, moduli] = hamiltonian.basis;
  std::int64_t expected = 0;
  for (int i = 0; i < 5; ++i) {
    for (int a = 5; a < 12; ++a) {
      expected += at[i] == at[a];
      for (int j = 0; j < i; ++j) {
        for (int b = 5; b < a; ++b)
          expected +=
              tensor::add_charges(at[i], 1, at[j], moduli) == tensor::add_charges(at[a], 1, at[b], moduli);
      }
    }
  }
  EXPECT_EQ(Solver(Device("cpu")).solve(hamiltonian).amplitudes, expected);
}

TEST(Solver, NamesWhatIsWrongWithAHamiltonian) {
  const auto error = [](const std::function<void(Hamiltonian&)>& spoil) {
    Hamiltonian hamiltonian = hamiltonian_of(Matter{.n2max = 2});
    spoil(hamiltonian);
    return test::input_error([&] { Solver(Device("cpu"), {.triples = true}).solve(hamiltonian); });
  };
  EXPECT_THAT(error([](Hamiltonian& h) { h.occupied = 39; }), HasSubstr("39 of 38 states"));
  EXPECT_THAT(error([](Hamiltonian& h) { h.one_body = {}; }), HasSubstr("one-body"));
  EXPECT_THAT(error([](Hamiltonian& h) { h.constant = std::nan(""); }), HasSubstr("not finite"));
  EXPECT_THAT(error([](Hamiltonian& h) { h.table->values.resize(10); }), HasSubstr("outside its values"));
  EXPECT_THAT(error([](Hamiltonian& h) { h = random_hamiltonian(8, 3, 1); }), HasSubstr("not diagonal"));
  for (const Config& config : {Config{.method = Method::mbpt2}, Config{.level_shift = 0}}) {
    EXPECT_THAT(test::input_error([&] { Solver(Device("cpu"), config).solve(Pairing{4, 4, -2}); }),
                HasSubstr("denominator vanishes"));
  }
}

}  // namespace
}  // namespace femto::cc

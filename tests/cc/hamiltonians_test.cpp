#include <cmath>

#include <fmt/format.h>

#include "cc/models.hpp"
#include "femto/cc/hamiltonians/angular_momentum.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"
#include "femto/cc/hartree_fock/filling.hpp"
#include "femto/cc/hartree_fock/nuclear_reference.hpp"
#include "femto/cc/scan.hpp"
#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

TEST(ClebschGordan, HasTheUsualPhasesAndIsOrthonormal) {
  EXPECT_NEAR(clebsch_gordan(1, 1, 1, -1, 0), std::sqrt(0.5), 1e-15);
  EXPECT_NEAR(clebsch_gordan(1, -1, 1, 1, 0), -std::sqrt(0.5), 1e-15);
  EXPECT_NEAR(clebsch_gordan(3, 1, 1, 1, 2), -0.5, 1e-15);
  for (const auto& [j1, j2, m] : {std::array{3, 5, 2}, {41, 39, 0}}) {
    for (int one = 2; one <= j1 + j2; one += 2) {
      for (int other = 2; other <= one; other += 2) {
        double sum = 0;
        for (int m1 = std::max(-j1, m - j2); m1 <= std::min(j1, m + j2); m1 += 2)
          sum += clebsch_gordan(j1, m1, j2, m - m1, one) * clebsch_gordan(j1, m1, j2, m - m1, other);
        EXPECT_NEAR(sum, one == other, 1e-13);
      }
    }
  }
}

TEST(Recoupling, IsTheOverlapOfTwoOrdersOfCoupling) {
  for (const auto& [a, b, c, total] : {std::array{1, 3, 5, 3}, {2, 7, 4, 5}, {29, 27, 31, 25}}) {
    for (int x = std::abs(a - b); x <= a + b; x += 2 + 8 * (a / 20)) {
      for (int y = std::abs(a - c); y <= a + c; y += 2 + 8 * (a / 20)) {
        double sum = 0;
        for (int ma = -a; ma <= a; ma += 2) {
          for (int mb = -b; mb <= b; mb += 2) {
            const int mc = total - ma - mb;
            if (std::abs(mc) > c || std::abs(ma + mb) > x || std::abs(ma + mc) > y) continue;
            sum += clebsch_gordan(a, ma, b, mb, x) * clebsch_gordan(x, ma + mb, c, mc, total) *
                   clebsch_gordan(a, ma, c, mc, y) * clebsch_gordan(y, ma + mc, b, mb, total);
          }
        }
        EXPECT_NEAR(recoupling(a, b, c, x, y, total), sum, 1e-13);
      }
    }
  }
}

// The counts of real files.
TEST(FileLimits, GiveTheCountOfNumbersAndBack) {
  using Row = std::tuple<ForceLayout, FileLimits, std::uint64_t>;
  for (const auto& [layout, limits, count] : {Row{ForceLayout::me2j, {2, 4, 0}, 904},
                                              {ForceLayout::me2j, {14, 28, 0}, 168066656},
                                              {ForceLayout::me3j, {1, 2, 2}, 385},
                                              {ForceLayout::me3j, {2, 4, 6}, 46365},
                                              {ForceLayout::me3j, {4, 8, 4}, 24890},
                                              {ForceLayout::no2b, {4, 8, 4}, 8130},
                                              {ForceLayout::no2b, {14, 28, 16}, 258231375},
                                              {ForceLayout::no2b, {16, 32, 28}, 47027440170}}) {
    EXPECT_EQ(count_numbers(layout, limits), count);
    if (count > 1000000) continue;
    EXPECT_THAT(limits_for_count(layout, count), testing::ElementsAre(limits));
    EXPECT_THAT(limits_for_count(layout, count - 1), testing::IsEmpty());
  }
}

TEST(ForceName, SaysTheLayoutLimitsAndOscillator) {
  using Row = std::tuple<const char*, ForceLayout, NumberEncoding, double, FileLimits>;
  for (const auto& [file, layout, encoding, hw, limits] :
       {Row{"hw8/TwBME-HO_NN-only_N3LO_EM500_srg1.8_hw12.5_emax14_e2max28.me2j.gz",
            ForceLayout::me2j,
            NumberEncoding::text,
            12.5,
            {14, 28, 0}},
        {"chi2b_srg0625_eMax12_EMax16_hwHO020.me2j.bin",
         ForceLayout::me2j,
         NumberEncoding::float32,
         20,
         {12, 16, 0}},
        {"ThBME_srg2.0_ramp40-5-36_c1_-0.81_LNL2_650_500_IS_hw20from30_ms6_12_12.me3j.gz",
         ForceLayout::me3j,
         NumberEncoding::text,
         20,
         {6, 12, 12}},
        {"NO2B_half_ThBME_EM1.8_2.0_3NFJmax15_IS_hw16_ms16_32_28.stream.bin",
         ForceLayout::no2b,
         NumberEncoding::float16,
         16,
         {16, 32, 28}},
        {"NO2B_ThBME_IS_hw16_ms14_28_16.me3j.gz",
         ForceLayout::no2b,
         NumberEncoding::text,
         16,
         {14, 28, 16}}}) {
    const ForceName name(file);
    EXPECT_TRUE(name.layout == layout && name.encoding == encoding && name.hw == hw && name.limits == limits)
        << file;
  }
  EXPECT_FALSE(ForceName("no2b_16O_emax2.snt").layout);
  EXPECT_THROW(ForceName("Monopole_ThBME_hw16_ms4_8_4.stream.bin"), InputError);
  EXPECT_THROW(ForceName("GT_hw16_emax4_e2max8.op.me2j.gz"), InputError);
}

// Two nucleons have 3/2 + N quanta in their centre of mass, and a basis holds all states up to its emax.
TEST(Oscillator, HasWholeQuantaInTheCentreOfMass) {
  Interaction interaction{.elements = CoupledOperator(oscillator_pairs(3))};
  interaction.add_kinetic_energy(20);
  const CoupledOperator op = interaction.centre_of_mass(2);
  for (int channel = 0; channel < std::ssize(op.pairs->channels); ++channel) {
    std::vector<double> matrix;
    std::vector<std::array<int, 2>> kept;
    std::ranges::copy_if(op.pairs->channels[channel].pairs, std::back_inserter(kept), [&](const auto& pair) {
      return op.orbits()[pair[0]].quanta() + op.orbits()[pair[1]].quanta() <= 3;
    });
    for (const auto& [a, b] : kept) {
      for (const auto& [c, d] : kept)
        matrix.push_back(op.v(a, b, c, d, op.pairs->channels[channel].total_j) +
                         (a == c && b == d ? op.h(a, a) + op.h(b, b) : 0));
    }
    if (kept.empty()) continue;
    for (const double energy : SymmetricEigen(matrix, static_cast<int>(kept.size())).values)
      EXPECT_NEAR(std::remainder(energy - 1.5, 1), 0, 1e-12);
  }
}

constexpr std::string_view p_shell = "1 2 2 2\n1 0 1 3 -1\n2 0 1 3 1\n3 0 1 1 1\n1 0\n1 1 2.5\n";

Interaction snt(const std::string& text) { return parse_snt({"a.snt", text}); }
Interaction with_elements(const std::string& lines) { return snt(std::string(p_shell) + lines); }

std::vector<double> listed_elements(const std::string& lines) {
  const CoupledOperator force = with_elements(lines).elements;
  std::vector<double> all;
  for (int channel = 0; channel < std::ssize(force.pairs->channels); ++channel) {
    const auto size = static_cast<int>(force.pairs->channels[channel].pairs.size());
    for (int i = 0; i < size * size; ++i) all.push_back(force.two_body(channel, i / size, i % size));
  }
  return all;
}

TEST(SntFile, TakesAnElementInAnyOfItsOrders) {
  // With J = 2, turning the pair (1 2) keeps the sign, and turning (1 3) changes it.
  const auto expected = listed_elements("1 0\n1 2 1 3 2 0.7");
  EXPECT_EQ(std::ranges::count(expected, 0.7), 2);
  for (const char* line :
       {"2 1 1 3 2 0.7", "1 2 3 1 2 -0.7", "2 1 3 1 2 -.7", "1 3 1 2 2 7D-1", "3 1 2 1 2 -0.7 9 ! x"})
    EXPECT_EQ(listed_elements(fmt::format("1 0\n# comment\n\n{}\n", line)), expected) << line;
  EXPECT_EQ(listed_elements("3 0\n1 2 1 3 2 0.7\n1 3 1 2 2 0.7\n2 2 2 2 1 0.0"), expected);
  EXPECT_NEAR(with_elements("1 1 18 -0.3\n1 2 1 3 2 0.7").hamiltonian(24).v(1, 0, 0, 2, 2),
              0.7 * std::pow(0.75, 0.3), 1e-15);
}

TEST(SntFile, NamesTheLineAndCause) {
  for (const auto& [lines, cause] :
       {std::pair("", "a.snt:6: the file is cut off"),
        {"2 0\n1 2 1 2 0 1\n", "cut off after 1 of its 2"},
        {"1 0\n1 2 1 2", "a.snt:8: the file is cut off"},
        {"1 10 20\n1 2 1 2 0 1 0\n", "both must have it"},
        {"1 0\n1 2 1 2 0 1\n1 2 1 2 1 1\n", "a.snt:9: there are more"},
        {"1 0\n1 2 1 4 0 1\n", "from 1 to 3"},
        {"1 0\n1 2 1 2 0 nan\n", "not a finite number"},
        {"1 0\n2 2 2 2 1 1\n", "no state with J = 1"},
        {"1 0\n1 1 2 2 0 1\n", "parity or the charge"},
        {"2 0\n1 1 1 1 0 1\n1 1 1 1 0 2\n", "another value"},
        {"1 2\n", "0, 1 or 10"},
        {"4 0\n1 2 1 2 0 1.25\n1 2 1 2 1 1.25\n1 2 1 2 2 1.25\n1 2 1 2 3 1.2", "last number"}}) {
    const std::string text = lines;
    EXPECT_THAT(test::input_error([&] { with_elements(text); }), testing::HasSubstr(cause));
  }
  EXPECT_THAT(
      test::input_error([] { snt("1 0 0 0\n1 0 0 1 -1\n1 10 20\n1 1 0.75\n1 10 20\n1 1 1 1 0 1\n"); }),
      testing::HasSubstr("expected 'a b c d J V P'"));
  EXPECT_THAT(test::input_error([] { snt("1 0 0 0\n1 0 1 5 -1\n"); }),
              testing::HasSubstr("a.snt:2: an orbit with l = 1"));
  EXPECT_THAT(test::input_error([] { snt("1 0 0 0\n1 0 1 3 1\n"); }),
              testing::HasSubstr("the first line says 1"));
}

TEST(Filling, ClosesTheUsualShellsAndNoOthers) {
  std::vector<Orbit> orbits;
  for (int quanta = 0; quanta <= 5; ++quanta) {
    for (int l = quanta % 2; l <= quanta; l += 2) {
      for (int j = std::abs(2 * l - 1); j <= 2 * l + 1; j += 2)
        orbits.push_back({(quanta - l) / 2, l, j, false});
    }
  }
  const Interaction empty{.elements = CoupledOperator(std::make_shared<CoupledPairs>(orbits))};
  const auto error = [&](int count, const char* named) {
    return test::input_error([&] { closed_fillings(empty, false, count, named); });
  };
  std::vector<int> closed;
  for (int count = 1; count <= 82; ++count) {
    if (error(count, "").find("open shell") == std::string::npos) closed.push_back(count);
  }
  EXPECT_THAT(closed, testing::ElementsAre(2, 6, 8, 14, 16, 20, 28, 32, 34, 38, 40, 50, 56, 64, 66, 70, 82));
  EXPECT_THAT(closed_fillings(empty, false, 4, "0S1/2, 0p1"), testing::ElementsAre(std::vector{0, 1}));
  EXPECT_THAT(error(4, "0s1"), testing::HasSubstr("hold 2 neutrons, not 4"));
  EXPECT_THAT(error(4, "0s1 0s1"), testing::HasSubstr("twice"));
  EXPECT_THAT(error(2, "1s1"), testing::HasSubstr("leave 0s1 empty"));
  EXPECT_THAT(error(2, "0x1"), testing::HasSubstr("no orbit '0x1'"));
}

TEST(Filling, TakesTheOrderWithTheLowerEnergy) {
  // One neutron prefers 1s1 to 0p1 and 0p3. Six in the p shell gain 5 V from their pairs with J = 2.
  const auto filled = [](double v, int neutrons) {
    const Interaction interaction = snt(fmt::format(
        "0 3 2 2\n1 0 1 1 1\n2 0 1 3 1\n3 1 0 1 1\n3 0\n1 1 5\n2 2 1\n3 3 2\n1 0\n1 2 1 2 2 {}\n", v));
    return NuclearReference(interaction, {.z = 2, .n = neutrons}).neutrons;
  };
  EXPECT_EQ(filled(-1.3, 8), "0p3 0p1");
  EXPECT_EQ(filled(-1.1, 8), "0p3 1s1");
  EXPECT_THAT(test::input_error([&] { filled(-1, 7); }), testing::HasSubstr("open shell in 0p1"));
}

TEST(Filling, TakesWhicheverOrderCloses) {
  const Interaction interaction = snt("0 2 8 8\n1 0 2 5 1\n2 1 0 1 1\n2 0\n1 1 2\n2 2 1\n0 0\n");
  EXPECT_EQ(NuclearReference(interaction, {.z = 8, .n = 14}).neutrons, "0d5");
  EXPECT_EQ(NuclearReference(interaction, {.z = 8, .n = 10}).neutrons, "1s1");
}

Hamiltonian fcidump(const std::string& text) { return parse_fcidump({"a.fcidump", text}); }

TEST(FcidumpFile, TakesEachWritersHeader) {
  for (const char* header :
       {"&FCI NORB=2,NELEC=2,MS2=0,\n ORBSYM=1,\n5,\n ISYM=1,\n&END", "&fci norb= 2 nelec= 2 /",
        "! made by hand\n &FCI\nNORB = 2,\nNELEC = 2,\nUHF=.FALSE.,\nORBSYM=2*1\n/",
        "$FCI NELEC=2,NORB=2 $END", "&FCI SYMLZ=0,0 NORB=2,NELEC=2,SYMLZ=2*0, /"}) {
    const Hamiltonian read =
        fcidump(fmt::format("{}\n-1.25D0 1 1 0 0\n-0.25 2 1 0 0\n0.25 1 2 1 1 # x\n0.25 1 1 2 1\n0.1-100 2 2 "
                            "2 2\n0.7 0 0 0 0\n-9 1 0 0 0\n",
                            header));
    EXPECT_EQ(read.occupied, 2);
    EXPECT_EQ(read.constant, 0.7);
    EXPECT_EQ(read.one_body(1, 1), -1.25);
    EXPECT_EQ(read.two_body(0, 1, 3, 0), -0.25);
    EXPECT_EQ(read.two_body(2, 3, 2, 3), 1e-101);
  }
}

TEST(FcidumpFile, NamesTheLineAndCause) {
  for (const auto& [lines, cause] :
       {std::pair("NORB=2,NELEC=2,\n", "no &END"),
        {"NELEC=2 /\n", "needs NORB"},
        {"NORB=2,NELEC=3 /\n", "open shell"},
        {"NORB=2,NELEC=2,MS2=2 /\n", "open shell"},
        {"NORB=3,NELEC=2,SYMLZ=0,0,-1 /\n", "SYMLZ"},
        {"SYMLZ=0,\n2*1,NORB=3,NELEC=2 /\n", "SYMLZ"},
        {"NORB=2,NELEC=2,IUHF=1 /\n", "unrestricted"},
        {"NORB=2,NELEC=2 /\n1 1 1 1 1\n", "a.fcidump:2: the file is cut off"},
        {"NORB=12,NELEC=2 /\n1 0 0 0 0\n1 12 12 12 1", "within its last index"},
        {"NORB=2,NELEC=2 /\n1 1 1 1 3\n", "from 0 to 2"},
        {"NORB=2,NELEC=2 /\n1 1 1 1 0\n", "none of"},
        {"NORB=2,NELEC=2 /\n1 1 2 0 0\n2 2 1 0 0\n", "a.fcidump:3: this integral"}}) {
    const std::string text = std::string("&FCI ") + lines;
    EXPECT_THAT(test::input_error([&] { fcidump(text); }), testing::HasSubstr(cause));
  }
}

TEST(Densities, AreANumberAListOrARange) {
  EXPECT_THAT(parse_scan("0.08, 0.1:0.3:0.1", "density"), testing::ElementsAre(0.08, 0.1, 0.2, 0.3));
  for (const char* text : {"", "x", "1:2", "1::2", "2:1:1", "1:1:0", "1:2:0", "0:1:1e-9"})
    EXPECT_THROW(parse_scan(text, "density"), InputError) << text;
}

}  // namespace
}  // namespace femto::cc

#include "femto/generate/pdf/pdf.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>

#include <fmt/format.h>

#include "femto/compute/table.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

using test::input_error;
using testing::HasSubstr;

class Pdfs : public test::DeviceTest {
 protected:
  void check(const PdfSet& set, const std::filesystem::path& values) {
    std::array<std::vector<double>, 5> columns;  // id, x, Q, x f, alpha_s
    for (io::TextFile text = io::TextFile::read(values); text.next();) {
      const auto words = split(strip_comment(text.line()));
      for (std::size_t i = 0; i < words.size(); ++i) columns.at(i).push_back(text.number(words[i]));
    }
    const std::size_t rows = columns[0].size();
    ASSERT_GT(rows, 50);
    const PdfGrid grid = set.read(0);
    const std::vector<int> ids(columns[0].begin(), columns[0].end());
    const auto q = queue.upload(columns[2]);
    const compute::Matrix<double> found(queue, rows, rows + 1);
    Pdf(queue, grid)(queue, ids, queue.upload(columns[1]), q, found.view().slice_columns(0, rows));
    StrongCoupling(queue, grid.alpha_s)(queue, q, found[rows]);
    const std::vector<double> alpha_s = queue.download(found[rows]);
    for (std::size_t row = 0; row < rows; ++row) {
      EXPECT_NEAR(queue.download(found[row])[row], columns[3][row], 1e-10 * std::abs(columns[3][row]) + 1e-14)
          << "row " << row;
      EXPECT_NEAR(alpha_s[row], columns[4][row], 1e-10 * columns[4][row]) << "row " << row;
    }
  }

  compute::Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(Pdfs);

TEST_P(Pdfs, TheBuiltInSetAgreesWithLhapdf) {
  check(PdfSet("247000"), test::data_file("generate/NNPDF23_lo_as_0130_qed.check.txt"));
}

TEST_P(Pdfs, ASetWithTwoSubgridsAgreesWithLhapdf) {
  const auto folder = test::reference_file("generate/pdf/NNPDF31_lo_as_0130");
  if (!folder) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  check(PdfSet(*folder), folder->string() + ".check.txt");
}

TEST_P(Pdfs, AFlavourForEachRowEqualsThatFlavoursColumn) {
  const std::vector<int> ids = {-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6, 21, 22, 11, 23, -11};
  constexpr std::size_t rows = 501, without_partons = 40;
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit;
  std::vector<double> pdg(rows), x(rows, std::nan("")), q(rows, -1);
  std::vector<std::size_t> column(rows);
  for (std::size_t row = without_partons; row < rows; ++row) {
    if (unit(random) < 0.2) continue;
    column[row] = random() % ids.size();
    pdg[row] = ids[column[row]];
    x[row] = std::pow(1e-10, unit(random));  // some beyond each edge of the grid
    q[row] = 0.5 * std::pow(1e5, unit(random));
  }
  const Pdf pdf(queue, PdfSet("247000").read(0));
  const auto fractions = queue.upload(x), scales = queue.upload(q), each = queue.allocate<double>(rows);
  const compute::Matrix<double> all(queue, rows, ids.size());
  pdf(queue, ids, fractions, scales, all);
  pdf.of_each(queue, queue.upload(pdg), fractions, scales, each);
  const std::vector<double> found = queue.download(each);
  for (std::size_t row = 0; row < rows; ++row)
    EXPECT_EQ(found[row], pdg[row] == 0 ? 1 : queue.download(all[column[row]])[row]) << "row " << row;
}

TEST_P(Pdfs, TwoLoopRunningHasMadGraphsValue) {
  const auto found = queue.allocate<double>(2);
  StrongCoupling(queue, CouplingTable::two_loop(0.130))(queue, queue.upload(std::vector{91.188, 200.0}),
                                                        found);
  EXPECT_THAT(queue.download(found),
              testing::ElementsAre(testing::DoubleNear(0.130, 1e-12), testing::DoubleNear(0.11497, 1e-5)));
}

// x f = g(x, Q) on the given knots, for a gluon.
template <class Function>
PdfGrid grid_of(std::vector<double> x, std::vector<double> q, Function function) {
  PdfGrid grid{.x = std::move(x), .q = std::move(q), .flavours = {21}, .floor = -HUGE_VAL};
  for (const double fraction : grid.x) {
    for (const double scale : grid.q) grid.values.push_back(function(fraction, scale));
  }
  return grid;
}

class PdfRules : public test::DeviceTest {
 protected:
  double at(const PdfGrid& grid, double x, double q) {
    const auto found = queue.allocate<double>(1);
    Pdf(queue, grid)
        .of_each(queue, queue.upload(std::vector{21.0}), queue.upload(std::vector{x}),
                 queue.upload(std::vector{q}), found);
    return queue.download(found)[0];
  }

  compute::Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(PdfRules);

// On even knots a cubic reproduces a parabola, and a line gives the mean of two knots halfway between them.
TEST_P(PdfRules, EachInterpolatorHasItsVariablesAndDegree) {
  using enum PdfInterpolator;
  PdfGrid plain = grid_of({0.1, 0.2, 0.3, 0.4}, {1, std::sqrt(2), std::sqrt(3), 2},
                          [](double x, double q) { return x * x * std::pow(q, 4); });
  plain.interpolator = cubic;
  EXPECT_NEAR(at(plain, 0.25, std::sqrt(2.5)), 0.0625 * 6.25, 1e-12);
  plain.interpolator = linear;
  EXPECT_NEAR(at(plain, 0.25, std::sqrt(2.5)), 0.065 * 6.5, 1e-12);

  const auto in_logs = [](double x, double q) { return std::pow(std::log2(x) * std::log2(q), 2); };
  PdfGrid logs = grid_of({0.125, 0.25, 0.5, 1}, {1, 2, 4, 8, 8, 16}, in_logs);
  EXPECT_NEAR(at(logs, std::exp2(-1.5), std::exp2(1.5)), 2.25 * 2.25, 1e-12);
  EXPECT_NEAR(at(logs, std::exp2(-1.5), std::exp2(3.5)), 2.5 * 12.5, 1e-12) << "a subgrid of two knots";
  logs.interpolator = log;
  EXPECT_NEAR(at(logs, std::exp2(-1.5), std::exp2(1.5)), 2.5 * 2.5, 1e-12);
}

TEST_P(PdfRules, EachExtrapolatorContinuesFreezesOrRefuses) {
  PdfGrid grid = grid_of({0.125, 0.25, 0.5, 1}, {1, 2, 4, 8}, [](double x, double q) { return q / x; });
  EXPECT_NEAR(at(grid, 0.01, 20), 2000, 1e-8);
  grid.extrapolator = PdfExtrapolator::nearest;
  EXPECT_NEAR(at(grid, 0.01, 20), 64, 1e-12);
  EXPECT_NEAR(at(grid, 0.5, 0.3), 2, 1e-12);
  grid.extrapolator = PdfExtrapolator::error;
  EXPECT_NEAR(at(grid, 0.125, 8), 64, 1e-12);
  EXPECT_THAT(input_error([&] { at(grid, 0.01, 2); }), HasSubstr("x = 0.01 and Q = 2 GeV"));
  EXPECT_THAT(input_error([&] { at(grid, 0.5, 20); }), HasSubstr("Q from 1 to 8 GeV"));
}

class PdfFiles : public testing::Test {
 protected:
  void SetUp() override {
    folder.write("Toy/Toy.info",
                 "SetIndex: 9100\nNumMembers: 2\nErrorType: replicas\nQMax: 100\n"
                 "AlphaS_Qs: [1, 100]\nAlphaS_Vals: [0.3, 0.1]\n");
    folder.write("Toy/Toy_0001.dat", grid);
    setenv("LHAPDF_DATA_PATH", fmt::format("/nowhere:{}", folder.path().string()).c_str(), 1);
  }
  void TearDown() override { unsetenv("LHAPDF_DATA_PATH"); }

  std::string error_for(const std::string& contents) {
    folder.write("Toy/Toy_0000.dat", contents);
    return input_error([] { PdfSet("Toy").read(0); });
  }

  void add_set(const std::string& name, const std::string& settings) {
    folder.write(fmt::format("{0}/{0}.info", name),
                 "AlphaS_Qs: [1, 100]\nAlphaS_Vals: [0.3, 0.1]\n" + settings);
    folder.write(fmt::format("{0}/{0}_0000.dat", name), grid);
  }

  test::TemporaryFolder folder;
  std::string grid =
      "Format: lhagrid1\n---\n0.1 1\n1 10\n21 1\n1 2\n3 4\n5 6\n7 8\n---\n0.1 1\n10 100\n21 1\n9 10\n11 "
      "12\n13 14\n15 16\n---\n";
};

TEST_F(PdfFiles, AreFoundByNameIdOrPath) {
  for (const std::string& wanted :
       {std::string("Toy/1"), std::string("9101"), (folder.path() / "Toy/1").string()}) {
    const PdfSet set(wanted);
    EXPECT_EQ(set.member_id(set.chosen_member()), 9101);
    EXPECT_EQ(set.first_id(), 9100);
    EXPECT_EQ(set.error_type(), "replicas");
    EXPECT_THAT(set.read(1).values,
                testing::ElementsAre(1, 3, 9, 11, 5, 7, 13, 15, 2, 4, 10, 12, 6, 8, 14, 16));
  }
  EXPECT_THAT(input_error([] { PdfSet("Tyo"); }), HasSubstr("did you mean 'Toy'"));
  EXPECT_THAT(input_error([] { PdfSet("9102"); }), HasSubstr("LHAPDF_DATA_PATH"));
  EXPECT_THAT(input_error([] { PdfSet("Toy/2"); }), HasSubstr("no member 2"));
  EXPECT_THAT(input_error([] { PdfSet("Toy").read(0); }), HasSubstr("Toy_0000.dat: No such file"));
}

TEST_F(PdfFiles, TheIndexDecidesWhichSetHasAnId) {
  for (const char* name : {"A", "Original", "Z"}) add_set(name, "SetIndex: 7000\nNumMembers: 3\n");
  EXPECT_THAT(input_error([] { PdfSet("7001"); }), HasSubstr("A and Original both claim the id 7001"));
  folder.write("pdfsets.index", "# id name version\n7000 Original 1\n7100 Absent 1\n7200 Z 1\n");
  EXPECT_EQ(PdfSet("7001").member_name(1), (folder.path() / "Original/1").string());
  EXPECT_EQ(PdfSet("7202").name(), "Z");
  EXPECT_EQ(PdfSet("A").first_id(), 0);
  EXPECT_THAT(input_error([] { PdfSet("7003"); }), HasSubstr("member 3 of the PDF set Original"));
  EXPECT_THAT(input_error([] { PdfSet("7102"); }), HasSubstr("`lhapdf install Absent`"));
  folder.write("pdfsets.index", "7000 Original 1\nAbsent\n");
  EXPECT_THAT(input_error([] { PdfSet("7000"); }), HasSubstr("pdfsets.index:2:"));
}

TEST_F(PdfFiles, AMissingSetIsNamedWithTheCommandThatInstallsIt) {
  add_set("Copy", "SetIndex: 262400\n");
  EXPECT_THAT(input_error([] { PdfSet("Absent/3"); }), HasSubstr("`lhapdf install Absent`"));
  for (const char* wanted : {"262400", "NNPDF30_lo_as_0118_nf_4"})
    EXPECT_THAT(input_error([&] { const PdfSet set(wanted); }),
                HasSubstr("`lhapdf install NNPDF30_lo_as_0118_nf_4`"));
}

TEST_F(PdfFiles, TheLastValueOfAKeyWinsAndABlankOneSaysNothing) {
  folder.write("lhapdf.conf", "Extrapolator: nearest\nInterpolator: linear\nAlphaS_Type: analytic\n");
  add_set("Odd", "SetIndex:\nInterpolator: cubic\nQMax: 1e5\nInterpolator: Log\nAlphaS_Vals: [0.4, 0.2]\n");
  const PdfGrid found = PdfSet("Odd").read(0);
  EXPECT_EQ(PdfSet("Odd").first_id(), 0);
  EXPECT_EQ(found.interpolator, PdfInterpolator::log);
  EXPECT_EQ(found.extrapolator, PdfExtrapolator::nearest);
  EXPECT_THAT(found.alpha_s.values, testing::ElementsAre(0.4, 0.2));
}

TEST_F(PdfFiles, BadSettingsAreNamedWithTheirLine) {
  for (const std::string setting :
       {"Interpolator: spline", "Extrapolator: none", "ForcePositive: 3", "AlphaS_Type: pole", "QMax: [1]",
        "AlphaS_Lambda5: -1", "NumFlavors: 9\nAlphaS_Type: ode", "AlphaS_MZ: 0\nAlphaS_Type: ode"}) {
    add_set("Bad", setting + "\n");
    EXPECT_THAT(input_error([] { PdfSet("Bad").read(0); }),
                HasSubstr("Bad.info:3: " + setting.substr(0, setting.find(':'))));
  }
}

// At one loop with five flavours, alpha_s = 1 / (b_0 ln(Q^2/Lambda^2)) solves the differential equation.
TEST_F(PdfFiles, ComputedCouplingsHaveTheOneLoopForm) {
  const auto exact = [](double q) { return 6 * std::numbers::pi / (23 * std::log(q / 0.2)); };
  const std::string common = "AlphaS_OrderQCD: 1\nFlavorScheme: fixed\nNumFlavors: 5\n";
  add_set("Analytic", common + "AlphaS_Type: analytic\nAlphaS_Lambda5: 0.2\n");
  add_set("Ode",
          common + fmt::format("AlphaS_Type: ode\nMZ: 90\nAlphaS_MZ: {}\nAlphaS_Qs: [0.1, 1, 7, 300]\n",
                               exact(90)));
  for (const char* name : {"Analytic", "Ode"}) {
    const CouplingTable table = PdfSet(name).read(0).alpha_s;
    EXPECT_TRUE(table.q.front() <= 1 && table.q.back() >= 300) << name;
    for (std::size_t i = 0; i < table.q.size(); ++i)
      EXPECT_NEAR(table.values[i], exact(table.q[i]), 1e-8) << name;
  }
}

TEST_F(PdfFiles, TheSolvedCouplingChangesItsFlavoursAtEachQuarkMass) {
  add_set("Ode",
          "AlphaS_Type: ode\nAlphaS_OrderQCD: 1\nMZ: 90\nAlphaS_MZ: 0.12\nMCharm: 1.5\nMBottom: 5\n"
          "AlphaS_Qs: [1, 3, 5, 5, 10, 1000]\n");
  const CouplingTable table = PdfSet("Ode").read(0).alpha_s;
  ASSERT_EQ(table.q.size(), 6);
  for (std::size_t i = 0; i < table.q.size(); ++i) {
    const double q = table.q[i];
    const double logs = 23 * std::log(std::max(q, 5.0) / 90) + 25 * std::log(std::clamp(q, 1.5, 5.0) / 5) +
                        27 * std::log(std::min(q, 1.5) / 1.5);
    EXPECT_NEAR(1 / table.values[i], 1 / 0.12 + logs / (6 * std::numbers::pi), 1e-8) << q;
  }
}

TEST_F(PdfFiles, ALoneMemberThatEndsAtAQuarkMassIsCutOff) {
  grid = "---\n0.1 1\n1 4.75\n21\n1\n2\n3\n4\n---\n";
  add_set("Lone", "QMax: 1e5\n");
  EXPECT_THAT(input_error([] { PdfSet("Lone").read(0); }), HasSubstr("cut off: its grid ends at Q = 4.75"));
  add_set("Lone", "QMax: 4.75\n");
  EXPECT_EQ(PdfSet("Lone").read(0).q.back(), 4.75);
}

TEST_F(PdfFiles, AreRefusedWhereverTheyAreCutOff) {
  for (std::size_t size = 0; size + 1 < grid.size(); ++size)
    EXPECT_THAT(error_for(grid.substr(0, size)), HasSubstr("Toy_0000.dat:")) << size;
  EXPECT_THAT(error_for(std::string(grid).replace(grid.find("5 6"), 1, "nan")),
              HasSubstr(":8: 'nan' is not a finite number"));
}

}  // namespace
}  // namespace femto::generate

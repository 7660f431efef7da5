#include "femto/generate/pdf/pdf.hpp"

#include <cmath>
#include <cstdlib>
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

TEST_F(PdfFiles, AreRefusedWhereverTheyAreCutOff) {
  for (std::size_t size = 0; size + 1 < grid.size(); ++size)
    EXPECT_THAT(error_for(grid.substr(0, size)), HasSubstr("Toy_0000.dat:")) << size;
  EXPECT_THAT(error_for(std::string(grid).replace(grid.find("5 6"), 1, "nan")),
              HasSubstr(":8: 'nan' is not a finite number"));
}

}  // namespace
}  // namespace femto::generate

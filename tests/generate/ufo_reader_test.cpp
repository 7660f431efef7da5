// Reading UFO folders: their syntax, their restrictions, and what is said of their mistakes.

#include <cmath>

#include "femto/generate/amplitude.hpp"
#include "femto/generate/model/ufo/numbers.hpp"
#include "femto/io/text_file.hpp"
#include "generate/runs.hpp"

namespace femto::generate {
namespace {

class UfoFolder : public testing::Test {
 protected:
  UfoFolder() { std::filesystem::copy(z_prime(), folder.path()); }

  void change(const std::string& file, const std::string& from, const std::string& to) {
    const io::TextFile whole = io::TextFile::read(folder.path() / file);
    std::string text = whole.text();
    ASSERT_NE(text.find(from), std::string::npos);
    folder.write(file, text.replace(text.find(from), from.size(), to));
  }

  Parameters parameters(const std::string& restriction = "") const {
    return configure_in(folder.path().string() + restriction, "").parameters;
  }

  double squared(const std::string& process) const {
    const Amplitude amplitude(device, {process, parameters()});
    compute::Queue queue = device.queue();
    const auto result = queue.allocate<double>(1);
    amplitude(queue, amplitude.random_points(queue, 1500, 3, 0, 1), result);
    return queue.download(result)[0];
  }

  void expect_error(const std::string& process, const std::string& place, const std::string& cause) const {
    EXPECT_THAT(test::input_error([&] { squared(process); }),
                testing::AllOf(testing::HasSubstr(place), testing::HasSubstr(cause)));
  }

  test::TemporaryFolder folder;
  Device device{"cpu"};
};

TEST(PythonNumbers, HaveItsPrecedence) {
  for (const auto& [text, value] : {std::pair{"-2**2", -4.0},
                                    {"2**3**2", 512},
                                    {"2**-1", 0.5},
                                    {"-2/3*3", -2},
                                    {"1 - 2 - 3", -4},
                                    {"1. if 2 > 3 or not 0 == 1 else .5e1", 1},
                                    {"(1j*complex(0, 2)).real", -2},
                                    {"cmath.sqrt(-4).imag", 2},
                                    {"max(1, abs(-3), 2)", 3},
                                    {"cmath.cos(cmath.pi/2)", 0}})
    EXPECT_DOUBLE_EQ(ufo::number_in(text), value) << text;
  EXPECT_THAT(ufo::numbers_in("[10**i for i in range(3)] + list(range(7, 0, -3))", 10),
              testing::ElementsAre(1, 10, 100, 7, 4, 1));
  EXPECT_THAT(test::input_error([] { ufo::numbers_in("range(1000000000)", 10); }),
              testing::HasSubstr("limit is 10"));
  EXPECT_THAT(test::input_error([] { ufo::number_in(std::string(200, '(') + "1" + std::string(200, ')')); }),
              testing::HasSubstr("limit is 100"));
}

TEST_F(UfoFolder, ReadsAlikeHoweverItIsWritten) {
  const double clean = squared("u u~ > mu+ mu-");
  change("couplings.py", "from object_library import Coupling",
         "\"\"\"Text\nover lines\"\"\"\ntry:\n   import cmath\nexcept ImportError:\n   a, b = 1, 2\n");
  change("couplings.py", "'complex(0,1)*gq'", "\"complex(0,1)\" \\\n  \"*twice(gq)/2\" # twice\n");
  folder.write("function_library.py",
               "def unused(x):\n    return x\n\ntwice = Function(name='twice', arguments=('z'), "
               "expression='z + z.real')");
  change("particles.py", "mass=Param.MZp", "mass='MZp', line='\\\\wavy'");
  change("particles.py", "xbar = x.anti()", "xbar = x.anti(); x.counterterm = {(1,0,0): CT.value}");
  std::string with_crlf = "\xEF\xBB\xBF";
  const io::TextFile vertices = io::TextFile::read(folder.path() / "vertices.py");
  for (const char c : vertices.text()) with_crlf += c == '\n' ? "\r\n" : std::string(1, c);
  folder.write("vertices.py", with_crlf);
  EXPECT_NEAR(squared("u u~ > mu+ mu-") / clean, 1, 1e-14);
}

TEST_F(UfoFolder, AnUnknownConstructStopsOnlyTheProcessesThatNeedIt) {
  change("lorentz.py", "ProjP(-1,1)", "ProjP(-1,1)*FFCT(P(-2,3))");
  expect_error("u u~ > mu+ mu-", "lorentz.py:10: ", "'FFCT'");
  change("couplings.py", "complex(0,1)*gx", "lambda: 1");
  expect_error("u u~ > x x~", "couplings.py:9: ", "unexpected");
  change("vertices.py", "color=['Identity(1,2)']", "color=['T(3,2,1)']");
  expect_error("d d~ > zp g", "vertices.py:20: ", "colour structure");
  EXPECT_GT(squared("u u~ > zp g"), 0);
}

TEST_F(UfoFolder, WhatCouldChangeAnyProcessIsRefusedAtOnce) {
  change("vertices.py", "V_2 =", "for v in all_vertices: v.couplings = {}\nV_2 =");
  expect_error("g g > g g", "vertices.py:8: ", "'for'");
  folder.write("vertices.py", "V_1 = Vertex(name='V_1',\n particles=[P.g, P.g");
  expect_error("g g > g g", "vertices.py:1: ", "cut off");
}

TEST_F(UfoFolder, OtherSpinsAndOtherRunningAreRefusedByName) {
  change("couplings.py", "complex(0,1)*gL", "complex(0,1)*cmath.log(aS)");
  expect_error("u u~ > mu+ mu-", "couplings.py:7: ", "alpha_s");
  change("particles.py", "antiname='x~', spin=2", "antiname='x~', spin=4");
  expect_error("u u~ > x x~", "x", "3/2");
}

TEST_F(UfoFolder, ARestrictionFreezesTiesAndRemoves) {
  folder.write(
      "restrict_left.dat",
      "BLOCK ZPRIME\n 1 0.3\n 2 -0.3\n 3 0\n 4 0.000001e-99\nBLOCK MASS\n 32 2000\n 52 0\nDECAY 32 Auto\n");
  Parameters left = parameters("-left");
  EXPECT_TRUE(left.is_massless(52));
  EXPECT_THAT(left.automatic_widths, testing::ElementsAre(32));
  left.set("GQ", "0.5");
  EXPECT_EQ(left.value(*left.entry_named("gL")), -0.5);
  EXPECT_THAT(test::input_error([&] { left.set("gR", "0.1"); }), testing::HasSubstr("fixed at 0"));
  EXPECT_THAT(test::input_error([&] { left.set("G", "1"); }), testing::HasSubstr("derived"));
  EXPECT_THAT(test::input_error([&] { Amplitude(device, {"u u~ > x x~", left}); }),
              testing::HasSubstr("are zero"));
  left.set("zprime 4", "2");
  EXPECT_EQ(Amplitude(device, {"u u~ > x x~", left}).diagram_count(), 1);
  EXPECT_THAT(test::input_error([&] { parameters("-right"); }), testing::HasSubstr("it has full, left"));
}

TEST_F(UfoFolder, ItsOwnCardReadsBackAndOneCutOffIsRefused) {
  Parameters changed = configure_in(menagerie(), "", "MN2=-99 y=0.123456789").parameters,
             read = configure_in(menagerie(), "").parameters;
  const std::string card = changed.card();
  read.read_card(folder.write("card.dat", card));
  EXPECT_EQ(read.card(), card);
  EXPECT_THAT(card,
              testing::HasSubstr("BLOCK QNUMBERS 9000006 # six six~\n    1 4\n    2 1\n    3 6\n    4 1\n"));
  EXPECT_THAT(
      test::input_error([&] { read.read_card(folder.write("cut.dat", card.substr(0, card.find("DECAY")))); }),
      testing::HasSubstr("cut off"));
}

TEST(UfoModels, SlowAllPublishedOnesLoadWithEveryVertex) {
  const auto models = test::reference_file("ufo/models");
  if (!models) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  for (const auto& entry : std::filesystem::directory_iterator(*models)) {
    const Model model = configure_in(entry.path(), "").parameters.model(OrderScope());
    const auto use_all = [&] {
      for (int vertex = 0; vertex < model.vertices().size(); ++vertex) {
        if (model.vertices()[vertex].particles.size() <= 5) model.terms(vertex);
      }
    };
    if (entry.path().filename() == "taudecay_UFO") {
      EXPECT_THAT(test::input_error(use_all), testing::HasSubstr("Fortran"));
    } else if (entry.path().filename() == "hgg_plugin") {  // a fragment, to be added to another model
      EXPECT_THAT(test::input_error(use_all), testing::HasSubstr("parameters.py:39: 'aEW'"));
    } else {
      EXPECT_NO_THROW(use_all()) << entry.path();
    }
  }
}

}  // namespace
}  // namespace femto::generate

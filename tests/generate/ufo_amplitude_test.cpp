// Amplitudes of UFO models, against MadGraph's, against formulas and against their own symmetries.

#include <cmath>
#include <map>
#include <numbers>

#include "femto/generate/amplitude.hpp"
#include "femto/generate/amplitude/device_program.hpp"
#include "femto/generate/widths.hpp"
#include "femto/io/text_file.hpp"
#include "generate/runs.hpp"

namespace femto::generate {
namespace {

class AnyModel : public test::DeviceTest {
 protected:
  // `models` holds the folders. The Standard Model is the built-in one if that lacks it.
  int compare_with_files(const std::filesystem::path& folder, const std::filesystem::path& models) {
    int files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (entry.path().extension() != ".txt") continue;
      SCOPED_TRACE(entry.path());
      io::TextFile text = io::TextFile::read(entry.path());
      std::map<std::string, std::string> header;
      std::vector<double> expected;
      while (text.next()) {
        const std::string line(text.line());
        line.starts_with('#')
            ? void(header[line.substr(2, line.find(':') - 2)] = line.substr(line.find(':') + 2))
            : expected.push_back(text.number(split(line).back()));
      }
      AmplitudeConfig config{header["process"]};
      const std::string& model = header["model"];
      config.parameters.use_model(ModelRequest(
          exists(models / model.substr(0, model.find('-'))) ? (models / model).string() : model));
      config.parameters.complex_mass_scheme = header["propagators"].starts_with("complex");
      config.parameters.read_card(folder / header["card"]);
      const Amplitude amplitude(device, config);
      const std::vector<double> found = amplitude(MomentaFile(entry.path(), amplitude.particles()).points);
      for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(found.at(i) / expected[i], 1, 1e-10);
      ++files;
    }
    return files;
  }

  double squared(const std::string& process, const std::string& settings = "", int ward_leg = -1,
                 DeviceProgram::Schedule schedule = DeviceProgram::Schedule::by_points) {
    const Parameters parameters = configure_in(menagerie(), "", settings).parameters;
    const Model model = parameters.model();
    const Diagrams diagrams(expand(parse_process(process, model), model).at(0), model);
    const DeviceProgram program(queue, compile(diagrams, model, {.ward_leg = ward_leg}), Precision::full,
                                schedule);
    const auto result = queue.allocate<double>(1);
    program.run(queue, Amplitude(device, {process, parameters}).random_points(queue, 2500, 5, 0, 1), {},
                result, 0.118);
    return queue.download(result)[0];
  }

  std::map<std::string, double> partial_widths(const std::string& particle,
                                               const std::string& settings = "") {
    Parameters parameters = configure_in(menagerie(), "", settings).parameters;
    const std::vector<ParticleWidth> found = find_widths(device, parameters, {particle});
    std::map<std::string, double> modes;
    for (const ParticleWidth::Mode& mode : found.at(0).modes)
      modes[mode.products[0] + " " + mode.products[1]] = mode.width;
    return modes;
  }

  compute::Queue queue = device.queue();
};
FEMTO_ON_EVERY_DEVICE(AnyModel);

TEST_P(AnyModel, AgreesWithMadGraph) {
  EXPECT_EQ(compare_with_files(test::data_file("generate/ufo_me"), test::data_file("generate/models")), 9);
}

TEST_P(AnyModel, SlowAgreesWithMadGraphInPublishedModels) {
  const auto folder = test::reference_file("ufo");
  if (!folder) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  EXPECT_GE(compare_with_files(*folder / "me", *folder / "models"), 34);
}

TEST_P(AnyModel, IsGaugeInvariantWithEveryKindOfColour) {
  for (const char* process :
       {"u u > six g g", "u d > trip~ g g", "g g > six six~ g", "g g > phi g g", "g u > trip~ d~ g",
        "u d > u d g NP=2", "u u > u u g NP=2 / y", "u u~ > e+ e- g NP=2 / y"}) {
    SCOPED_TRACE(process);
    const std::string settings = "WSix=0 WTrip=0 cc=1";
    const int gluon = process[0] == 'g' ? 0 : 4;
    EXPECT_LT(squared(process, settings, gluon), 1e-22 * squared(process, settings));
    EXPECT_NEAR(
        squared(process, settings, -1, DeviceProgram::Schedule::by_groups) / squared(process, settings), 1,
        1e-12);
  }
}

TEST_P(AnyModel, AContactTermIsTheLimitOfAHeavyExchange) {
  // The exchange of v gives -g^2/M^2 times the product of the two currents.
  const double heavy = squared("u u~ > e+ e- g NP=2 / y", "cc=0 MV=3e7"),
               contact = squared("u u~ > e+ e- g NP=2 / y v", "cc=0.25 Lam=3e7");
  EXPECT_NEAR(contact / heavy, 1, 1e-7);
  EXPECT_NEAR(squared("u u~ > e+ e- g NP=2 / y", "cc=0.25 Lam=3e7 MV=3e7") / heavy, 4, 1e-6);
}

TEST_P(AnyModel, WidthsAreThoseOfTheTextbooks) {
  using std::numbers::pi;
  // Identical quarks halve the sextet's, and the epsilon doubles the triplet's.
  EXPECT_NEAR(partial_widths("six")["u u"] / (0.09 * 700 / (32 * pi)), 1, 1e-12);
  EXPECT_NEAR(partial_widths("trip")["d~ u~"] / (0.09 * 600 / (8 * pi)), 1, 1e-12);
  // A graviton with the coupling -T/Lambda has M^3/(160 pi Lambda^2) into each massless fermion.
  EXPECT_NEAR(partial_widths("y")["e- e+"] / (std::pow(800, 3) / (160 * pi * 9e6)), 1, 1e-12);
  // For a scalar into two fermions, the masses enter with their signs.
  for (const double second : {120.0, -120.0}) {
    const double momentum = std::sqrt((400 * 400 - 170 * 170) * (400.0 * 400 - 70 * 70)) / 800;
    EXPECT_NEAR(partial_widths("phi", "MN2=" + std::to_string(second))["n1 n2"] /
                    (0.04 * 2 * (400 * 400 - std::pow(50 + second, 2)) * momentum / (8 * pi * 400 * 400)),
                1, 1e-12);
  }
}

TEST_P(AnyModel, PolarisationsAddUpToTheWhole) {
  for (const auto& [before, after, states] : {std::tuple{"u u~ > y", " g", "-2 - 0 + +2"},
                                              {"u u~ > e+ e- g", " NP=2", "L R"},
                                              {"g g > phi, phi > n1", " n2", "- +"},
                                              {"u", " u~ > y g", "L R"}}) {
    double sum = 0;
    for (const std::string_view state : split(states))
      sum += squared(before + ("{" + std::string(state) + "}") + after);
    EXPECT_NEAR(sum / squared(before + std::string(after)), 1, 1e-12) << before;
  }
  // A decaying particle's states interfere, so only all of them together are the whole.
  EXPECT_NEAR(squared("u u~ > y{-2,-,0,+,+2} g, y > e+ e-") / squared("u u~ > y g, y > e+ e-"), 1, 1e-10);
}

TEST_P(AnyModel, ACouplingRunsAsItsFormulaSaysWhateverItsOrder) {
  const Amplitude amplitude(device, {"g g > phi g", configure_in(menagerie(), "").parameters});
  const auto momenta = amplitude.random_points(queue, 900, 1, 0, 1);
  std::vector<double> point, values(2);
  for (int copy = 0; copy < 2; ++copy) {
    for (std::size_t column = 0; column < momenta.view().count(); ++column)
      point.push_back(queue.download(momenta[column])[0]);
  }
  amplitude.evaluate(point, std::array{0.1, 0.2}, values);
  EXPECT_NEAR(values[1] / values[0], 8, 1e-12);
}

TEST(UfoPrograms, OfTheStandardModelsFolderAreAsSmallAsTheBuiltInOnes) {
  const auto folder = test::reference_file("ufo/models/sm");
  if (!folder) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  for (const char* process : {"g g > t t~ g g", "u d~ > e+ ve g g", "e+ e- > w+ w- z h", "u u~ > b b~ h a"}) {
    const auto program_of = [&](const Parameters& parameters) {
      const Model model = model_for(parameters, std::array{std::string(process)});
      return compile(Diagrams(expand(parse_process(process, model), model)[0], model), model, {});
    };
    const Program own = program_of({}), read = program_of(configure_in(*folder, "").parameters);
    EXPECT_FALSE(read.layout.is_general) << process;
    EXPECT_EQ(read.instructions.size(), own.instructions.size()) << process;
    EXPECT_EQ(read.operations, own.operations) << process;
  }
}

}  // namespace
}  // namespace femto::generate

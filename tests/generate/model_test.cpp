// The restrictions of the Standard Model, its CKM matrix and its automatic widths.

#include <cmath>

#include "femto/generate/amplitude.hpp"
#include "generate/runs.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

class QuarkMixing : public test::DeviceTest {
 protected:
  double squared(const std::string& process, const std::array<double, 4>& wolfenstein) {
    Parameters parameters;
    parameters.set("mb", "0");
    for (int code = 1; const double value : wolfenstein) parameters.stated[{"wolfenstein", {code++}}] = value;
    const Amplitude amplitude(device, {process, parameters});
    compute::Queue queue = device.queue();
    const auto result = queue.allocate<double>(1);
    amplitude(queue, amplitude.random_points(queue, 900, 3, 0, 1), result);
    return queue.download(result)[0];
  }

  static constexpr double lambda = 0.2253, big_a = 0.808, rho = 0.132, eta = 0.341;
};
FEMTO_ON_EVERY_DEVICE(QuarkMixing);

TEST_P(QuarkMixing, EachWVertexHasItsElement) {
  const double diagonal = squared("u d~ > w+ g g", {}), cubed = big_a * std::pow(lambda, 3);
  for (const auto& [quarks, element] : {std::pair{"u d~", 1 - lambda * lambda / 2},
                                        {"u s~", lambda},
                                        {"c d~", lambda},
                                        {"c b~", big_a * lambda * lambda},
                                        {"u b~", cubed * std::hypot(rho, eta)}}) {
    EXPECT_NEAR(squared(quarks + std::string(" > w+ g g"), {lambda, big_a, rho, eta}) / diagonal,
                element * element, 1e-12)
        << quarks;
  }
}

// In d s~ > W+ W- the exchanges of u and c cancel, and that of the top goes as V_td = A lambda^3 (1 - rho - i
// eta).
TEST_P(QuarkMixing, AComplexElementEntersWithBothParts) {
  const auto value = [&](double along, double across) {
    return squared("d s~ > w+ w-", {0.5, 2, 1 - along, across});
  };
  EXPECT_NEAR(value(0, 0.5) / value(0.5, 0), 1, 1e-9);
  EXPECT_NEAR(value(0.3, -0.4) / value(0.5, 0), 1, 1e-9);
  EXPECT_NEAR(value(0.6, 0.8) / value(0.5, 0), 4, 1e-8);
}

TEST(Model, SubprocessesThatDifferByACkmFactorShareAnAmplitude) {
  const Device device("cpu");
  const auto with_model = [&](const std::string& model) {
    GeneratorConfig config = configure("p p > w+ j");
    config.use_model(model);
    return problem_of(config, device);
  };
  const Problem diagonal = with_model("sm-no_b_mass"), mixed = with_model("sm-ckm_no_b_mass");
  EXPECT_GT(mixed.subprocess_count, diagonal.subprocess_count);
  EXPECT_EQ(mixed.groups.size(), diagonal.groups.size());
}

TEST(Model, SharedAmplitudesKeepTheirCkmFactors) {
  const auto cross_section = [](const std::string& process, const std::string& model) {
    GeneratorConfig config = configure(process, "lpp=0 ebeam=100", 0.001);
    config.use_model(model);
    return Generator(Device("cpu"), config).info().cross_section.value;
  };
  // The quarks of a W's decay add up to the same, as the matrix is unitary to O(lambda^4).
  EXPECT_NEAR(
      cross_section("e+ e- > w+ w-, w+ > j j", "sm-ckm") / cross_section("e+ e- > w+ w-, w+ > j j", "sm"), 1,
      0.005);
  EXPECT_NEAR(
      cross_section("e+ e- > w+ w-, w+ > u s~", "sm-ckm") / cross_section("e+ e- > w+ w-, w+ > u d~", "sm"),
      0.2253 * 0.2253, 0.0003);
}

TEST(Model, AnAutomaticWidthHasThreeBodyDecays) {
  const auto width = [](const std::string& settings) {
    return Generator::dry_run(Device("cpu"), configure("e+ e- > z h, h > b b~", settings))
        .config.parameters.width(25);
  };
  EXPECT_NEAR(width("mh=160 wh=auto"), 0.0947, 0.001);  // MadGraph's, which is good to 1%
  EXPECT_EQ(width("mh=400"), width("mh=400 wh=auto"));
  EXPECT_EQ(width("mh=400 wh=0.5"), 0.5);
}

}  // namespace
}  // namespace femto::generate

#include <array>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "femto/femto.h"
#include "support/support.hpp"

namespace femto {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class CInterface : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { ASSERT_EQ(femto_device_open(GetParam().c_str(), 2, &device), FEMTO_OK); }
  void TearDown() override { femto_device_free(device); }

  femto_device* device = nullptr;
};
FEMTO_ON_EVERY_DEVICE(CInterface);

std::string refusal(femto_status status) {
  return status == FEMTO_BAD_INPUT ? femto_error_message() : "not refused";
}

TEST_P(CInterface, ContractsInEitherOrderAndWithStrides) {
  const double a[] = {1, 2, 3, 4, 5, 6};
  const std::int64_t wide[] = {2, 3}, square[] = {2, 2}, backwards[] = {-3, -1}, spaced[] = {4, 2};
  const femto_layout layouts[] = {
      {2, wide, nullptr, FEMTO_COLUMN_MAJOR}, {2, wide, backwards}, {2, square, spaced}};
  const void* const inputs[] = {a, a + 5};
  std::array<double, 8> c = {1, -1, 1, -1, 1, -1, 1, -1};
  const femto_scalar alpha{2, 0};
  ASSERT_EQ(femto_contract(device, "c(i,j) += a(i,k) b(j,k)", FEMTO_FLOAT64, 2, layouts, inputs, c.data(),
                           &alpha, nullptr),
            FEMTO_OK);
  EXPECT_THAT(c, ElementsAre(83, -1, 29, -1, 113, -1, 41, -1));
}

TEST_P(CInterface, RunsAPlanAfterItsDeviceIsFreed) {
  using Complex = std::complex<float>;
  const std::int64_t two[] = {2};
  const femto_layout layouts[] = {{1, two}, {1, two}, {0}};
  femto_plan* plan = nullptr;
  ASSERT_EQ(femto_plan_create(device, "i,i", FEMTO_COMPLEX64, 2, layouts, &plan), FEMTO_OK);
  femto_device_free(std::exchange(device, nullptr));
  const Complex a[] = {{1, 2}, {3, 0}};
  const void* const inputs[] = {a, a};
  Complex sum(NAN, NAN);
  const femto_scalar i{0, 1};
  EXPECT_EQ(femto_plan_run(plan, inputs, &sum, nullptr, nullptr), FEMTO_OK);
  EXPECT_EQ(sum, Complex(6, 4));
  EXPECT_EQ(femto_plan_run(plan, inputs, &sum, nullptr, &i), FEMTO_OK);
  EXPECT_EQ(sum, Complex(2, 10));
  EXPECT_THAT(refusal(femto_plan_run(plan, inputs, nullptr, nullptr, nullptr)), HasSubstr("null pointer"));
  femto_plan_free(plan);
}

TEST_P(CInterface, GivesGluonScatteringWithACouplingForEachPoint) {
  femto_amplitude* amplitude = nullptr;
  ASSERT_EQ(femto_amplitude_create(device, "g g > g g", "", " mt = 170; as=0.1,", &amplitude), FEMTO_OK);
  std::array<int, 4> pdg{};
  ASSERT_EQ(femto_amplitude_particles(amplitude), 4);
  ASSERT_EQ(femto_amplitude_describe(amplitude, pdg.data(), nullptr), FEMTO_OK);
  EXPECT_THAT(pdg, testing::Each(21));

  double momenta[2][4][4] = {{{5, 0, 0, 5}, {5, 0, 0, -5}, {5, 3, 0, 4}, {5, -3, 0, -4}},
                             {{5, 0, 0, 5}, {5, 0, 0, -5}, {5, 0, 4, 3}, {5, 0, -4, -3}}};
  const auto textbook = [](double alpha_s, double s, double t, double u) {
    return std::pow(4 * std::numbers::pi * alpha_s, 2) * 4.5 *
           (3 - t * u / (s * s) - s * u / (t * t) - s * t / (u * u)) / 2;
  };
  const double alpha_s[] = {0.2, 0.3};
  double squared[2];
  ASSERT_EQ(femto_amplitude_evaluate(amplitude, 2, momenta[0][0], nullptr, squared), FEMTO_OK);
  EXPECT_NEAR(squared[1] / textbook(0.1, 100, -20, -80), 1, 1e-12);
  ASSERT_EQ(femto_amplitude_evaluate(amplitude, 2, momenta[0][0], alpha_s, squared), FEMTO_OK);
  EXPECT_NEAR(squared[0] / textbook(0.2, 100, -10, -90), 1, 1e-12);
  EXPECT_NEAR(squared[1] / textbook(0.3, 100, -20, -80), 1, 1e-12);

  momenta[1][2][0] = 6;
  EXPECT_THAT(refusal(femto_amplitude_evaluate(amplitude, 2, momenta[0][0], nullptr, squared)),
              HasSubstr("point 2 of 2: particle 3 (g)"));
  femto_amplitude_free(amplitude);
}

TEST(CMistakes, AreStatusesWithMessages) {
  femto_device* device = nullptr;
  EXPECT_THAT(refusal(femto_device_open("avx5", 0, &device)), HasSubstr("unknown device"));
  EXPECT_THAT(refusal(femto_device_open(nullptr, 0, &device)), HasSubstr("'name' is a null pointer"));
  femto_amplitude* amplitude = nullptr;
  EXPECT_THAT(refusal(femto_amplitude_create(nullptr, "g g > t t~", nullptr, "mtt=1", &amplitude)),
              HasSubstr("did you mean"));
  EXPECT_THAT(refusal(femto_amplitude_create(nullptr, "g g > t t~", nullptr, "mt 170", &amplitude)),
              HasSubstr("name=value"));
  EXPECT_EQ(amplitude, nullptr);

  const std::int64_t two[] = {2}, three[] = {3};
  const femto_layout layouts[] = {{1, two}, {1, three}, {-1}};
  femto_plan* plan = nullptr;
  EXPECT_THAT(refusal(femto_plan_create(nullptr, "i->i", FEMTO_FLOAT64, 1, layouts, &plan)),
              HasSubstr("index 'i' has extent 2"));
  EXPECT_THAT(refusal(femto_plan_create(nullptr, "i->i", FEMTO_FLOAT64, 2, layouts, &plan)),
              HasSubstr("1 inputs, not 2"));
  EXPECT_THAT(refusal(femto_plan_create(nullptr, "i,j", FEMTO_FLOAT64, 2, layouts, &plan)),
              HasSubstr("a rank must be"));
}

}  // namespace
}  // namespace femto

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

// tests/install/tensors.f90 has more, through Fortran.
TEST_P(CInterface, AContractorTellsLayoutsApartAndKeepsTensors) {
  const double a[] = {1, 2, 3, 4};
  const std::int64_t two[] = {2, 2}, backwards[] = {-2, -1};
  const femto_layout rows{2, two}, columns{2, two, nullptr, FEMTO_COLUMN_MAJOR}, reversed{2, two, backwards};
  femto_contractor* contractor = nullptr;
  ASSERT_EQ(femto_contractor_create(device, "ik,kj->ij", nullptr, &contractor), FEMTO_OK);
  std::array<double, 4> c{};
  const auto product = [&](const femto_layout& first, const double* start) {
    const femto_layout layouts[] = {first, rows, rows};
    const void* const inputs[] = {start, a};
    EXPECT_EQ(femto_contractor_run(contractor, FEMTO_FLOAT64, 2, layouts, inputs, c.data(), nullptr, nullptr),
              FEMTO_OK);
    return c;
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(product(rows, a), ElementsAre(7, 10, 15, 22));
    EXPECT_THAT(product(columns, a), ElementsAre(10, 14, 14, 20));
    EXPECT_THAT(product(reversed, a + 3), ElementsAre(13, 20, 5, 8));
  }

  std::array<femto_tensor*, 3> tensors{};
  for (femto_tensor*& tensor : tensors)
    ASSERT_EQ(femto_tensor_create(device, FEMTO_FLOAT64, &rows, &tensor), FEMTO_OK);
  femto_device_free(std::exchange(device, nullptr));
  EXPECT_THAT(refusal(femto_tensor_upload(tensors[0], FEMTO_FLOAT64, &columns, a)),
              HasSubstr("tensor's order"));
  EXPECT_EQ(femto_tensor_upload(tensors[0], FEMTO_FLOAT64, &rows, a), FEMTO_OK);
  const femto_tensor* const inputs[] = {tensors[0], tensors[0]};
  const femto_scalar one{1, 0};
  EXPECT_THAT(refusal(femto_contractor_run_tensors(contractor, 2, inputs, tensors[0], nullptr, nullptr)),
              HasSubstr("overlaps"));
  EXPECT_EQ(femto_contractor_run_tensors(contractor, 2, inputs, tensors[2], nullptr, nullptr), FEMTO_OK);
  EXPECT_EQ(femto_contractor_run_each(contractor, 2, inputs, inputs, &tensors[1], nullptr, &one), FEMTO_OK);
  EXPECT_EQ(femto_tensor_download(tensors[2], FEMTO_FLOAT64, &rows, c.data()), FEMTO_OK);
  EXPECT_THAT(c, ElementsAre(14, 20, 30, 44));
  for (femto_tensor* tensor : tensors) femto_tensor_free(tensor);
  femto_contractor_free(contractor);
}

TEST_P(CInterface, ABatchStaysWithinItsArrays) {
  const std::int64_t two[] = {2}, three[] = {3}, sizes[] = {5, 5, 2}, too_few[] = {5, 4, 2};
  const femto_layout first[] = {{1, two}, {1, two}, {0}}, second[] = {{1, three}, {1, three}, {0}};
  femto_batch* batch = nullptr;
  ASSERT_EQ(femto_batch_create(device, "i,i->", &batch), FEMTO_OK);
  for (const femto_layout* member : {first, second})
    EXPECT_EQ(femto_batch_add(batch, member, nullptr), FEMTO_OK);
  const float a[] = {1, 2, 3, 4, 5};
  std::array<float, 2> c{};
  EXPECT_EQ(femto_batch_run(batch, FEMTO_FLOAT32, sizes, a, a, c.data(), nullptr, nullptr), FEMTO_OK);
  EXPECT_THAT(c, ElementsAre(5, 50));
  EXPECT_THAT(refusal(femto_batch_run(batch, FEMTO_FLOAT32, too_few, a, a, c.data(), nullptr, nullptr)),
              HasSubstr("needs 5 elements of b"));
  femto_batch_free(batch);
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

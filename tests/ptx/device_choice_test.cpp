// What `auto` does with the mock's GPU. That reads its state once, so each choice gets a process.

#include <cstdlib>

#include "support/support.hpp"

namespace femto::test {
namespace {

struct Situation {
  const char* checked = "cuda";
  const char* state = "";
  double job_core_seconds = 100;
  int threads = 4;
};

[[noreturn]] void choose_and_exit(const Situation& situation) {
  setenv("FEMTO_CHECKED_GPUS", situation.checked, 1);
  setenv("MOCK_CUDA_STATE", situation.state, 1);
  const Device device("auto", {.threads = situation.threads,
                               .plugin_folder = FEMTO_MOCK_FOLDER "/femto",
                               .job_core_seconds = situation.job_core_seconds});
  std::fprintf(stderr, "%s [%s]", device.info().is_cpu ? "cpu" : device.name().c_str(),
               device.note().c_str());
  std::exit(0);
}

void expect_choice(const Situation& situation, const std::string& device, const std::string& note = "") {
  EXPECT_EXIT(choose_and_exit(situation), testing::ExitedWithCode(0), "^" + device + " \\[" + note + "]$");
}

TEST(Auto, TakesACheckedAndFreeGpuForALargeJob) {
  expect_choice({}, "cuda");
  expect_choice({.checked = "hip,cuda"}, "cuda");
}

TEST(Auto, TakesNoGpuThatHasNotPassedOnRealHardware) {
  expect_choice({.checked = ""}, "cpu");
  expect_choice({.checked = "cud"}, "cpu");
}

TEST(Auto, LeavesSmallJobsAndThoseOfUnknownSizeToTheCpu) {
  expect_choice({.job_core_seconds = 0}, "cpu");
  expect_choice({.job_core_seconds = 4, .threads = 4}, "cpu");
  expect_choice({.job_core_seconds = 4, .threads = 1}, "cuda");
}

TEST(Auto, SaysWhyItPassedOverAGpu) {
  expect_choice({.state = "busy"}, "cpu", ".*cuda cannot be used.*busy or unavailable");
  expect_choice({.state = "full"}, "cpu", ".*in use, with 20 of its 2048 MiB free");
  expect_choice({.state = "old-driver"}, "cpu", ".*no working NVIDIA driver.*insufficient.*");
}

}  // namespace
}  // namespace femto::test

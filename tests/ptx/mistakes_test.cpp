// The interpreter must find each kind of mistake. A fault spoils its device for good, so each gets a process.

#include "compute/kernels/mistakes.hpp"

#include <cstdlib>
#include <numeric>

#include "femto/core/error.hpp"
#include "support/support.hpp"

namespace femto::test {
namespace {

[[noreturn]] void launch_and_exit(Mistake mistake) {
  setenv("FEMTO_EXACT_ALLOCATIONS", "1", 1);
  constexpr std::size_t groups = 3;
  std::vector<std::uint32_t> input(groups * MakeMistake::values_for_each_group);
  std::iota(input.begin(), input.end(), 0);
  try {
    compute::Queue queue =
        Device("cuda", {.threads = 1, .plugin_folder = FEMTO_MOCK_FOLDER "/test_plugins"}).queue();
    const auto on_device = queue.upload(input);
    const auto values = queue.allocate<std::uint32_t>(input.size());
    queue.launch({.count = groups, .scratch_bytes = MakeMistake::scratch_bytes},
                 MakeMistake{mistake, on_device, values});
    std::fprintf(stderr, "the last value is %u", queue.download(values).back());
    std::exit(0);
  } catch (const Error& error) {
    std::fputs(error.what(), stderr);
    std::exit(1);
  }
}

void expect_fault(Mistake mistake, const std::string& problem) {
  EXPECT_EXIT(launch_and_exit(mistake), testing::ExitedWithCode(1),
              "MakeMistake: " + problem + ".*in thread");
}

TEST(Interpreter, PassesTheKernelWithoutAMistake) {
  EXPECT_EXIT(launch_and_exit(Mistake::none), testing::ExitedWithCode(0), "the last value is 64");
}

TEST(Interpreter, FindsAccessesOutOfBounds) {
  expect_fault(Mistake::read_past_the_end, "out of bounds: 4 bytes at offset 384 of 384");
  expect_fault(Mistake::write_before_the_start, "out of bounds: 4 bytes at offset -4 of 384");
  expect_fault(Mistake::write_past_the_scratch, "out of bounds: 4 bytes at offset 128 of 128");
}

TEST(Interpreter, FindsMisalignedAndUninitialisedReads) {
  expect_fault(Mistake::misaligned_read, "misaligned");
  expect_fault(Mistake::read_before_any_write, "read of memory that was never written");
}

TEST(Interpreter, FindsRaces) {
  expect_fault(Mistake::all_threads_write, "race with another thread's write");
  expect_fault(Mistake::all_groups_write, "race with another thread's write");
  expect_fault(Mistake::read_a_neighbours_write, "race with another thread's write");
  expect_fault(Mistake::write_what_a_neighbour_reads, "race with another thread's read");
  expect_fault(Mistake::plain_read_of_an_atomic, "race with another thread's read");
}

TEST(Interpreter, FindsABarrierThatSomeThreadsMiss) {
  expect_fault(Mistake::barrier_for_some_threads, "a barrier that not all threads");
}

}  // namespace
}  // namespace femto::test

#include <atomic>

#include "femto/compute/table.hpp"
#include "femto/core/error.hpp"
#include "support/support.hpp"

namespace femto::compute {
namespace {

using test::input_error;
using testing::HasSubstr;

class Memory : public test::DeviceTest {};
FEMTO_ON_EVERY_DEVICE(Memory);

TEST_P(Memory, IsReusedForSimilarSizes) {
  Queue queue = device.queue();
  const double* const first = queue.allocate<double>(1000).view().address();
  const auto second = queue.allocate<double>(990);
  EXPECT_EQ(second.view().address(), first);
  EXPECT_NE(queue.allocate<double>(990).view().address(), first);
}

TEST_P(Memory, TooMuchIsAnErrorThatLeavesTheQueueUsable) {
  Queue queue = device.queue();
  EXPECT_THROW(queue.allocate<double>(std::size_t{1} << 50), OutOfMemory);
  EXPECT_THROW(queue.allocate<double>(~std::size_t{0}), OutOfMemory);
  EXPECT_THAT(queue.download(queue.zeros<int>(2)), testing::ElementsAre(0, 0));
}

struct Hits {
  Span<char> flag;
  Columns<double> position;
  Span<int> id;
  void visit(auto column) { column(flag), column(position), column(id); }
};

TEST_P(Memory, TableColumnsAreAlignedAndApart) {
  Queue queue = device.queue();
  const Table<Hits> hits(queue, 77, {.position = Columns<double>::of(2)});
  queue.upload(std::vector<char>(77, 'x'), hits->flag);
  queue.upload(std::vector<int>(77, 3), hits->id);
  for (const int axis : {0, 1}) queue.upload(std::vector<double>(77, axis), hits->position[axis]);
  EXPECT_THAT(queue.download(hits->flag), testing::Each('x'));
  EXPECT_THAT(queue.download(hits->position[0]), testing::Each(0));
  EXPECT_THAT(queue.download(hits->id), testing::Each(3));
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(hits->position[1].address()) % Backend::alignment, 0);
}

TEST_P(Memory, QueuesHandOverWorkByEvents) {
  Queue first = device.queue();
  Queue second = device.queue();
  const std::vector<int> values(100000, 7);
  const auto source = first.upload(values);
  const auto target = second.allocate<int>(values.size());
  second.wait_for(first.record());
  second.copy(source, target.view());
  EXPECT_EQ(second.download(target), values);
  EXPECT_EQ(first.traffic().bytes_to_device, 400000);
  EXPECT_EQ(second.traffic().bytes_to_host, 400000);
}

TEST_P(Memory, EventsWorkBetweenDevices) {
  Queue queue = device.queue();
  Queue other = Device("cpu").queue();
  const auto zeros = queue.zeros<int>(1000);
  other.wait_for(queue.record());
  queue.wait_for(other.record());
  EXPECT_THAT(queue.download(zeros), testing::Each(0));
}

TEST_P(Memory, TasksRunOnceEachAndPassOnErrors) {
  std::atomic<int> total = 0;
  device.for_each(100, [&](Queue& queue, std::size_t i) {
    total += queue.download(queue.upload(std::vector{static_cast<int>(i)}))[0];
  });
  EXPECT_EQ(total, 4950);
  EXPECT_THROW(device.for_each(9, [](Queue&, std::size_t) { throw InputError("bad"); }), InputError);
}

TEST(Device, AutoNeverPicksAStandIn) { EXPECT_FALSE(Device("auto").info().is_stand_in); }

TEST(Device, NamesWhatIsWrong) {
  EXPECT_THAT(input_error([] { Device("avx521"); }), HasSubstr("did you mean 'avx512'"));
  EXPECT_THAT(input_error([] { Device("cuda:99"); }), HasSubstr("'cuda:99' cannot be used"));
  EXPECT_THAT(input_error([] { Device("baseline", {.plugin_folder = "/nowhere"}); }), HasSubstr("not built"));
  EXPECT_THAT(input_error([] { Device("cpu", {.threads = -1}); }), HasSubstr("threads"));
}

}  // namespace
}  // namespace femto::compute

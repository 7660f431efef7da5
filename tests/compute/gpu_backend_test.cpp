// The code that the GPU back ends share, on a simulated device that does its work as late as it may. No
// stand-in for a GPU is as strict about what is still in flight, or as short of memory.

#include <cstring>
#include <deque>
#include <map>
#include <numeric>
#include <random>

#include "femto/compute/gpu/channel.hpp"
#include "femto/core/error.hpp"
#include "support/support.hpp"

namespace femto::compute {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20;

struct Simulation {
  std::map<void*, std::vector<std::byte>> device_memory, pinned_memory;
  std::size_t free_bytes = 64 * megabyte;
  std::size_t pending = 0;
  std::size_t streams = 0;
  GpuGrid grid;
  GpuWork work;
};

class LazyStream final : public GpuStream {
 public:
  explicit LazyStream(Simulation& simulation) : simulation_(simulation) { ++simulation.streams; }

  void launch(const GpuKernel&, const void*, const GpuGrid& grid, const GpuWork& work) override {
    simulation_.grid = grid;
    simulation_.work = work;
    defer([] {});
  }
  void copy(void* to, const void* from, std::size_t bytes) override {
    defer([=] { std::memcpy(to, from, bytes); });
  }
  void zero(void* memory, std::size_t bytes) override {
    defer([=] { std::memset(memory, 0, bytes); });
  }
  void exclusive_scan(Span<const std::uint32_t>, Span<std::uint32_t>, CachingAllocator&) override { FAIL(); }
  void sort_by_key(Span<std::uint32_t>, Span<std::uint32_t>, int, CachingAllocator&) override { FAIL(); }
  void sort_by_key(Span<std::uint64_t>, Span<std::uint32_t>, int, CachingAllocator&) override { FAIL(); }

  std::shared_ptr<BackendEvent> record(Timed) override { return std::make_shared<Marker>(*this); }
  void wait_for(const BackendEvent& event) override { event.wait(); }
  void wait() override { run_until(done_ + tasks_.size()); }
  void* native() override { return this; }

 private:
  struct Marker final : BackendEvent {
    explicit Marker(LazyStream& owner) : stream(owner), position(owner.done_ + owner.tasks_.size()) {}
    void wait() const override { stream.run_until(position); }
    LazyStream& stream;
    std::size_t position;
  };

  void defer(std::function<void()> task) {
    tasks_.push_back(std::move(task));
    ++simulation_.pending;
  }
  void run_until(std::size_t position) {
    for (; done_ < position; ++done_, --simulation_.pending) {
      tasks_.front()();
      tasks_.pop_front();
    }
  }

  Simulation& simulation_;
  std::deque<std::function<void()>> tasks_;
  std::size_t done_ = 0;
};

class LazyDriver final : public GpuDriver {
 public:
  explicit LazyDriver(Simulation& simulation) : simulation_(simulation) {}

  const DeviceInfo& info() const override { return info_; }
  void* allocate(std::size_t bytes, Residence residence) override {
    if (residence == Residence::device) {
      if (bytes > simulation_.free_bytes) return nullptr;
      simulation_.free_bytes -= bytes;
    }
    std::vector<std::byte> block(bytes);
    void* const address = block.data();
    blocks(residence)[address] = std::move(block);
    return address;
  }
  void release(void* memory, Residence residence) noexcept override {
    EXPECT_EQ(simulation_.pending, 0) << "memory was freed while work was in flight";
    if (residence == Residence::device) simulation_.free_bytes += blocks(residence)[memory].size();
    blocks(residence).erase(memory);
  }
  std::unique_ptr<GpuStream> make_stream() override { return std::make_unique<LazyStream>(simulation_); }
  std::unique_ptr<GpuStream> wrap_stream(void*) override { return make_stream(); }
  std::size_t resident_groups(const GpuKernel&, std::size_t group_size) override {
    return info_.resident_threads / group_size;
  }

 private:
  std::map<void*, std::vector<std::byte>>& blocks(Residence residence) {
    return residence == Residence::device ? simulation_.device_memory : simulation_.pinned_memory;
  }

  Simulation& simulation_;
  DeviceInfo info_{.name = "simulated",
                   .is_cpu = false,
                   .memory_bytes = 64 * megabyte,
                   .warp_width = 64,
                   .resident_threads = 4096,
                   .shared_bytes = 1024};
};

struct ItemKernel {};
struct LaneKernel {};
struct GroupKernel {};

class GpuBackend : public testing::Test {
 protected:
  void TearDown() override {
    backend.reset();
    EXPECT_THAT(simulation.device_memory, testing::IsEmpty());
    EXPECT_THAT(simulation.pinned_memory, testing::IsEmpty());
  }
  Queue make_queue() { return {backend, {}}; }
  std::size_t threads() const { return simulation.grid.groups * simulation.grid.group_size; }

  /// From the start of the last launch's scratch memory to the end of its allocation.
  std::size_t room_for_scratch() const {
    const auto& block = std::prev(simulation.device_memory.upper_bound(simulation.work.scratch))->second;
    return block.data() + block.size() - simulation.work.scratch;
  }

  Simulation simulation;
  GpuKernels kernels = {{typeid(ItemKernel).name(), {KernelKind::item, nullptr}},
                        {typeid(LaneKernel).name(), {KernelKind::lane, nullptr}},
                        {typeid(GroupKernel).name(), {KernelKind::group, nullptr}}};
  std::shared_ptr<Backend> backend = make_gpu_backend(std::make_unique<LazyDriver>(simulation), kernels);
};

TEST_F(GpuBackend, TransfersInAnyOrderKeepTheirData) {
  Queue queue = make_queue();
  std::mt19937 random(3);
  constexpr std::size_t block = Channel::first_pinned_bytes / 4 / sizeof(int);
  std::vector<Buffer<int>> buffers;
  std::vector<std::vector<int>> expected;
  for (const std::size_t size :
       {1UL, 33UL, block / 3, block - 1, block, block + 1, 2 * block, 3 * block + 5}) {
    buffers.push_back(queue.zeros<int>(size));
    expected.emplace_back(size);
  }
  for (int step = 0; step < 60; ++step) {
    const std::size_t i = random() % buffers.size();
    if (random() % 3 == 0) {
      ASSERT_TRUE(queue.download(buffers[i]) == expected[i]) << "step " << step;
    } else {
      std::iota(expected[i].begin(), expected[i].end(), static_cast<int>(random() % 1000000));
      queue.upload(std::vector(expected[i]), buffers[i].view());
    }
  }
}

TEST_F(GpuBackend, UploadsDoNotWaitForKernels) {
  Queue queue = make_queue();
  queue.launch(1, ItemKernel{});
  for (int i = 0; i < 100; ++i) queue.upload(std::vector<double>(4000));
  EXPECT_GT(simulation.pending, 100);
}

TEST_F(GpuBackend, NewQueuesTakeOverOldStreams) {
  Queue queue = make_queue();
  for (int i = 0; i < 5; ++i) queue = make_queue();
  EXPECT_EQ(simulation.streams, 2);
}

TEST_F(GpuBackend, ItemsGetAThreadEachUpToWhatRuntimesCanIndex) {
  Queue queue = make_queue();
  queue.launch(1000000, ItemKernel{});
  EXPECT_THAT(threads(), testing::AllOf(testing::Ge(1000000), testing::Lt(1000000 + max_group_size)));
  queue.launch(std::size_t{1} << 40, ItemKernel{});
  EXPECT_LT(threads(), std::size_t{1} << 31);
}

TEST_F(GpuBackend, LaneScratchIsBoundedByTheDeviceAndNotByTheLaunch) {
  Queue queue = make_queue();
  const auto launch = [&](std::size_t bytes) {
    queue.launch({.count = 1000000, .scratch_bytes = bytes}, LaneKernel{});
    EXPECT_GE(room_for_scratch(), threads() * bytes);
    EXPECT_EQ(threads() % lane_group_size, 0);
    return threads();
  };
  EXPECT_EQ(launch(100), 4096);
  EXPECT_EQ(launch(16384), 1024);  // a quarter of the memory
  const auto ballast = queue.allocate<char>(56 * megabyte);
  EXPECT_EQ(launch(16384), 512);  // what is left
  EXPECT_THAT([&] { launch(megabyte / 2); },
              testing::ThrowsMessage<OutOfMemory>(testing::HasSubstr("simulated has too little memory")));
  EXPECT_THROW(launch(~std::size_t{0}), OutOfMemory);
}

TEST_F(GpuBackend, QueuesTakeTurnsInLargeScratch) {
  Queue first = make_queue();
  Queue second = make_queue();
  const Launch large = {.count = 1000000, .scratch_bytes = 16384};
  first.launch(large, LaneKernel{});
  second.launch(large, LaneKernel{});
  EXPECT_EQ(simulation.device_memory.size(), 1);
  EXPECT_EQ(simulation.pending, 1);  // the first has had to finish
}

TEST_F(GpuBackend, GroupScratchIsOnTheChipWhereItFits) {
  Queue queue = make_queue();
  queue.launch({.count = 500, .scratch_bytes = 1020, .group_size = 70}, GroupKernel{});
  EXPECT_THAT(simulation.grid, testing::FieldsAre(500, 128, 1024));
  EXPECT_EQ(simulation.work.scratch, nullptr);
  queue.launch({.count = 500, .scratch_bytes = 1025, .group_size = 9999}, GroupKernel{});
  EXPECT_THAT(simulation.grid, testing::FieldsAre(4096 / max_group_size, max_group_size, 0));
  EXPECT_GE(room_for_scratch(), simulation.grid.groups * 1032);
}

TEST_F(GpuBackend, ALongUploadWaitsOnlyWhenPinnedMemoryIsFull) {
  Queue queue = make_queue();
  std::vector<int> values(4 * megabyte);
  const auto buffer = queue.allocate<int>(values.size());
  for (int round = 0; round < 5; ++round) {
    EXPECT_EQ(backend->counts().waits, 0);
    std::iota(values.begin(), values.end(), round);
    queue.upload(values, buffer.view());
  }
  EXPECT_EQ(backend->counts().waits, 1);
  EXPECT_TRUE(queue.download(buffer) == values);
}

TEST_F(GpuBackend, PooledMemoryNeverOverlapsAndAllComesBack) {
  std::mt19937 random(5);
  std::map<std::byte*, std::size_t> taken;
  for (int step = 0; step < 3000; ++step) {
    if (taken.size() > 40) backend->release(taken.extract(std::next(taken.begin(), random() % 40)).key());
    const std::size_t bytes = 1 + random() % (std::size_t{1} << random() % 20);
    const auto added = taken.emplace(static_cast<std::byte*>(backend->allocate(bytes)), bytes).first;
    ASSERT_TRUE(added->first != nullptr && added->second == bytes);
    for (auto each = taken.begin(); std::next(each) != taken.end(); ++each)
      ASSERT_LE(each->first + each->second, std::next(each)->first);
  }
  EXPECT_LE(backend->counts().allocations, 3);
  for (const auto& [memory, bytes] : taken) backend->release(memory);
  backend->shrink();
  EXPECT_THAT(simulation.device_memory, testing::IsEmpty());
}

TEST_F(GpuBackend, OneQueuesCacheDoesNotStarveAnother) {
  Queue first = make_queue();
  Queue second = make_queue();
  first.zeros<char>(48 * megabyte);
  EXPECT_EQ(second.allocate<char>(48 * megabyte).size(), 48 * megabyte);
}

}  // namespace
}  // namespace femto::compute

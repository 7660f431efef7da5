#include "femto/compute/cpu/cpu_backend.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <sys/mman.h>

#include "femto/compute/allocator.hpp"
#include "femto/core/error.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::compute {
namespace {

// Work is done by the time a call returns, so there is nothing of its own to wait for.
class CpuQueue final : public BackendQueue {
 public:
  CpuQueue(const CpuKernels& kernels, std::shared_ptr<const ThreadPool> threads,
           CachingAllocator& temporaries)
      : kernels_(kernels), threads_(std::move(threads)), temporaries_(temporaries) {}

  void launch(const char* name, const void* arguments, const Launch& launch) override {
    const CpuKernel& kernel = find_kernel(name);
    const auto run = [&](std::size_t first_call, std::size_t end_call) {
      const Allocation scratch = temporaries_.allocate(launch.scratch_bytes * kernel.width);
      kernel.run(arguments, first_call * kernel.width, std::min(end_call * kernel.width, launch.count),
                 scratch.get());
    };
    const std::size_t calls = divide_up(launch.count, kernel.width);
    const std::size_t grain =
        std::max<std::size_t>(1, (launch.grain > 0 ? launch.grain : kernel.default_grain) / kernel.width);
    if (!InterruptCheck::is_active()) return threads_->for_ranges(calls, grain, std::ref(run));

    // Small enough to stop soon, and large enough that a cheap kernel does not notice.
    const std::size_t slice = std::max(grain, calls / 1024);
    std::atomic<bool> stopped = false;
    const auto run_in_slices = [&](std::size_t first_call, std::size_t end_call) {
      try {
        for (std::size_t call = first_call; call < end_call && !stopped; call += slice) {
          InterruptCheck::poll();
          run(call, std::min(call + slice, end_call));
        }
      } catch (...) {
        stopped = true;
        throw;
      }
    };
    threads_->for_ranges(calls, grain, std::ref(run_in_slices));
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) override {
    std::memcpy(to, from, bytes);
  }
  void zero(void* memory, std::size_t bytes) override { std::memset(memory, 0, bytes); }

  void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out) override {
    const std::uint32_t* const from = in.address();
    std::vector<std::uint32_t> starts(piece_count(in.size()));
    if (starts.size() > 1) {
      for_pieces(in.size(), [&](std::size_t piece, std::size_t begin, std::size_t end) {
        starts[piece] = std::accumulate(from + begin, from + end, 0U);
      });
      std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    }
    for_pieces(in.size(), [&](std::size_t piece, std::size_t begin, std::size_t end) {
      std::exclusive_scan(from + begin, from + end, out.address() + begin, starts[piece]);
    });
  }

  void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits) override {
    radix_sort(keys, values, key_bits);
  }
  void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits) override {
    radix_sort(keys, values, key_bits);
  }

  std::shared_ptr<BackendEvent> record() override { return std::make_shared<BackendEvent>(); }
  void wait_for(const BackendEvent& event) override { event.wait(); }
  void wait() override {}

 private:
  // Hashing the name would be a good part of a tiny launch, and those come in runs of one kernel.
  const CpuKernel& find_kernel(const char* name) {
    if (name == last_name_) return *last_kernel_;
    const auto found = kernels_.find(name);
    if (found == kernels_.end()) throw Error(fmt::format("the plug-in has no kernel {}; rebuild it", name));
    last_name_ = name;
    last_kernel_ = &found->second;
    return *last_kernel_;
  }

  std::size_t piece_count(std::size_t size) const {
    return std::clamp<std::size_t>(size / 32768, 1, threads_->size());
  }

  template <class Work>
  void for_pieces(std::size_t size, Work work) const {
    const std::size_t pieces = piece_count(size);
    threads_->for_each(
        pieces, [&](std::size_t piece) { work(piece, size * piece / pieces, size * (piece + 1) / pieces); });
  }

  // Least significant digit first, in as few passes of up to 11 bits as the keys need.
  template <class Key>
  void radix_sort(Span<Key> keys, Span<std::uint32_t> values, int key_bits) const {
    const std::size_t size = keys.size();
    const Allocation spare_keys = temporaries_.allocate(size * sizeof(Key));
    const Allocation spare_values = temporaries_.allocate(size * sizeof(std::uint32_t));
    struct Arrays {
      Key* keys;
      std::uint32_t* values;
    };
    Arrays from{keys.address(), values.address()};
    Arrays to{reinterpret_cast<Key*>(spare_keys.get()), reinterpret_cast<std::uint32_t*>(spare_values.get())};

    const int passes = (key_bits + 10) / 11;
    const int digit_bits = (key_bits + passes - 1) / passes;
    const std::size_t digits = std::size_t{1} << digit_bits;
    const std::size_t pieces = piece_count(size);
    std::vector<std::uint32_t> next(pieces * digits);
    for (int shift = 0; shift < key_bits; shift += digit_bits) {
      const auto digit_of = [shift, digits](Key key) { return (key >> shift) & (digits - 1); };
      std::ranges::fill(next, 0);
      for_pieces(size, [&](std::size_t piece, std::size_t begin, std::size_t end) {
        for (std::size_t i = begin; i < end; ++i) ++next[piece * digits + digit_of(from.keys[i])];
      });
      std::uint32_t start = 0;
      for (std::size_t digit = 0; digit < digits; ++digit) {
        for (std::size_t piece = 0; piece < pieces; ++piece)
          start += std::exchange(next[piece * digits + digit], start);
      }
      for_pieces(size, [&](std::size_t piece, std::size_t begin, std::size_t end) {
        // Copies, which the stores cannot alias.
        const auto [source, target, own, digit] = std::tuple(from, to, &next[piece * digits], digit_of);
        for (std::size_t i = begin; i < end; ++i) {
          const Key key = source.keys[i];
          const std::uint32_t place = own[digit(key)]++;
          target.keys[place] = key;
          target.values[place] = source.values[i];
        }
      });
      std::swap(from, to);
    }
    if (from.keys != keys.address()) {
      std::copy_n(from.keys, size, to.keys);
      std::copy_n(from.values, size, to.values);
    }
  }

  const CpuKernels& kernels_;
  std::shared_ptr<const ThreadPool> threads_;
  CachingAllocator& temporaries_;
  const char* last_name_ = nullptr;
  const CpuKernel* last_kernel_ = nullptr;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(DeviceInfo info, const CpuKernels& kernels, std::shared_ptr<const ThreadPool> threads)
      : info_(std::move(info)), kernels_(kernels), threads_(std::move(threads)) {}

  const DeviceInfo& info() const override { return info_; }

  void* allocate(std::size_t bytes) override {
    // Large arrays ask for huge pages, which spare them most page faults and TLB misses.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    void* memory = nullptr;
    if (posix_memalign(&memory, bytes >= huge_page ? huge_page : alignment, bytes) != 0) return nullptr;
    if (bytes >= huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
  }
  void release(void* memory) noexcept override { std::free(memory); }

  std::unique_ptr<BackendQueue> make_queue(const QueueOptions& options,
                                           CachingAllocator& allocator) override {
    if (options.native_stream) throw InputError(info_.name + " is a CPU, and has no streams");
    return std::make_unique<CpuQueue>(
        kernels_, options.spread == Spread::all_threads ? threads_ : std::make_shared<ThreadPool>(1),
        allocator);
  }

 private:
  DeviceInfo info_;
  const CpuKernels& kernels_;
  std::shared_ptr<const ThreadPool> threads_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const char* name, std::size_t lane_bytes, const CpuKernels& kernels,
                                          std::shared_ptr<const ThreadPool> threads) {
  DeviceInfo info{.name = name,
                  .description = fmt::format("CPU, {}-bit vectors", 8 * lane_bytes),
                  .memory_bytes = available_memory(),
                  .lane_bytes = lane_bytes};
  return std::make_unique<CpuBackend>(std::move(info), kernels, std::move(threads));
}

}  // namespace femto::compute

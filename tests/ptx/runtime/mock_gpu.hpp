#pragma once

// The one GPU behind the mock of the CUDA runtime.

#include <cstdint>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <cuda_runtime_api.h>
#include <sys/types.h>

#include "ptx/machine/launch.hpp"
#include "ptx/machine/module.hpp"

/// Does its work as late as CUDA allows, so that a missing wait gives a wrong result.
struct CUstream_st {
  std::uint64_t queued() const { return done + tasks.size(); }
  void run_until(std::uint64_t position);

  std::deque<std::function<void()>> tasks;
  std::uint64_t done = 0;
};

struct CUevent_st {
  void wait() const {
    if (stream != nullptr) stream->run_until(position);
  }

  cudaStream_t stream = nullptr;
  std::uint64_t position = 0;
};

namespace femto::ptx {

class MockGpu {
 public:
  /// Few processors, so that small inputs already make the resident threads loop over a launch.
  static constexpr int processors = 2, threads_per_processor = 256;
  static constexpr std::size_t memory_bytes = std::size_t{2} << 30, shared_bytes = 48 << 10,
                               most_shared_bytes = 227 << 10;

  struct Binary {
    const void* wrapper;
    std::optional<Module> module;
  };

  /// It is never destroyed, since the destructors of other libraries still call the runtime.
  static MockGpu& instance();

  /// Runs one call of the runtime under the lock. As on a GPU, a fault makes this and every later call fail.
  cudaError_t call(const std::function<cudaError_t()>& action);
  /// Such a call that only adds `task` to a stream.
  cudaError_t enqueue(cudaStream_t stream, std::function<void()> task);
  const std::string& fault() const { return fault_; }

  Binary& add_binary(const void* wrapper) { return binaries_.emplace_back(wrapper); }
  void add_kernel(Binary& binary, const void* host_function, const char* symbol);
  cudaError_t launch(const void* host_function, const Grid& grid, void** arguments, cudaStream_t stream);

  void allow_shared_bytes(const void* host_function, std::size_t bytes) {
    entries_.at(host_function).shared_bytes = bytes;
  }

  cudaStream_t add_stream() { return &streams_.emplace_back(); }
  /// The handles 0 and 1 stand for the default stream.
  cudaStream_t stream_of(cudaStream_t handle) {
    return handle == nullptr || handle == cudaStreamLegacy ? &streams_.front() : handle;
  }
  void finish_all_streams();

  Memory& memory() { return memory_; }
  std::size_t free_bytes() const;
  void copy(void* to, const void* from, std::size_t bytes);

  /// Whether MOCK_CUDA_STATE is this: "busy", "full" or "old-driver".
  bool is(std::string_view state) const { return state_ == state; }

 private:
  struct Entry {
    Binary* binary;
    std::string symbol, name;
    std::optional<Kernel> kernel;  // assembled at its first launch
    std::size_t shared_bytes = MockGpu::shared_bytes;
  };

  MockGpu();
  const Kernel& assembled(Entry& entry);
  /// Adds a line to the file that MOCK_CUDA_LOG names.
  void log(std::string_view event, std::string_view detail) const;

  std::string state_, log_file_, fault_;
  bool logs_traffic_;  // of each launch, if MOCK_CUDA_TRAFFIC is set
  std::optional<pid_t> owner_;
  std::mutex mutex_;
  Memory memory_;
  std::list<CUstream_st> streams_{1};
  std::list<Binary> binaries_;
  std::map<const void*, Entry> entries_;
};

}  // namespace femto::ptx

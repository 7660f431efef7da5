#include "ptx/runtime/mock_gpu.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include <cxxabi.h>
#include <fmt/format.h>
#include <unistd.h>

#include "ptx/machine/assembler.hpp"
#include "ptx/runtime/fat_binary.hpp"

void CUstream_st::run_until(std::uint64_t position) {
  for (; done < position; ++done, tasks.pop_front()) tasks.front()();
}

namespace femto::ptx {
namespace {

std::string environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

// From the symbol of `run_kernel<femto::clue::SumDensity<float, true>, ThreadLoop<...>>`, its first argument.
std::string kernel_name(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> readable(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  std::string name = readable ? readable.get() : symbol;
  name = name.substr(0, name.find(", femto::compute::ThreadLoop")).substr(name.find('<') + 1);
  constexpr std::string_view prefix = "femto::";
  for (std::size_t at = 0; (at = name.find(prefix)) != std::string::npos;) name.erase(at, prefix.size());
  return name;
}

}  // namespace

MockGpu::MockGpu()
    : state_(environment("MOCK_CUDA_STATE")),
      log_file_(environment("MOCK_CUDA_LOG")),
      logs_traffic_(!environment("MOCK_CUDA_TRAFFIC").empty()) {}

MockGpu& MockGpu::instance() {
  static auto* const gpu = new MockGpu;
  return *gpu;
}

cudaError_t MockGpu::call(const std::function<cudaError_t()>& action) {
  if (is("old-driver")) return cudaErrorInsufficientDriver;
  const std::lock_guard lock(mutex_);
  if (owner_.value_or(getpid()) != getpid())
    return cudaErrorInitializationError;  // CUDA does not survive a fork
  owner_ = getpid();
  try {
    if (fault_.empty()) return action();
  } catch (const Fault& fault) {
    fault_ = fault.what();
    log("fault", fault_);
  }
  return cudaErrorLaunchFailure;
}

cudaError_t MockGpu::enqueue(cudaStream_t stream, std::function<void()> task) {
  return call([&] {
    stream_of(stream)->tasks.push_back(std::move(task));
    return cudaSuccess;
  });
}

void MockGpu::add_kernel(Binary& binary, const void* host_function, const char* symbol) {
  log("has", entries_.try_emplace(host_function, &binary, symbol, kernel_name(symbol)).first->second.name);
}

const Kernel& MockGpu::assembled(Entry& entry) {
  if (!entry.kernel) {
    std::optional<Module>& module = entry.binary->module;
    if (!module) module.emplace(ptx_of_fat_binary(entry.binary->wrapper));
    entry.kernel = assemble(*module, entry.symbol, memory_);
    entry.kernel->only_copies = entry.name == "compute::MoveBytes";
    log("launched", entry.name);
  }
  return *entry.kernel;
}

cudaError_t MockGpu::launch(const void* host_function, const Grid& grid, void** arguments,
                            cudaStream_t stream) {
  return call([&] {
    Entry& entry = entries_.at(host_function);
    const Kernel& kernel = assembled(entry);
    if (grid.groups == 0 || grid.groups > INT32_MAX || grid.group_size == 0 ||
        grid.group_size > kernel.max_group_size || grid.shared_bytes > entry.shared_bytes) {
      return cudaErrorInvalidConfiguration;
    }
    std::vector<std::byte> parameters(kernel.parameter_bytes);
    for (const auto& [offset, size] : kernel.parameters) std::memcpy(&parameters[offset], *arguments++, size);
    stream_of(stream)->tasks.emplace_back([this, &entry, grid, parameters] {
      try {
        run(*entry.kernel, grid, parameters, memory_);
        const std::size_t moved = memory_.take_bytes_moved();
        if (logs_traffic_) log("moved", fmt::format("{} {}", moved, entry.name));
      } catch (const Fault& fault) {
        throw Fault(fmt::format("{}: {}", entry.name, fault.what()));
      }
    });
    return cudaSuccess;
  });
}

void MockGpu::finish_all_streams() {
  for (CUstream_st& stream : streams_) stream.run_until(stream.queued());
}

std::size_t MockGpu::free_bytes() const {
  const std::size_t left_by_others = is("full") ? memory_bytes / 100 : memory_bytes;
  return left_by_others - std::min(memory_.bytes_in_use(), left_by_others);
}

void MockGpu::copy(void* to, const void* from, std::size_t bytes) {
  const Address target(to), source(from);
  if (!source.is_on_device()) {
    std::memcpy(memory_.block_at(target).overwrite(target.offset, bytes).data(), from, bytes);
  } else if (!target.is_on_device()) {
    std::memcpy(to, memory_.block_at(source).peek(source.offset, bytes).data(), bytes);
  } else {
    memory_.block_at(target).copy(target.offset, memory_.block_at(source), source.offset, bytes);
  }
}

void MockGpu::log(std::string_view event, std::string_view detail) const {
  if (!log_file_.empty()) std::ofstream(log_file_, std::ios::app) << fmt::format("{} {}\n", event, detail);
}

}  // namespace femto::ptx

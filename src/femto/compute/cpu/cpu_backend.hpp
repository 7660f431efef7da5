#pragma once

// The part of the CPU back ends that no instruction set changes. It is compiled once, into the library.

#include <cstddef>
#include <memory>
#include <string_view>
#include <unordered_map>

#include "femto/compute/backend.hpp"

namespace femto::compute {

struct CpuKernel {
  std::size_t width;  ///< rows in one call
  std::size_t default_grain;
  void (*run)(const void* arguments, std::size_t begin, std::size_t end, void* scratch);
};

using CpuKernels = std::unordered_map<std::string_view, CpuKernel>;

std::unique_ptr<Backend> make_cpu_backend(const char* name, std::size_t lane_bytes, const CpuKernels& kernels,
                                          std::shared_ptr<const ThreadPool> threads);

}  // namespace femto::compute

#pragma once

// The little that differs between the CUDA and HIP runtimes, and between CUB and rocPRIM.

#include <cstddef>
#include <cstdint>
#include <string>

#ifdef FEMTO_HIP

#include <cstring>  // rocPRIM uses memset without including it

#include <hip/hip_runtime.h>
#include <rocprim/device/device_radix_sort.hpp>
#include <rocprim/device/device_scan.hpp>

/// The runtime's function, type or constant that ends in `name`.
#define FEMTO_GPU(name) hip##name

namespace femto::compute::runtime {

using Properties = hipDeviceProp_t;
template <class T>
using DoubleBuffer = rocprim::double_buffer<T>;

inline constexpr const char* backend_name = "hip";
inline constexpr const char* vendor = "AMD";

inline hipError_t allocate_pinned(void** memory, std::size_t bytes) { return hipHostMalloc(memory, bytes); }
inline hipError_t release_pinned(void* memory) { return hipHostFree(memory); }

inline std::size_t most_shared_bytes(const Properties& device) { return device.sharedMemPerBlock; }
inline hipError_t allow_shared_bytes(const void* /*kernel*/, int /*bytes*/) { return hipSuccess; }

inline std::string architecture(const Properties& device) {
  const std::string with_features = device.gcnArchName;
  return with_features.substr(0, with_features.find(':'));
}

// By name, because this runtime aborts if it is asked about a kernel that it has no code for.
inline bool has_code_for(const Properties& device) {
  return std::string("," FEMTO_ARCHITECTURES ",").find("," + architecture(device) + ",") != std::string::npos;
}

inline hipError_t exclusive_sum(void* storage, std::size_t& bytes, const std::uint32_t* in,
                                std::uint32_t* out, std::uint32_t count, hipStream_t stream) {
  return rocprim::exclusive_scan(storage, bytes, in, out, 0U, count, rocprim::plus<std::uint32_t>(), stream);
}

template <class Key>
hipError_t sort_pairs(void* storage, std::size_t& bytes, DoubleBuffer<Key>& keys,
                      DoubleBuffer<std::uint32_t>& values, std::uint32_t count, int bits,
                      hipStream_t stream) {
  return rocprim::radix_sort_pairs(storage, bytes, keys, values, count, 0, bits, stream);
}

template <class T>
T* current(DoubleBuffer<T>& buffers) {
  return buffers.current();
}

}  // namespace femto::compute::runtime

#else

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cuda_runtime.h>

#define FEMTO_GPU(name) cuda##name

namespace femto::compute::runtime {

using Properties = cudaDeviceProp;
template <class T>
using DoubleBuffer = cub::DoubleBuffer<T>;

inline constexpr const char* backend_name = "cuda";
inline constexpr const char* vendor = "NVIDIA";

inline cudaError_t allocate_pinned(void** memory, std::size_t bytes) { return cudaMallocHost(memory, bytes); }
inline cudaError_t release_pinned(void* memory) { return cudaFreeHost(memory); }

inline std::size_t most_shared_bytes(const Properties& device) { return device.sharedMemPerBlockOptin; }
inline cudaError_t allow_shared_bytes(const void* kernel, int bytes) {
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
}

inline std::string architecture(const Properties& device) {
  return "sm_" + std::to_string(10 * device.major + device.minor);
}

// The driver translates the code for the oldest architecture to any newer one.
inline bool has_code_for(const Properties& device) {
  return 10 * device.major + device.minor >= FEMTO_OLDEST_ARCHITECTURE;
}

inline cudaError_t exclusive_sum(void* storage, std::size_t& bytes, const std::uint32_t* in,
                                 std::uint32_t* out, std::uint32_t count, cudaStream_t stream) {
  return cub::DeviceScan::ExclusiveSum(storage, bytes, in, out, count, stream);
}

template <class Key>
cudaError_t sort_pairs(void* storage, std::size_t& bytes, DoubleBuffer<Key>& keys,
                       DoubleBuffer<std::uint32_t>& values, std::uint32_t count, int bits,
                       cudaStream_t stream) {
  return cub::DeviceRadixSort::SortPairs(storage, bytes, keys, values, count, 0, bits, stream);
}

template <class T>
T* current(DoubleBuffer<T>& buffers) {
  return buffers.Current();
}

}  // namespace femto::compute::runtime

#endif

// The functions of the CUDA runtime that femto's plug-in and nvcc's host code call.

#include <algorithm>
#include <cstring>
#include <utility>

#include "ptx/runtime/mock_gpu.hpp"

using femto::ptx::Address;
using femto::ptx::MockGpu;

namespace {

MockGpu& gpu() { return MockGpu::instance(); }

// A call that fails only by a fault.
cudaError_t succeed(const std::function<void()>& action) {
  return gpu().call([&] {
    action();
    return cudaSuccess;
  });
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

// ---- What nvcc's host code calls as a library loads

void** __cudaRegisterFatBinary(void* wrapper) { return reinterpret_cast<void**>(&gpu().add_binary(wrapper)); }
void __cudaRegisterFunction(void** binary, const char* host_function, char*, const char* symbol, int, uint3*,
                            uint3*, dim3*, dim3*, int*) {
  gpu().add_kernel(*reinterpret_cast<MockGpu::Binary*>(binary), host_function, symbol);
}
void __cudaRegisterVar(void**, char*, char*, const char*, int, std::size_t, int, int) {}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) {}
char __cudaInitModule(void**) { return 1; }

// These serve launches with <<<...>>>, of which femto has none.
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, std::size_t*, void*) { return cudaErrorNotSupported; }
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*) { return cudaErrorNotSupported; }
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, std::size_t, cudaStream_t) {
  return cudaErrorNotSupported;
}

// ---- The device

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorLaunchFailure:
      return gpu().fault().c_str();
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInitializationError:
      return "initialization error";
    case cudaErrorInsufficientDriver:
      return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorDevicesUnavailable:
      return "CUDA-capable device(s) is/are busy or unavailable";
    default:
      return "invalid argument";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  return succeed([&] { *count = 1; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  return succeed([&] {
    *properties = {.name = "PTX interpreter"};
    properties->major = 9;
    properties->warpSize = 32;
    properties->multiProcessorCount = MockGpu::processors;
    properties->maxThreadsPerMultiProcessor = MockGpu::threads_per_processor;
    properties->totalGlobalMem = MockGpu::memory_bytes;
    properties->sharedMemPerBlock = MockGpu::shared_bytes;
    properties->sharedMemPerBlockOptin = MockGpu::most_shared_bytes;
  });
}

cudaError_t cudaSetDevice(int /*device*/) {
  return gpu().call([] { return gpu().is("busy") ? cudaErrorDevicesUnavailable : cudaSuccess; });
}

// ---- Memory

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  return succeed([&] { *free = gpu().free_bytes(), *total = MockGpu::memory_bytes; });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  return gpu().call([&] {
    if (bytes > gpu().free_bytes()) return cudaErrorMemoryAllocation;
    *memory = std::bit_cast<void*>(gpu().memory().allocate(bytes));
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* memory) {
  return succeed([&] {
    gpu().finish_all_streams();
    gpu().memory().free(Address(memory));
  });
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  return succeed([&] { *memory = new std::byte[bytes]; });
}

cudaError_t cudaFreeHost(void* memory) {
  return succeed([&] {
    gpu().finish_all_streams();
    delete[] static_cast<std::byte*>(memory);
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return gpu().enqueue(stream, [=] { gpu().copy(to, from, bytes); });
}

cudaError_t cudaMemsetAsync(void* memory, int value, std::size_t bytes, cudaStream_t stream) {
  return gpu().enqueue(stream, [=, address = Address(memory)] {
    std::memset(gpu().memory().block_at(address).overwrite(address.offset, bytes).data(), value, bytes);
  });
}

// ---- Streams and events

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  return succeed([&] { *stream = gpu().add_stream(); });
}
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return succeed([&] { gpu().stream_of(stream)->run_until(gpu().stream_of(stream)->queued()); });
}
cudaError_t cudaDeviceSynchronize() {
  return succeed([&] { gpu().finish_all_streams(); });
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return cudaStreamSynchronize(stream); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return gpu().enqueue(stream, [as_recorded = *event] { as_recorded.wait(); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  return succeed([&] { *event = new CUevent_st; });
}
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return succeed([&] { *event = {gpu().stream_of(stream), gpu().stream_of(stream)->queued()}; });
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return succeed([&] { event->wait(); });
}
// As on a GPU, both must have happened. The mock's clock counts a stream's tasks.
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return gpu().call([&] {
    if (start->stream->done < start->position || end->stream->done < end->position) return cudaErrorNotReady;
    *milliseconds = static_cast<float>(end->position - start->position);
    return cudaSuccess;
  });
}
cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return succeed([&] { delete event; });
}

// ---- Kernels

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* groups, const void* /*function*/,
                                                          int group_size, std::size_t /*shared_bytes*/) {
  return succeed([&] { *groups = MockGpu::threads_per_processor / group_size; });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize ||
      std::cmp_greater(value, MockGpu::most_shared_bytes))
    return cudaErrorInvalidValue;
  return succeed([&] { gpu().allow_shared_bytes(function, value); });
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 group, void** arguments,
                             std::size_t shared_bytes, cudaStream_t stream) {
  if (grid.y * grid.z * group.y * group.z != 1) return cudaErrorNotSupported;
  return gpu().launch(function, {grid.x, group.x, shared_bytes}, arguments, stream);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

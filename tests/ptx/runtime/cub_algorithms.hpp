#pragma once

// The two algorithms of CUB that femto calls, done by the host in the stream's order. The files in cub/ put
// these in place of the real ones, whose kernels talk within warps, which the interpreter does not model.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

#include "ptx/runtime/mock_gpu.hpp"

namespace femto::ptx {

template <class T>
std::vector<T> fetch(const T* on_device, std::size_t count) {
  const Address address(on_device);
  const auto bytes = MockGpu::instance().memory().block_at(address).read(address.offset, count * sizeof(T));
  std::vector<T> values(count);
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

template <class T>
void put(T* on_device, const std::vector<T>& values) {
  MockGpu::instance().copy(on_device, values.data(), values.size() * sizeof(T));
}

/// Like CUB, answers a call without storage with the size that it wants.
inline cudaError_t run_algorithm(void* storage, std::size_t& bytes, cudaStream_t stream,
                                 std::function<void()> algorithm) {
  bytes = 256;
  return storage == nullptr ? cudaSuccess : MockGpu::instance().enqueue(stream, std::move(algorithm));
}

}  // namespace femto::ptx

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* first, T* second) : current(first), alternate(second) {}
  T* Current() const { return current; }
  T *current, *alternate;
};

struct DeviceScan {
  template <class T>
  static cudaError_t ExclusiveSum(void* storage, std::size_t& bytes, const T* in, T* out, std::uint32_t count,
                                  cudaStream_t stream) {
    return femto::ptx::run_algorithm(storage, bytes, stream, [=] {
      std::vector<T> values = femto::ptx::fetch(in, count);
      std::exclusive_scan(values.begin(), values.end(), values.begin(), T{0});
      femto::ptx::put(out, values);
    });
  }
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* storage, std::size_t& bytes, DoubleBuffer<Key>& keys,
                               DoubleBuffer<Value>& values, std::uint32_t count, int first_bit, int end_bit,
                               cudaStream_t stream) {
    const DoubleBuffer<Key> key_buffers = keys;
    const DoubleBuffer<Value> value_buffers = values;
    // CUB may leave the result in either buffer, so both ways are taken.
    if (storage != nullptr && count % 2 == 1) {
      std::swap(keys.current, keys.alternate);
      std::swap(values.current, values.alternate);
    }
    return femto::ptx::run_algorithm(storage, bytes, stream, [=] {
      const std::vector<Key> unsorted = femto::ptx::fetch(key_buffers.current, count);
      const Key mask = end_bit < 8 * int{sizeof(Key)} ? (Key{1} << end_bit) - 1 : ~Key{0};
      std::vector<std::uint32_t> order(count);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, {}, [&](std::uint32_t i) { return (unsorted[i] & mask) >> first_bit; });
      const auto in_order = [&]<class T>(const std::vector<T>& column) {
        std::vector<T> sorted(count);
        std::ranges::transform(order, sorted.begin(), [&](std::uint32_t i) { return column[i]; });
        return sorted;
      };
      femto::ptx::put(keys.current, in_order(unsorted));
      femto::ptx::put(values.current, in_order(femto::ptx::fetch(value_buffers.current, count)));
    });
  }
};

}  // namespace cub

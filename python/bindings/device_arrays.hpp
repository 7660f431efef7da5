#pragma once

#include <cstdint>

#include "bindings/binding.hpp"
#include "femto/compute/strided.hpp"

namespace femto::python {

/// The device of a `femto.arrays._Call`.
QueuePool& queues_of(nb::handle call);
/// Runs `work` without the GIL on the stream of such a call, and waits for it.
void run_on(nb::handle call, const std::function<void(compute::Queue&)>& work);

/// Where a `femto.DeviceArray` lies. Needs the GIL to be made, and the array to stay alive.
struct ArrayView {
  explicit ArrayView(nb::handle array);

  /// Of a contiguous array.
  template <class T>
  compute::Span<T> span() const {
    return {static_cast<T*>(address), size};
  }
  /// Of a matrix.
  template <class T>
  compute::AsColumns<T> columns(compute::Queue& queue) const {
    return {queue, static_cast<const T*>(address), shape.at(0), shape.at(1), steps[0], steps[1]};
  }

  void* address;
  std::size_t size;
  std::vector<std::size_t> shape;
  std::vector<std::int64_t> steps;  ///< in elements
};

/// Memory that a `femto.DeviceArray` owns.
class DeviceMemory {
 public:
  template <class T>
  DeviceMemory(Device device, compute::Buffer<T> buffer)
      : device_(std::move(device)),
        address_(buffer.view().address()),
        buffer_(std::make_shared<compute::Buffer<T>>(std::move(buffer))) {}
  DeviceMemory(DeviceMemory&&) = default;
  DeviceMemory& operator=(DeviceMemory&&) = delete;
  ~DeviceMemory();

  std::uintptr_t address() const { return reinterpret_cast<std::uintptr_t>(address_); }
  /// Another library may let go of the memory while its stream still has work on it.
  void note_shared() { is_shared_ = true; }

 private:
  Device device_;
  void* address_;
  std::shared_ptr<void> buffer_;
  bool is_shared_ = false;
};

}  // namespace femto::python

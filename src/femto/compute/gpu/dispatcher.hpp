#pragma once

#include <functional>
#include <span>

#include "femto/compute/allocator.hpp"
#include "femto/compute/gpu/commands.hpp"
#include "femto/compute/gpu/gpu_backend.hpp"

namespace femto::compute {

/// Sends the commands of one or more tasks to a stream, with one launch for each set of alike ones.
class Dispatcher {
 public:
  Dispatcher(GpuBackend& backend, std::optional<void*> native_stream, CachingAllocator& allocator);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  /// Empties the lists, also if it throws. If they have downloads, it waits for those.
  void send(std::span<Commands* const> tasks);
  /// For all that has been sent.
  void wait();

  GpuBackend& backend() const { return backend_; }
  CachingAllocator& allocator() const { return allocator_; }
  Channel& channel() const;

 private:
  class Shipment;

  GpuBackend& backend_;
  Channel& channel_;
  CachingAllocator& allocator_;
  Allocation tables_;  // of arguments; the stream's order lets every shipment use the same memory
  std::size_t table_bytes_ = 0;
  std::shared_ptr<BackendEvent> last_lap_;
};

}  // namespace femto::compute

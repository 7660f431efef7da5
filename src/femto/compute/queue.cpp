#include "femto/compute/queue.hpp"

#include <stdexcept>

#include "femto/core/error.hpp"
#include "femto/core/interrupt.hpp"

namespace femto::compute {

Queue::Queue(const std::shared_ptr<Backend>& backend, const QueueOptions& options)
    : backend_(backend),
      allocator_(std::make_shared<CachingAllocator>(backend)),
      queue_(backend->make_queue(options, *allocator_)) {}

// In the reverse order of the members, since the old queue needs its back end until it has gone.
Queue& Queue::operator=(Queue&& other) noexcept {
  traffic_ = other.traffic_;
  queue_ = std::move(other.queue_);
  allocator_ = std::move(other.allocator_);
  backend_ = std::move(other.backend_);
  return *this;
}

Allocation Queue::allocate_bytes(std::size_t count, std::size_t element_bytes) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, element_bytes, &bytes)) throw OutOfMemory("an array's size overflows");
  return allocator_->allocate(bytes);
}

void Queue::for_each(std::size_t count, const std::function<void(Queue&, std::size_t)>& work) {
  if (device().is_cpu) {
    for (std::size_t i = 0; i < count; ++i) work(*this, i);
    return;
  }
  queue_->for_each(count, [&](std::unique_ptr<BackendQueue> of_task, std::size_t i) {
    Queue own(*this, std::move(of_task));
    work(own, i);
    traffic_.bytes_to_device += own.traffic_.bytes_to_device;
    traffic_.bytes_to_host += own.traffic_.bytes_to_host;
    traffic_.launches += own.traffic_.launches;
  });
}

void Queue::transfer(void* to, std::size_t to_bytes, const void* from, std::size_t from_bytes,
                     Direction direction) {
  if (to_bytes != from_bytes) throw std::invalid_argument("a copy's two sides differ in size");
  if (to_bytes == 0 && direction == Direction::to_host) queue_->download_nothing();
  if (to_bytes == 0) return;
  InterruptCheck::poll();
  if (direction == Direction::to_device) traffic_.bytes_to_device += to_bytes;
  if (direction == Direction::to_host) traffic_.bytes_to_host += to_bytes;
  queue_->copy(to, from, to_bytes, direction);
}

}  // namespace femto::compute

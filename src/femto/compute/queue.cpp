#include "femto/compute/queue.hpp"

#include <stdexcept>

#include "femto/core/error.hpp"
#include "femto/core/interrupt.hpp"

namespace femto::compute {

Queue::Queue(const std::shared_ptr<Backend>& backend, Spread spread)
    : backend_(backend),
      allocator_(std::make_shared<CachingAllocator>(backend)),
      queue_(backend->make_queue(spread)) {}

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

void Queue::transfer(void* to, std::size_t to_bytes, const void* from, std::size_t from_bytes,
                     Direction direction) {
  if (to_bytes != from_bytes) throw std::invalid_argument("a copy's two sides differ in size");
  if (to_bytes == 0) return;
  InterruptCheck::poll();
  if (direction == Direction::to_device) traffic_.bytes_to_device += to_bytes;
  if (direction == Direction::to_host) traffic_.bytes_to_host += to_bytes;
  queue_->copy(to, from, to_bytes, direction);
}

}  // namespace femto::compute

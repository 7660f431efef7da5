#include "femto/compute/gpu/fiber.hpp"

#include <bit>
#include <cstdint>

#include <sys/mman.h>

#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

// Only the pages that are touched take memory. An overflow hits the guard below the stack.
constexpr std::size_t stack_bytes = std::size_t{1} << 20, guard_bytes = std::size_t{64} << 10;

}  // namespace

Fiber::Fiber()
    : memory_(static_cast<std::byte*>(mmap(nullptr, guard_bytes + stack_bytes, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0))) {
  if (memory_ == MAP_FAILED) throw OutOfMemory("the host has no memory for the stack of another task");
  mprotect(memory_, guard_bytes, PROT_NONE);
}

Fiber::~Fiber() { munmap(memory_, guard_bytes + stack_bytes); }

void Fiber::assign(std::function<void()> work) {
  work_ = std::move(work);
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = memory_ + guard_bytes, .ss_flags = 0, .ss_size = stack_bytes};
  own_.uc_link = &caller_;
  // makecontext passes only ints.
  const auto address = std::bit_cast<std::uint64_t>(this);
  makecontext(&own_, reinterpret_cast<void (*)()>(&Fiber::enter), 2, static_cast<unsigned>(address >> 32),
              static_cast<unsigned>(address));
}

void Fiber::enter(unsigned high, unsigned low) {
  std::bit_cast<Fiber*>(std::uint64_t{high} << 32 | low)->work_();
}

}  // namespace femto::compute

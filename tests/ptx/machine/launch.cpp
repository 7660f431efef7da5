#include "ptx/machine/launch.hpp"

#include <algorithm>
#include <deque>

#include <fmt/format.h>

namespace femto::ptx {
namespace {

// Several seconds' worth, far more than any thread needs for the tests' inputs.
constexpr std::uint64_t most_instructions_in_a_turn = 1'000'000'000;

// Groups and threads run from the last to the first, so that code which leans on a CPU's order goes wrong.
class Launch {
 public:
  Launch(const Kernel& kernel, const Grid& grid, const std::vector<std::byte>& parameters, Memory& memory)
      : kernel_(kernel), grid_(grid), clock_(memory.clock()) {
    model_ = {.registers = kernel.registers,
              .parameters = parameters,
              .local = std::vector<std::byte>(kernel.local_bytes),
              .global = &memory,
              .only_copies = kernel.only_copies};
    model_.set(group_size, grid.group_size);
    model_.set(group_count, grid.groups);
  }

  void run() {
    clock_.start_launch();
    for (std::uint32_t group = grid_.groups; group-- > 0;) run_group(group);
  }

 private:
  void run_group(std::uint32_t group) {
    Block shared(grid_.shared_bytes);
    clock_.start_group();
    clock_.start_phase();
    // A thread that ends without a barrier hands its registers on to the next.
    std::size_t waiting = 0;
    for (std::uint32_t index = grid_.group_size; index-- > 0;) {
      Thread& thread = waiting < threads_.size() ? threads_[waiting] : threads_.emplace_back(model_);
      thread.next = 0;
      thread.shared = &shared;
      thread.set(thread_index, index);
      thread.set(group_index, group);
      waiting += reaches_barrier(thread);
    }
    while (waiting > 0) {
      check_barrier(waiting);
      clock_.start_phase();
      waiting = 0;
      for (std::uint32_t i = 0; i < grid_.group_size; ++i) waiting += reaches_barrier(threads_[i]);
    }
  }

  // Gives the thread its turn, which ends at a barrier or with the kernel.
  bool reaches_barrier(Thread& thread) {
    clock_.start_turn();
    thread.state = Thread::State::running;
    try {
      for (std::uint64_t count = 0; thread.state == Thread::State::running; ++count) {
        const Instruction& instruction = kernel_.instructions[thread.next++];
        if (count == most_instructions_in_a_turn) throw Fault("the thread does not end");
        if (thread.get<bool>(instruction.guard) != instruction.guard_is_negated)
          instruction.operation(thread, instruction);
      }
    } catch (const Fault& fault) {
      throw at(thread, fault.what());
    }
    return thread.state == Thread::State::at_barrier;
  }

  void check_barrier(std::size_t waiting) const {
    const Thread& one = *std::ranges::find(threads_, Thread::State::at_barrier, &Thread::state);
    const auto is_there = [&](const Thread& thread) { return thread.next == one.next; };
    if (waiting != grid_.group_size || !std::ranges::all_of(threads_, is_there))
      throw at(one, "a barrier that not all threads of the group reach");
  }

  Fault at(const Thread& thread, std::string_view problem) const {
    return Fault(fmt::format("{}, in thread {} of group {} at `{}`", problem, thread.registers[thread_index],
                             thread.registers[group_index], kernel_.statements[thread.next - 1]));
  }

  const Kernel& kernel_;
  Grid grid_;
  Clock& clock_;
  Thread model_;
  std::deque<Thread> threads_;
};

}  // namespace

std::byte* Thread::access(const Instruction& instruction, int place, std::size_t size, Access access) {
  const Address address((registers[instruction.operands[place]] & instruction.base_mask) +
                        instruction.offset);
  if ((address.offset & (size - 1)) != 0) throw Fault(fmt::format("misaligned access to {} bytes", size));
  if (address.region == Address::parameters || address.region == Address::local) {
    std::vector<std::byte>& own = address.region == Address::local ? local : parameters;
    check_bounds(address.offset, size, own.size());
    if (address.region == Address::local) global->count_stack_access(size);
    return &own[address.offset];
  }
  Block& block = address.region == Address::shared ? *shared : global->block_at(address);
  if (address.region != Address::shared) global->count(block, size, access);
  return block.access(address.offset, size, only_copies && access == Access::read ? Access::copy : access,
                      global->clock());
}

void run(const Kernel& kernel, const Grid& grid, const std::vector<std::byte>& parameters, Memory& memory) {
  Launch(kernel, grid, parameters, memory).run();
}

}  // namespace femto::ptx

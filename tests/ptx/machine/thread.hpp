#pragma once

// A kernel as the interpreter runs it, and the state of one of its threads.

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "ptx/machine/memory.hpp"

namespace femto::ptx {

struct Instruction;
struct Thread;

using Operation = void (*)(Thread&, const Instruction&);
using Register = std::uint32_t;

/// The registers that every kernel has.
enum : Register { always, thread_index, group_size, group_index, group_count, fixed_registers };

struct Instruction {
  Operation operation = nullptr;
  /// In PTX's order, with vectors spelt out. Numbers live in registers too, and an address is its base.
  std::array<Register, 5> operands{};
  Register guard = always;
  bool guard_is_negated = false;
  /// What an address adds to its base, with the start of its state space; or where a branch leads.
  std::uint64_t offset = 0;
  /// Bases in shared memory have 32 bits.
  std::uint64_t base_mask = ~std::uint64_t{0};
};

struct Kernel {
  std::vector<Instruction> instructions;
  std::vector<std::string_view> statements;  ///< their text, for messages
  std::vector<std::uint64_t> registers;      ///< as a thread finds them

  struct Parameter {
    std::size_t offset, size;
  };
  std::vector<Parameter> parameters;
  std::size_t parameter_bytes = 0;  ///< with those of the functions that it calls
  std::size_t local_bytes = 0;
  std::size_t max_group_size = 1024;
  bool only_copies = false;  ///< so, like the runtime's copies, it may read bytes that were never written
};

struct Thread {
  enum class State { running, at_barrier, finished };

  /// A register has 64 bits, of which those above an instruction's type are ignored.
  template <class T>
  T get(Register source) const {
    const std::uint64_t bits = registers[source];
    if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<double>(bits);
    } else if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    } else if constexpr (std::is_same_v<T, bool>) {
      return (bits & 1) != 0;
    } else {
      return static_cast<T>(bits);
    }
  }

  /// Signed integers are extended, as PTX asks where a register is wider than the type.
  template <class T>
  void set(Register target, T value) {
    if constexpr (std::is_same_v<T, double>) {
      registers[target] = std::bit_cast<std::uint64_t>(value);
    } else if constexpr (std::is_same_v<T, float>) {
      registers[target] = std::bit_cast<std::uint32_t>(value);
    } else {
      registers[target] = static_cast<std::uint64_t>(+value);
    }
  }

  /// The bytes at the address in the instruction's operand `place`. Throws `Fault` if a check fails.
  std::byte* access(const Instruction& instruction, int place, std::size_t size, Access access);

  std::vector<std::uint64_t> registers;
  std::vector<std::byte> parameters, local;
  Block* shared = nullptr;
  Memory* global = nullptr;
  std::size_t next = 0;  ///< the instruction to run
  State state = State::running;
  bool carry = false, only_copies = false;
};

}  // namespace femto::ptx

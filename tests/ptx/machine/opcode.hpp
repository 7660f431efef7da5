#pragma once

// From the name of a PTX instruction to the function that carries it out. NVIDIA's "Parallel Thread Execution
// ISA" defines each. Only those that nvcc makes of femto's kernels, and their near kin, are known.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ptx/machine/thread.hpp"

namespace femto::ptx {

/// `ld.global.v2.f32` has the name "ld", the space "global", the width 2 and the type "f32".
struct Opcode {
  explicit Opcode(std::string_view text);

  std::string name;  ///< with every modifier that has no member below, as in "fma.rn"
  std::string_view space;
  std::string_view type, source_type;  ///< only `cvt` has the second
  int width = 1;
};

/// Each returns null if the opcode is not one of its own.
Operation integer_operation(const Opcode& opcode);
Operation real_operation(const Opcode& opcode);
Operation comparison(const Opcode& opcode);
Operation conversion(const Opcode& opcode);
Operation memory_operation(const Opcode& opcode);

/// `mov` between one register and a vector of `parts` narrower ones.
Operation packing(const Opcode& opcode, std::size_t parts, bool unpacks);

/// The operation that sets the first operand to `function` of the others, which have these types.
template <class... Sources, class Function>
Operation computing(Function /*function*/) {
  return [](Thread& thread, const Instruction& instruction) {
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      thread.set(instruction.operands[0], Function()(thread.get<Sources>(instruction.operands[i + 1])...));
    }(std::index_sequence_for<Sources...>());
  };
}

/// These call `choose` with a value of the C++ type that PTX names so, or return null if it is none of
/// theirs.
Operation for_integer(std::string_view type, auto choose) {
  if (type == "s8") return choose(std::int8_t());
  if (type == "s16") return choose(std::int16_t());
  if (type == "s32") return choose(std::int32_t());
  if (type == "s64") return choose(std::int64_t());
  if (type == "u8" || type == "b8") return choose(std::uint8_t());
  if (type == "u16" || type == "b16") return choose(std::uint16_t());
  if (type == "u32" || type == "b32") return choose(std::uint32_t());
  if (type == "u64" || type == "b64") return choose(std::uint64_t());
  return nullptr;
}
Operation for_real(std::string_view type, auto choose) {
  if (type == "f32") return choose(float());
  if (type == "f64") return choose(double());
  return nullptr;
}
Operation for_number(std::string_view type, auto choose) {
  return type.starts_with('f') ? for_real(type, choose) : for_integer(type, choose);
}

}  // namespace femto::ptx

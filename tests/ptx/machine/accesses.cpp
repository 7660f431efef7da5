// Loads, stores and atomic operations.

#include <algorithm>
#include <cstring>

#include "ptx/machine/opcode.hpp"

namespace femto::ptx {
namespace {

template <class T, int width, Access access>
void load(Thread& thread, const Instruction& instruction) {
  T values[width];
  std::memcpy(values, thread.access(instruction, width, sizeof values, access), sizeof values);
  for (int i = 0; i < width; ++i) thread.set(instruction.operands[i], values[i]);
}

template <class T, int width, Access access>
void store(Thread& thread, const Instruction& instruction) {
  T values[width];
  for (int i = 0; i < width; ++i) values[i] = thread.get<T>(instruction.operands[i + 1]);
  std::memcpy(thread.access(instruction, 0, sizeof values, access), values, sizeof values);
}

template <class T, int width>
Operation transfer(std::string_view name) {
  if (name == "ld") return load<T, width, Access::read>;
  if (name == "st") return store<T, width, Access::write>;
  if constexpr (width == 1) {
    if (name == "ld.volatile") return load<T, 1, Access::atomic_read>;
    if (name == "st.volatile") return store<T, 1, Access::atomic_write>;
  }
  return nullptr;
}

// Stores `update(old, b, c)`, where b and c are the operands after the address, and gives the old value.
template <class T, class Update>
Operation atomically(Update /*update*/) {
  return [](Thread& thread, const Instruction& instruction) {
    std::byte* const bytes = thread.access(instruction, 1, sizeof(T), Access::atomic_update);
    T old;
    std::memcpy(&old, bytes, sizeof old);
    const T updated =
        Update()(old, thread.get<T>(instruction.operands[2]), thread.get<T>(instruction.operands[3]));
    std::memcpy(bytes, &updated, sizeof updated);
    thread.set(instruction.operands[0], old);
  };
}

template <class T>
Operation atomic_operation(std::string_view name) {
  if (name == "atom.add") return atomically<T>([](T old, T b, T) { return T(std::uint64_t(old) + b); });
  if (name == "atom.min") return atomically<T>([](T old, T b, T) { return std::min(old, b); });
  if (name == "atom.max") return atomically<T>([](T old, T b, T) { return std::max(old, b); });
  if (name == "atom.cas") return atomically<T>([](T old, T b, T c) { return old == b ? c : old; });
  return nullptr;
}

}  // namespace

Operation memory_operation(const Opcode& opcode) {
  if (opcode.name.starts_with("atom."))
    return for_integer(opcode.type, [&]<class T>(T) { return atomic_operation<T>(opcode.name); });
  return for_number(opcode.type, [&]<class T>(T) {
    return opcode.width == 1   ? transfer<T, 1>(opcode.name)
           : opcode.width == 2 ? transfer<T, 2>(opcode.name)
                               : transfer<T, 4>(opcode.name);
  });
}

}  // namespace femto::ptx

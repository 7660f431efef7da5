// Instructions on integers, bits and predicates.

#include <algorithm>
#include <functional>

#include "ptx/machine/opcode.hpp"

namespace femto::ptx {
namespace {

using U32 = std::uint32_t;
using U64 = std::uint64_t;

template <class T>
constexpr U32 bits_in = 8 * sizeof(T);

constexpr U64 low_bits(U32 count) { return count >= 64 ? ~U64{0} : (U64{1} << count) - 1; }

// Holds any product of two values of T.
template <class T>
using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;

// The low bits of these results depend only on the operands' low bits, so one function serves every type.
Operation wrapping_operation(std::string_view name) {
  if (name == "add") return computing<U64, U64>(std::plus());
  if (name == "sub") return computing<U64, U64>(std::minus());
  if (name == "mul.lo") return computing<U64, U64>(std::multiplies());
  if (name == "mad.lo") return computing<U64, U64, U64>([](U64 a, U64 b, U64 c) { return a * b + c; });
  if (name == "neg") return computing<U64>(std::negate());
  if (name == "and") return computing<U64, U64>(std::bit_and());
  if (name == "or") return computing<U64, U64>(std::bit_or());
  if (name == "xor") return computing<U64, U64>(std::bit_xor());
  if (name == "not") return computing<U64>(std::bit_not());
  if (name == "shl")
    return computing<U64, U32>([](U64 a, U32 places) { return places < 64 ? a << places : 0; });
  return nullptr;
}

template <class T>
Operation arithmetic(std::string_view name) {
  if (name == "min") return computing<T, T>([](T a, T b) { return std::min(a, b); });
  if (name == "max") return computing<T, T>([](T a, T b) { return std::max(a, b); });
  if (name == "abs") return computing<T>([](T a) { return a > 0 ? U64(a) : -U64(a); });
  if (name == "mul.wide") return computing<T, T>([](T a, T b) { return U64(a) * U64(b); });
  if (name == "mad.wide") return computing<T, T, U64>([](T a, T b, U64 c) { return U64(a) * U64(b) + c; });
  if (name == "mul.hi") return computing<T, T>([](T a, T b) { return T(Wide<T>(a) * b >> bits_in<T>); });
  // A GPU does not trap on a division by zero, and nvcc may divide before it looks at the divisor.
  if (name == "div") return computing<T, T>([](T a, T b) { return b == 0 ? T(-1) : T(Wide<T>(a) / b); });
  if (name == "rem") return computing<T, T>([](T a, T b) { return b == 0 ? T(-1) : T(Wide<T>(a) % b); });
  return nullptr;
}

template <class T>
Operation bit_operation(std::string_view name) {
  using Unsigned = std::make_unsigned_t<T>;
  if (name == "shr")
    return computing<T, U32>([](T a, U32 places) { return T(Wide<T>(a) >> std::min(places, 64U)); });
  if (name == "popc") return computing<Unsigned>([](Unsigned a) { return std::popcount(a); });
  if (name == "clz") return computing<Unsigned>([](Unsigned a) { return std::countl_zero(a); });
  if (name == "bfi") {
    return computing<U64, U64, std::uint8_t, std::uint8_t>([](U64 field, U64 into, U32 first, U32 count) {
      if (first >= bits_in<T>) return into;
      const U64 mask = low_bits(count) << first;
      return (into & ~mask) | (field << first & mask);
    });
  }
  if (name == "bfe" && std::is_unsigned_v<T>) {
    return computing<Unsigned, std::uint8_t, std::uint8_t>(
        [](U64 a, U32 first, U32 count) { return first >= bits_in<T> ? 0 : a >> first & low_bits(count); });
  }
  return nullptr;
}

// Each nibble of the selector picks one of the eight bytes, or with its top bit that byte's sign.
U32 permute_bytes(U32 low, U32 high, U32 selector) {
  U32 result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const auto byte = static_cast<U32>((U64{high} << 32 | low) >> 8 * (selector & 7) & 0xFF);
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

// Arithmetic on words of 32 bits with a carry, which the reduction of large angles uses.
enum class Chain { add, subtract, add_low_product, add_high_product };

template <Chain chain, bool takes_carry, bool gives_carry>
void carrying(Thread& thread, const Instruction& instruction) {
  const auto operand = [&](int place) -> U64 { return thread.get<U32>(instruction.operands[place]); };
  const U64 a = operand(1), b = operand(2), carry = takes_carry && thread.carry;
  const U64 result = chain == Chain::add               ? a + b + carry
                     : chain == Chain::subtract        ? a - b - carry
                     : chain == Chain::add_low_product ? (a * b & low_bits(32)) + operand(3) + carry
                                                       : (a * b >> 32) + operand(3) + carry;
  if (gives_carry) thread.carry = result >> 32 != 0;
  thread.set(instruction.operands[0], result);
}

template <Chain chain>
Operation chained(std::string_view name, const std::string& stem, const std::string& half = "") {
  if (name == stem + half + ".cc") return carrying<chain, false, true>;
  if (name == stem + "c" + half + ".cc") return carrying<chain, true, true>;
  if (name == stem + "c" + half) return carrying<chain, true, false>;
  return nullptr;
}

Operation word_operation(std::string_view name) {
  if (name == "prmt")
    return computing<U32, U32, U32>([](U32 a, U32 b, U32 selector) { return permute_bytes(a, b, selector); });
  for (const Operation operation : {chained<Chain::add>(name, "add"), chained<Chain::subtract>(name, "sub"),
                                    chained<Chain::add_low_product>(name, "mad", ".lo"),
                                    chained<Chain::add_high_product>(name, "mad", ".hi")}) {
    if (operation != nullptr) return operation;
  }
  return nullptr;
}

template <int parts, int part_bits>
Operation packing_of(bool unpacks) {
  if (unpacks) {
    return [](Thread& thread, const Instruction& instruction) {
      const auto whole = thread.get<U64>(instruction.operands[parts]);
      for (int i = 0; i < parts; ++i) thread.set(instruction.operands[i], whole >> i * part_bits);
    };
  }
  return [](Thread& thread, const Instruction& instruction) {
    U64 whole = 0;
    for (int i = 0; i < parts; ++i)
      whole |= (thread.get<U64>(instruction.operands[i + 1]) & low_bits(part_bits)) << i * part_bits;
    thread.set(instruction.operands[0], whole);
  };
}

}  // namespace

Operation integer_operation(const Opcode& opcode) {
  const std::string_view name = opcode.name;
  // These two move bits, whatever they stand for.
  if (name == "mov") return computing<U64>(std::identity());
  if (name == "selp")
    return computing<U64, U64, bool>([](U64 a, U64 b, bool first) { return first ? a : b; });
  if (opcode.type.starts_with('f')) return nullptr;

  if (const Operation operation = wrapping_operation(name)) return operation;
  if (const Operation operation = opcode.type.ends_with("32") ? word_operation(name) : nullptr)
    return operation;
  return for_integer(opcode.type, [&]<class T>(T) {
    const Operation operation = arithmetic<T>(name);
    return operation != nullptr ? operation : bit_operation<T>(name);
  });
}

Operation packing(const Opcode& opcode, std::size_t parts, bool unpacks) {
  if (opcode.type == "b64" && parts == 2) return packing_of<2, 32>(unpacks);
  if (opcode.type == "b64" && parts == 4) return packing_of<4, 16>(unpacks);
  if (opcode.type == "b32" && parts == 2) return packing_of<2, 16>(unpacks);
  return nullptr;
}

}  // namespace femto::ptx

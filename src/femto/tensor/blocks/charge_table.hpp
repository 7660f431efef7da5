#pragma once

// Charges in inner loops: sums without divisions, and a table without pointers to chase.

#include <bit>
#include <cstring>

#include "femto/tensor/blocks/shape.hpp"

namespace femto::tensor {

/// sign times a state's charge, ready for `add_reduced`. Throws `InputError` if sums of such could overflow.
inline Charge reduced(int sign, const Charge& charge, const Charge& moduli) {
  const Charge result = add_charges({}, sign, charge, moduli);
  for (const std::int32_t number : result) {
    if (number < -(1 << 24) || number > 1 << 24)
      throw InputError("the quantum numbers of a packed tensor must not pass 2^24");
  }
  return result;
}

/// `add_charges` for two that are already within their moduli.
inline Charge add_reduced(const Charge& first, const Charge& second, const Charge& moduli) {
  Charge sum;
  for (std::size_t i = 0; i < sum.size(); ++i) {
    const auto plain = static_cast<std::int32_t>(static_cast<std::uint32_t>(first[i]) + second[i]);
    sum[i] = plain - (moduli[i] & -static_cast<std::int32_t>(plain >= moduli[i]));
  }
  return sum;
}

/// Numbers charges in the order in which they are added.
class ChargeTable {
 public:
  static constexpr std::uint32_t absent = 0xffffffff;

  std::uint32_t find(const Charge& charge) const { return slots_[slot_of(charge)]; }
  std::uint32_t add(const Charge& charge) {
    if (const std::uint32_t known = find(charge); known != absent) return known;
    charges_.push_back(charge);
    const auto number = static_cast<std::uint32_t>(size() - 1);
    // A sparse table answers most searches for what is absent without a comparison.
    const bool grows = 8 * size() > slots_.size();
    if (grows) slots_.assign(2 * slots_.size(), absent);
    for (std::uint32_t i = grows ? 0 : number; i <= number; ++i) slots_[slot_of(charges_[i])] = i;
    return number;
  }

  std::size_t size() const { return charges_.size(); }
  const std::vector<Charge>& charges() const { return charges_; }

 private:
  std::size_t slot_of(const Charge& charge) const {
    const auto words = std::bit_cast<std::array<std::uint64_t, 4>>(charge);
    std::uint64_t hash = words[0] * 0x9e3779b97f4a7c15 + words[1] * 0xc2b2ae3d27d4eb4f +
                         words[2] * 0x165667b19e3779f9 + words[3] * 0xd6e8feb86659fd93;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15 >> 32;
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = hash & mask;
    while (slots_[slot] != absent && std::memcmp(&charges_[slots_[slot]], &charge, sizeof charge) != 0)
      slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<Charge> charges_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, absent);
};

}  // namespace femto::tensor

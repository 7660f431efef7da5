#include "femto/tensor/blocks/shape.hpp"

#include <algorithm>
#include <utility>

namespace femto::tensor {

std::vector<Leg> BlockShape::legs_of(const Indices& numbers) const {
  std::vector<Leg> chosen;
  for (const int number : numbers) chosen.push_back(legs.at(number));
  return chosen;
}

void BlockShape::validate() const {
  for (int i = 0; i < std::ssize(legs); ++i) {
    const std::string leg = "leg " + std::to_string(i);
    if (legs[i].space == nullptr) throw InputError(leg + " has no space");
    if (legs[i].sign != 1 && legs[i].sign != -1) throw InputError(leg + " needs a sign of 1 or -1");
    if (legs[i].space->moduli != moduli()) throw InputError(leg + " has other moduli than leg 0");
    if (std::ranges::count(rows, i) + std::ranges::count(columns, i) != 1)
      throw InputError(leg + " must be among the rows or the columns, once");
  }
  if (rows.size() + columns.size() != legs.size())
    throw InputError("the rows or columns name a leg that is not there");
  if (std::ranges::min(moduli()) < 0) throw InputError("a modulus is negative");
  if (piece_elements < 1) throw InputError("a piece needs at least one element");
  Indices paired;
  for (const std::array<int, 2>& pair : antisymmetric) {
    if (std::ranges::search(rows, pair).empty() && std::ranges::search(columns, pair).empty())
      throw InputError("antisymmetric legs must follow one another among the rows or the columns");
    if (legs[pair[0]] != legs[pair[1]]) throw InputError("antisymmetric legs need the same space and sign");
    for (const int leg : pair) {
      if (std::ranges::count(paired, leg) > 0) throw InputError("a leg is in two antisymmetric pairs");
      paired.push_back(leg);
    }
  }
}

Charge add_charges(const Charge& first, int sign, const Charge& second, const Charge& moduli) {
  Charge sum;
  for (std::size_t i = 0; i < sum.size(); ++i) {
    std::int64_t value = first[i] + std::int64_t{sign} * second[i];
    if (moduli[i] > 0) value = (value % moduli[i] + moduli[i]) % moduli[i];
    if (!std::in_range<std::int32_t>(value)) throw InputError("a sum of quantum numbers passes 2^31");
    sum[i] = static_cast<std::int32_t>(value);
  }
  return sum;
}

}  // namespace femto::tensor

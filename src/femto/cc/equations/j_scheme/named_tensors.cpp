#include "femto/cc/equations/j_scheme/named_tensors.hpp"

namespace femto::cc {

Grouping Grouping::natural(std::string_view kind) {
  Grouping made{};
  for (int leg = 0; leg < std::ssize(kind); ++leg) made.legs[leg >= std::ssize(kind) / 2].push_back(leg);
  for (const int side : {0, 1})
    made.is_packed[side] = made.legs[side].size() > 1 && kind[made.legs[side][0]] == kind[made.legs[side][1]];
  return made;
}

std::vector<int> Grouping::all_legs() const {
  std::vector<int> all = legs[0];
  all.insert(all.end(), legs[1].begin(), legs[1].end());
  return all;
}

LegGroup OrbitSpaces::group(std::string_view kind, std::span<const int> legs, bool is_packed) const {
  LegGroup made{.is_packed = is_packed};
  for (const int leg : legs) made.legs.push_back({at(kind[leg]), leg < std::ssize(kind) / 2 ? 1 : -1});
  return made;
}

std::shared_ptr<CoupledLayout> OrbitSpaces::layout(std::string_view kind,
                                                   const std::set<QuantumNumbers>* only) const {
  const auto [legs, is_packed] = Grouping::natural(kind);
  return std::make_shared<CoupledLayout>(group(kind, legs[0], is_packed[0]),
                                         group(kind, legs[1], is_packed[1]), only);
}

}  // namespace femto::cc

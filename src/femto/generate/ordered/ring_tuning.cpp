#include "femto/generate/ordered/ring_tuning.hpp"

#include <algorithm>

#include "femto/generate/ordered/ring_plan.hpp"

namespace femto::generate {

bool RingTuning::fits(const RingPlan& plan) const {
  const std::size_t grid_values = (plan.first_group().collision.dimensions() - 1) * GridShape::size;
  const auto map_fits = [&](const Map& map, const Ring& ring) {
    return map.probability > 0 && map.grids.size() == grid_values &&
           (map.coefficients.empty() || map.coefficients.size() == ring.features());
  };
  std::vector<int> uses(plan.classes.size());
  for (const Set& set : sets) {
    if (set.classes.empty() || set.classes.size() != set.class_probabilities.size()) return false;
    for (const std::uint32_t index : set.classes) {
      if (index >= uses.size() || plan.classes[index].shape != plan.classes[set.classes[0]].shape)
        return false;
      ++uses[index];
    }
    if (!std::ranges::equal(set.maps, plan.shapes[plan.classes[set.classes[0]].shape], map_fits))
      return false;
  }
  return std::ranges::count(uses, 1) == std::ssize(uses) && screening_level > 0 && first_maximum >= 0 &&
         maximum_weight >= 0;
}

}  // namespace femto::generate

#include "femto/cc/kernels/recouple.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::cc {

FEMTO_DEVICE void Recouple::operator()(compute::Group group) const {
  const TileSum sum = sums[group.index()];
  const compute::Span<const TileTerm> own = terms.slice(sum.first_term, sum.terms);
  group.for_each(sum.elements, [&](std::size_t element) {
    double total = 0;
    for (const TileTerm& term : own)
      total += term.coefficient * from[term.tile.at(places.address(), element)];
    to[sum.tile.at(places.address(), element)] += factor * total;
  });
}
FEMTO_KERNEL(Recouple);

}  // namespace femto::cc

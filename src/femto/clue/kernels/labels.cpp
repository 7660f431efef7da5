#include "femto/clue/kernels/labels.hpp"

#include "femto/clue/kernels/search.hpp"
#include "femto/compute/kernel.hpp"

namespace femto::clue {

template <class T>
FEMTO_DEVICE void Unsort<T>::operator()(compute::Item point) const {
  const auto i = static_cast<std::uint32_t>(point.index);
  const auto link = static_cast<std::int32_t>(parent[i]);
  const std::uint32_t is_root = link >> 31;  // all ones or none: a branch here would be a coin toss
  const std::uint32_t up = (i & is_root) | (link & ~is_root);
  const std::uint32_t to = row[i];
  ancestor[i] = up;
  density[to] = sorted_density[i];
  nearest_higher[to] = static_cast<std::int32_t>(row[up] | is_root);
  is_seed[to] = link == seed_parent;
}
FEMTO_KERNEL(Unsort<float>);
FEMTO_KERNEL(Unsort<double>);

// Whatever other threads have stored, an entry is always an ancestor, so the races cannot change the result.
FEMTO_DEVICE void FollowChains::operator()(compute::Item point) const {
  const auto above = [&](std::uint32_t place) { return compute::atomic_load(ancestor[place]); };
  auto place = static_cast<std::uint32_t>(point.index);
  std::uint32_t top = above(above(above(above(place))));
  while (above(top) != top) {
    const std::uint32_t higher = above(above(top));
    compute::atomic_store(ancestor[place], higher);
    place = top;
    top = higher;
  }
  const std::uint32_t top_row = row[top];
  const std::uint32_t number = seeds_before[top_row];
  const std::uint32_t is_seed = seeds_before[top_row + 1] - number;
  cluster[row[point.index]] = static_cast<std::int32_t>(number | (is_seed - 1));
  // Every member stores the same row, which is cheaper than a branch that picks one.
  if (is_seed != 0) compute::atomic_store(seeds[number], top_row);
}
FEMTO_KERNEL(FollowChains);

}  // namespace femto::clue

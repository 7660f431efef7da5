#include "femto/clue/kernels/search.hpp"

#include "femto/clue/kernels/neighbours.hpp"

namespace femto::clue {
namespace {

template <class T, bool Plane>
using DistanceFor = std::conditional_t<Plane, PlaneDistance<T>, AnyDistance<T>>;

/// Tells whether other points are higher than the lanes' own, in one comparison of densities.
template <class T>
class Height {
 public:
  FEMTO_INLINE Height(Lanes<T> density, Lanes<Whole<T>> tag) : density_(density), tag_(tag) {
    constexpr T below_one = 1 - compute::Limits<T>::epsilon / 2;
    const Lanes<T> smallest_step =
        select(density < compute::Limits<T>::min * 2, Lanes<T>(compute::Limits<T>::denorm_min), Lanes<T>(0));
    just_below_ = select(density > 0, min(density * below_one, density - smallest_step), density);
  }

  FEMTO_INLINE Mask<T> is_below(T density, Whole<T> tag) const {
    return select(tag_ < tag, just_below_, density_) < density;
  }

 private:
  Lanes<T> density_;
  Lanes<T> just_below_;  // the next lower number, where a larger tag can break a tie
  Lanes<Whole<T>> tag_;
};

}  // namespace

// The sum takes in the point itself, which is taken out afterwards: duplicates then get equal densities, as
// by definition they should, whatever the rounding.
template <class T, bool Plane>
FEMTO_DEVICE void SumDensity<T, Plane>::operator()(compute::Rows<T> rows) const {
  const DistanceFor<T, Plane> metric(space, rows);
  Lanes<T> total = 0;
  for (Run run(index, rows); run; run.advance(index)) {
    const Mask<T> in_run = run.lanes(rows);
    const Lanes<T> limit = select(in_run, Lanes<T>(largest_measure), Lanes<T>(-1));
    for_each_candidate<DistanceFor<T, Plane>::max_axes>(index, run, radius, [&](std::uint32_t j) {
      const Lanes<T> measure = metric.measure(j);
      const Mask<T> near = measure <= limit;
      if (shape == Kernel::Shape::flat) [[likely]] {
        total = select(near, total + weight[j], total);
      } else if (any(near)) {
        const Lanes<T> d = metric.distance(measure);
        const Lanes<T> share = exp(-decay * (shape == Kernel::Shape::gaussian ? d * d : d));
        total = select(near, total + share * weight[j], total);
      }
    });
  }
  const Lanes<T> own = rows.load(weight);
  rows.store(density, own + amplitude * (total - own));
}
FEMTO_KERNEL(SumDensity<float, true>);
FEMTO_KERNEL(SumDensity<float, false>);
FEMTO_KERNEL(SumDensity<double, true>);
FEMTO_KERNEL(SumDensity<double, false>);

template <class T, bool Plane>
FEMTO_DEVICE void FindNearestHigher<T, Plane>::operator()(compute::Rows<T> rows) const {
  using Places = Lanes<Whole<T>>;
  constexpr std::uint32_t max_axes = DistanceFor<T, Plane>::max_axes;
  constexpr T infinity = compute::Limits<T>::infinity;
  const DistanceFor<T, Plane> metric(space, rows);
  const Lanes<T> own = rows.load(density);
  const Height<T> height(own, rows.load(tag));
  const Mask<T> dense = own >= (sigma.empty() ? Lanes<T>(min_density) : min_density * rows.load(sigma));
  const Lanes<T> reach = select(dense, Lanes<T>(seeding_distance), Lanes<T>(outlier_distance));
  const T last_radius = seeding_distance > outlier_distance ? seeding_distance : outlier_distance;
  Places result = select(dense, Places(seed_parent), Places(outlier_parent));

  for (Run run(index, rows); run; run.advance(index)) {
    const Mask<T> in_run = run.lanes(rows);
    // Most points have a higher one close by, so a long reach is searched in growing steps.
    Lanes<T> best, second, gap;
    Places place = 0;
    constexpr int widening = 3;
    T radius = first_radius;
    for (;; radius = widening * radius < last_radius ? widening * radius : last_radius) {
      best = second = infinity;
      for_each_candidate<max_axes>(index, run, radius, [&](std::uint32_t j) {
        const Lanes<T> measure =
            select(height.is_below(density[j], tag[j]), metric.measure(j), Lanes<T>(infinity));
        place = select(measure < best, Places(static_cast<Whole<T>>(j)), place);
        second = min(second, max(measure, best));
        best = min(best, measure);
      });
      gap = metric.distance(best);
      if (!any(in_run & (gap > radius) & (reach > radius))) break;
    }
    const Mask<T> found = in_run & (gap <= reach);

    // Equal distances are settled in a pass of their own, which keeps roots and tags out of the one above.
    // Several measures can have the same root.
    const Mask<T> tied = found & (metric.distance(second) == gap);
    if (any(tied)) {
      const Lanes<T> limit = select(tied, best * (1 + 4 * compute::Limits<T>::epsilon), Lanes<T>(-1));
      Lanes<T> best_density = -infinity;
      Places best_tag = 0;
      for_each_candidate<max_axes>(index, run, radius, [&](std::uint32_t j) {
        const Lanes<T> measure = metric.measure(j);
        const Mask<T> close = (measure <= limit) & height.is_below(density[j], tag[j]);
        if (!any(close)) return;
        const Mask<T> wins = close & (metric.distance(measure) == gap) &
                             ((best_density < density[j]) |
                              ((best_density == density[j]) & (best_tag < tag[j]).template as<T>()));
        place = select(wins, Places(static_cast<Whole<T>>(j)), place);
        best_density = select(wins, Lanes<T>(density[j]), best_density);
        best_tag = select(wins, Places(tag[j]), best_tag);
      });
    }
    result = select(found, place, result);
  }
  rows.store(parent, result);
}
FEMTO_KERNEL(FindNearestHigher<float, true>);
FEMTO_KERNEL(FindNearestHigher<float, false>);
FEMTO_KERNEL(FindNearestHigher<double, true>);
FEMTO_KERNEL(FindNearestHigher<double, false>);

}  // namespace femto::clue

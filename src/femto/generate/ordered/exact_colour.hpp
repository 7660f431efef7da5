#pragma once

#include <deque>
#include <span>

#include "femto/generate/integrand/hard_event.hpp"
#include "femto/generate/integrand/stage.hpp"
#include "femto/generate/ordered/ring_plan.hpp"

namespace femto::generate {

/// A point that has passed the first rejection, with its particles on the legs of its group.
struct Survivor {
  std::uint32_t point;  ///< as in `PointKeys::points`
  std::uint32_t flow_class;
  double first_value;   ///< of the integrand, at leading colour
  double density;       ///< with which such a point is made and survives
  double chance;        ///< of its surviving the first rejection
  double bare_squared;  ///< its class's part of |M|^2 at alpha_s = 1
  std::array<Momentum, max_legs> momenta, centred;
  PartonStates states{};
};

/// Makes a survivor's weight exact in colour, and gives it helicities and a colour flow.
///
/// A survivor of the flow f draws helicities h by the squares |A_fh|^2 of its own ordered amplitude. Its
/// weight is then multiplied by |M_h|^2 / sum over f' of |A_f'h|^2. Summed over f, that is |M_h|^2, so
/// nothing is approximated, and yet the dear amplitudes are needed for one h alone. The two hands of massless
/// fermions are the exception: they are summed over, and then drawn from |M|^2.
class ExactColour {
 public:
  explicit ExactColour(const RingPlan& plan);

  /// Returns the operations that it took. `keys.points` is not used.
  double correct(StageClock& clock, const PointKeys& keys, std::span<Survivor> survivors) const;

 private:
  using Chosen = std::span<Survivor* const>;

  double draw_helicities(compute::Queue& queue, const PointKeys& keys, Chosen chosen) const;
  double weigh_exactly(compute::Queue& queue, const PointKeys& keys, Chosen chosen) const;
  void relabel(const PointKeys& keys, Survivor& survivor) const;
  const RingPlan::FlowClass& class_of(const Survivor& survivor) const {
    return plan_.classes[survivor.flow_class];
  }
  const RingPlan::Group& group_of(const Survivor& survivor) const {
    return plan_.groups[class_of(survivor).group];
  }

  const RingPlan& plan_;
  int legs_;
  std::deque<LazyProgram> helicities_;       // by ordered amplitude
  std::deque<LazyProgram> exact_, leading_;  // by family
};

/// Calls `visit(queue, chosen)` with the survivors of each value of `key`, in their order, as the tasks of
/// `Queue::for_each`.
template <class Key, class Visit>
void for_each_alike(compute::Queue& queue, std::span<Survivor> survivors, Key key, Visit visit) {
  std::map<std::uint32_t, std::vector<Survivor*>> by_key;
  for (Survivor& survivor : survivors) by_key[key(survivor)].push_back(&survivor);
  std::vector<std::span<Survivor* const>> sets;
  sets.reserve(by_key.size());
  for (const auto& [value, chosen] : by_key) sets.emplace_back(chosen);
  queue.for_each(sets.size(), [&](compute::Queue& own, std::size_t i) { visit(own, sets[i]); });
}

/// Columns that are filled on the host, and then brought to a device in one copy.
class OutgoingColumns {
 public:
  OutgoingColumns(std::size_t count, std::size_t rows) : count_(count), rows_(rows), values_(count * rows) {}

  double& operator()(std::size_t column, std::size_t row) { return values_[column * rows_ + row]; }
  void set_momentum(std::size_t leg, std::size_t row, const Momentum& p) {
    for (std::size_t i = 0; const double component : {p.e, p.x, p.y, p.z})
      (*this)(4 * leg + i++, row) = component;
  }

  /// The view lasts as long as this object.
  Columns<double> upload(compute::Queue& queue) {
    on_device_ = queue.upload(values_);
    return {on_device_.view().address(), count_, rows_, rows_};
  }

 private:
  std::size_t count_, rows_;
  std::vector<double> values_;
  compute::Buffer<double> on_device_;
};

}  // namespace femto::generate

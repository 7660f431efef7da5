#include "femto/generate/ordered/ring_sampler.hpp"

#include <algorithm>

#include "femto/compute/share_out.hpp"
#include "femto/generate/ordered/ring_batch.hpp"

namespace femto::generate {

void RatioSums::add(const RatioSums& other) {
  survivors += other.survivors, operations += other.operations;
  weight += other.weight, ratio += other.ratio, ratio2 += other.ratio2;
  points += other.points, nonzero_points += other.nonzero_points;
  tail.add(other.tail);
}

void RingResult::add(const RingResult& other) {
  points += other.points;
  invalid_points += other.invalid_points;
  moments.add(other.moments);
  ratios.add(other.ratios);
  first_tail.add(other.first_tail), exact_tail.add(other.exact_tail);
  training_points.insert(training_points.end(), other.training_points.begin(), other.training_points.end());
  training_inputs.insert(training_inputs.end(), other.training_inputs.begin(), other.training_inputs.end());
  times.add(other.times);
}

RingSampler::RingSampler(const Device& device, const Problem& problem, RingPlan plan,
                         std::span<const QcdInputs> inputs)
    : device_(device),
      problem_(problem),
      plan_(std::move(plan)),
      qcd_(inputs),
      queue_(device.queue()),
      first_weight_(queue_, problem, plan_, inputs),
      exact_colour_(plan_),
      integrands_(plan_.groups.size()) {}

const Integrand& RingSampler::integrand_of(compute::Queue& queue, std::uint32_t group) const {
  LazyIntegrand& lazy = integrands_[group];
  std::call_once(lazy.once, [&] {
    compute::Queue own = queue.sibling();  // a task of a convoy must not wait while it holds a lock
    lazy.integrand.emplace(own, problem_, *plan_.groups[group].group, qcd_);
  });
  return *lazy.integrand;
}

void RingSampler::use(const RingTuning& tuning) {
  std::vector<Ring> rings;
  std::vector<double> probabilities, cumulative = {0}, grids, coefficients;
  std::vector<ClassRange> ranges;
  std::vector<ClassChoice> choices;
  for (const RingTuning::Set& set : tuning.sets) {
    const auto first_choice = static_cast<std::uint32_t>(choices.size());
    double before = 0;
    for (std::size_t i = 0; i < set.classes.size(); before += set.class_probabilities[i++])
      choices.push_back({before, set.class_probabilities[i], set.classes[i]});
    const std::vector<Ring>& shape = plan_.shapes[plan_.classes[set.classes[0]].shape];
    rings.insert(rings.end(), shape.begin(), shape.end());
    for (const RingTuning::Map& map : set.maps) {
      probabilities.push_back(map.probability);
      cumulative.push_back(cumulative.back() + map.probability);
      grids.insert(grids.end(), map.grids.begin(), map.grids.end());
      coefficients.insert(coefficients.end(), map.coefficients.begin(), map.coefficients.end());
      // An estimate that is not a number lets every point through.
      coefficients.resize(probabilities.size() * shape[0].features(), NAN);
      ranges.push_back({first_choice, static_cast<std::uint32_t>(choices.size())});
    }
  }
  cumulative.pop_back();
  tables_ = {};
  maps_ = {.collision = plan_.first_group().collision,
           .rings = tables_.add(queue_, rings),
           .probabilities = tables_.add(queue_, probabilities),
           .grids = tables_.add(queue_, grids),
           .coefficients = tables_.add(queue_, coefficients),
           .level = tuning.screening_level};
  cumulative_ = tables_.add(queue_, cumulative);
  class_ranges_ = tables_.add(queue_, ranges);
  class_choices_ = tables_.add(queue_, choices);
  queue_.wait();
}

// A batch should have enough survivors to fill the lanes of their groups. Training has few, and its passes
// are short, so there the batches are small enough for many workers to share.
double RingSampler::points_per_batch(RingPass::Goal goal) const {
  const double on_cpu = goal == RingPass::Goal::train    ? 1 << 15
                        : goal == RingPass::Goal::survey ? 1 << 17
                                                         : 1 << 19;
  return std::max(on_cpu, points_to_fill_gpu(device_, 1 << 21));
}

RingResult RingSampler::run_batch(compute::Queue& queue, const RingPass& pass, BatchCutter::Interval cut,
                                  std::uint64_t all_points) const {
  return Batch(*this, queue, pass, cut, all_points).run();
}

RingResult RingSampler::run(const RingPass& pass, std::uint64_t points,
                            const std::function<void(double)>& done) const {
  constexpr std::size_t batches_per_worker = 16;  // a second or two
  // Sums depend on where a batch ends, so they are always cut as for two workers.
  BatchCutter cutter({0, points}, {{static_cast<double>(points), points_per_batch(pass.goal)}}, 2);
  RingResult total;
  while (total.points < points) {
    const auto cuts = cutter.next(batches_at_once(device_, batches_per_worker));
    for (const RingResult& result : compute::share_out(
             device_, cuts.size(), compute::Deliver::to_all_ranks,
             [&](compute::Queue& queue, std::size_t i) { return run_batch(queue, pass, cuts[i], points); }))
      total.add(result);
    done(static_cast<double>(total.points) / static_cast<double>(points));
  }
  return total;
}

}  // namespace femto::generate

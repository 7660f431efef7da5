#include "femto/generate/sampling/integration.hpp"

#include <algorithm>
#include <cmath>
#include <future>
#include <limits>

#include "femto/compute/share_out.hpp"
#include "femto/core/broadcast.hpp"

namespace femto::generate {
namespace {

std::vector<QcdInputs> qcd_inputs_on(const Device& device, const RunSetup& setup) {
  compute::Queue queue = device.queue();
  return load_qcd_inputs(queue, setup);
}

// Gives the other ranks the counts of the batches that only the first has.
void share_counts(const Ranks& ranks, std::vector<EventBatch>& batches) {
  std::vector<EventBatch::Counts> counts(batches.size());
  std::ranges::transform(batches, counts.begin(), &EventBatch::counts);
  counts = from_first_rank(ranks, std::move(counts));
  batches.resize(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i) batches[i].counts = counts[i];
}

}  // namespace

Integration::Integration(const Device& device, Problem problem, Progress& progress)
    : problem_(std::move(problem)),
      qcd_(qcd_inputs_on(device, problem_.setup)),
      sampler_(device, problem_, qcd_, progress) {
  for (RingPlan& plan : RingPlan::for_problem(problem_, device, progress))
    rings_.emplace_back(device, problem_, std::move(plan), qcd_);
}

bool Integration::has_rings_of(const Tuning& tuning) const {
  return std::ranges::equal(tuning.rings, rings_, [](const RingTuning& ring, const RingSampler& sampler) {
    return ring.fits(sampler.plan());
  });
}

void Integration::adopt(Tuning tuning) {
  tuning_ = std::move(tuning);
  sampler_.use(tuning_.mixtures);
  for (std::size_t i = 0; i < rings_.size(); ++i) rings_[i].use(tuning_.rings[i]);
}

std::vector<double> Integration::probe() const {
  constexpr std::uint64_t probe_points = 1024;
  std::vector<double> sums(tuning_.mixtures.size());
  sampler_.run({.goal = Pass::Goal::survey}, sums.empty() ? 0 : probe_points, [&](const BatchResult& batch) {
    for (std::size_t g = 0; g < sums.size(); ++g) sums[g] += batch.moments[g].magnitude;
  });
  for (std::size_t i = 0; i < rings_.size(); ++i) {
    constexpr double one_in = 16;  // of the first weights are made exact
    const RingPass pass{.exact_level = one_in * tuning_.rings[i].screening_level};
    sums.push_back(rings_[i].run(pass, probe_points, [](double) {}).moments.magnitude);
  }
  return sums;
}

StoredTuning Integration::stored() const {
  StoredTuning stored{.tuning = tuning_, .probe = probe()};
  for (const SubprocessGroup& group : problem_.groups) stored.groups.push_back(group.name);
  return stored;
}

EventBatch Integration::run_batch(compute::Queue& queue, const Stream& stream, const Interleaving& parts,
                                  BatchCutter::Interval cut) const {
  const compute::Traffic before = queue.traffic();
  const std::vector<double> maxima = tuning_.maxima_of_parts();
  EventBatch batch{.counts = {.points = cut.end - cut.first}};
  for (std::size_t part = 0; part < maxima.size(); ++part) {
    const BatchCutter::Interval own{parts.count_before(part, cut.first), parts.count_before(part, cut.end)};
    if (own.first == own.end) continue;
    const auto take = [&](auto result) {
      for (HardEvent& hard : result.events) {
        hard.point = parts.place_of(part, hard.point, cut.end);
        hard.event.weight /= parts.share(part);
        for (double& weight : hard.event.variation_weights) weight /= parts.share(part);
        batch.events.push_back(std::move(hard));
      }
      batch.counts.invalid_points += result.invalid_points;
      batch.times.add(result.times);
    };
    const double maximum = stream.weighted ? 0 : maxima[part];
    if (part == 0) {
      take(sampler_.run_batch(
          queue,
          {Pass::Goal::events, stream.seed, stream.number, maximum, stream.two_steps, !stream.weighted},
          {&own, 1}, own.end));
      continue;
    }
    const double first_maximum =
        stream.weighted ? std::numeric_limits<double>::min() : tuning_.rings[part - 1].first_maximum;
    take(rings_[part - 1].run_batch(queue,
                                    {.goal = RingPass::Goal::events,
                                     .seed = stream.seed,
                                     .stream = first_stream_of(part - 1) + stream.number,
                                     .exact_level = first_maximum,
                                     .weight_unit = maximum,
                                     .unweights = !stream.weighted},
                                    own, own.end));
  }
  std::ranges::sort(batch.events, {}, &HardEvent::point);
  batch.counts.events = batch.events.size();
  batch.bytes_to_host = queue.traffic().bytes_to_host - before.bytes_to_host;
  batch.bytes_to_device = queue.traffic().bytes_to_device - before.bytes_to_device;
  return batch;
}

// Each part gets points in proportion to its own maximum weight, so that their sum is the maximum of all.
void Integration::draw_events(Stream& stream, const std::function<std::uint64_t()>& missing,
                              const std::function<void(EventBatch&)>& take) const {
  const double efficiency =
      stream.weighted ? tuning_.nonzero_fraction
                      : std::min(tuning_.mean_magnitude / tuning_.maximum_weight, tuning_.nonzero_fraction);
  const Interleaving parts(tuning_.maxima_of_parts());
  // A weighted event comes from every few points, so batches of rings must be as small as those of channels.
  constexpr double most_events_per_batch = 32768;
  double batch_points = parts.share(0) > 0 ? sampler_.points_per_batch() / parts.share(0) : HUGE_VAL;
  if (device().least_gpu_memory() > 0)
    batch_points = std::min(batch_points, 4 * most_events_per_batch / efficiency);
  double operations = parts.share(0) * sampler_.operations_per_point();
  for (std::size_t i = 0; i < rings_.size(); ++i) {
    batch_points =
        std::min({batch_points, rings_[i].points_per_batch(RingPass::Goal::events) / parts.share(i + 1),
                  most_events_per_batch / efficiency});
    operations += parts.share(i + 1) * (RingSampler::drawing_operations + RingSampler::weighing_operations);
  }
  const std::size_t event_bytes = sizeof(HardEvent) + max_legs * sizeof(EventParticle) +
                                  problem_.setup.variations.size() * sizeof(double);
  const double round_points =
      batch_points *
      static_cast<double>(batches_per_round(device(), batch_points * operations,
                                            batch_points * efficiency * static_cast<double>(event_bytes)));

  const auto run_round = [&](Stream from, std::uint64_t events) {
    // The count of events is Poissonian, so with two standard deviations to spare one round nearly always
    // finishes.
    const auto wanted = static_cast<double>(events);
    const auto points =
        static_cast<std::uint64_t>(std::min((wanted + 2 * std::sqrt(wanted) + 4) / efficiency, round_points));
    // Events do not depend on where a batch ends, so each round is cut for the workers at hand.
    const std::vector<BatchCutter::Interval> cuts =
        BatchCutter({from.next_point, from.next_point + points},
                    {{static_cast<double>(points), batch_points}}, batches_at_once(device(), 1))
            .next(SIZE_MAX);
    return compute::share_out(
        device(), cuts.size(), compute::Deliver::to_first_rank,
        [&](compute::Queue& queue, std::size_t i) { return run_batch(queue, from, parts, cuts[i]); });
  };
  // A GPU works on the next round while the host takes the events of this one. With several ranks, both would
  // send messages.
  const bool works_ahead = !device().info().runs_on_host() && device().ranks().size() == 1;
  std::future<std::vector<EventBatch>> ahead;

  for (EventBatch::Counts total; missing() > 0;) {
    std::vector<EventBatch> batches = ahead.valid() ? ahead.get() : run_round(stream, missing());
    if (works_ahead) {
      Stream next = stream;
      std::uint64_t found = 0;
      for (const EventBatch& batch : batches)
        next.next_point += batch.counts.points, found += batch.counts.events;
      if (found < missing()) ahead = std::async(std::launch::async, run_round, next, missing() - found);
    }
    share_counts(device().ranks(), batches);
    for (std::size_t i = 0; i < batches.size() && missing() > 0; ++i) {
      const EventBatch::Counts counts = batches[i].counts;
      stream.next_point += counts.points;
      total = {total.points + counts.points, total.invalid_points + counts.invalid_points,
               total.events + counts.events};
      require_valid_weights(total.invalid_points, total.points);
      if (static_cast<double>(total.points) * efficiency > 100 * static_cast<double>(total.events + 100))
        throw Error(
            "events come far more slowly than the warm-up promised; its settings and grids do not belong "
            "together");
      take(batches[i]);
    }
  }
}

}  // namespace femto::generate

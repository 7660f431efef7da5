#include "femto/generate/sampling/sampler.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "femto/generate/phase_space/uniforms.hpp"

namespace femto::generate {

using compute::Buffer;
using compute::Matrix;
using compute::Queue;

namespace {

// Draw 0 gives each point its stratum and the number that it is rejected against.
constexpr std::uint32_t choice_draw = 0, phase_space_draw = 1;

template <class Sum, class Term>
void add_each(std::vector<Sum>& sums, const std::vector<Term>& terms) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

}  // namespace

void BatchResult::add(const BatchResult& other) {
  points += other.points;
  moments.resize(other.moments.size());
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i].add(other.moments[i]);
  knot_sums.resize(other.knot_sums.size());
  for (std::size_t i = 0; i < knot_sums.size(); ++i) add_each(knot_sums[i], other.knot_sums[i]);
  add_each(large_weights, other.large_weights);
  times.add(other.times);
  bytes_to_host += other.bytes_to_host;
  bytes_to_device += other.bytes_to_device;
}

/// The points are sorted by stratum (group and channel), so that every kernel has one control flow.
class Sampler::Batch {
 public:
  Batch(const Sampler& sampler, Queue& queue, const Pass& pass, std::uint64_t first, std::size_t count)
      : sampler_(sampler), queue_(queue), pass_(pass), first_(first), count_(count) {}

  BatchResult run() {
    const compute::Traffic before = queue_.traffic();
    const std::size_t groups = sampler_.strata_.size();
    result_.points = count_;
    result_.knot_sums.resize(pass_.trains() ? groups : 0);
    moments_ = queue_.zeros<Moments>(makes_events() ? 0 : groups);
    large_weights_ = queue_.zeros<std::uint32_t>(makes_events() ? 0 : CountLargeWeights::bins);
    sort_points();
    for (std::size_t group = 0; group < groups; ++group) run_group(group);

    result_.moments = queue_.download(moments_);
    add_each(result_.large_weights, queue_.download(large_weights_));
    std::ranges::sort(result_.events, {}, [](const auto& entry) { return entry.first; });
    lap("unweighting");
    result_.bytes_to_host = queue_.traffic().bytes_to_host - before.bytes_to_host;
    result_.bytes_to_device = queue_.traffic().bytes_to_device - before.bytes_to_device;
    return std::move(result_);
  }

 private:
  bool makes_events() const { return pass_.goal == Pass::Goal::events; }
  PointKeys keys(Span<const std::uint32_t> points) const {
    return {pass_.seed, pass_.stream, first_, points};
  }
  void lap(std::string_view stage) {
    queue_.wait();  // other threads' queues keep a GPU busy meanwhile
    result_.times.add(stage, watch_.lap());
  }

  Buffer<std::uint32_t> select(Span<const std::uint32_t> points, Span<const std::uint32_t> rows) {
    auto selected = queue_.allocate<std::uint32_t>(rows.size());
    queue_.launch(rows.size(), GatherIndices{points, rows, selected});
    return selected;
  }

  void sort_points() {
    const std::size_t strata = sampler_.cumulative_.size();
    const auto stratum = queue_.allocate<std::uint32_t>(count_);
    queue_.launch(count_, ChooseStratum{sampler_.cumulative_,
                                        draw_uniforms(queue_, keys({}), count_, choice_draw, 1)[0], stratum});
    points_ = compute::iota(queue_, count_);
    compute::sort_by_key(queue_, stratum.view(), points_, static_cast<int>(std::bit_width(strata - 1)));
    offsets_ = queue_.download(compute::key_offsets(queue_, stratum, strata));
    uniforms_ = draw_uniforms(queue_, keys(points_), count_, phase_space_draw, sampler_.dimensions_);
    lap("random numbers");
  }

  void run_group(std::size_t group) {
    const Strata& strata = sampler_.strata_[group];
    const Collision& collision = sampler_.problem_.groups[group].collision;
    const std::size_t begin = offsets_[strata.first],
                      rows = offsets_[strata.first + strata.channels.size()] - begin;
    if (rows == 0) return;
    const std::size_t components = 4 * collision.legs, grid_values = collision.dimensions() * GridShape::size;
    const Matrix<double> sampled(queue_, rows, components);
    for (std::size_t c = 0; c < strata.channels.size(); ++c) {
      const std::size_t start = offsets_[strata.first + c], count = offsets_[strata.first + c + 1] - start;
      queue_.launch(count, SampleChannel{collision, strata.channels.slice(c, 1),
                                         strata.grids.slice(c * grid_values, grid_values),
                                         uniforms_.view().slice_rows(start, count),
                                         sampled.view().slice_rows(start - begin, count)});
    }
    lap("phase space");

    const Buffer<std::uint32_t> inside = sampler_.integrands_[group]->apply_cuts(queue_, sampled);
    const Matrix<double> momenta(queue_, inside.size(), components);
    compute::gather_rows(queue_, sampled, inside, momenta);
    lap("cuts");
    if (inside.size() == 0) return;

    const auto weights = weigh(group, momenta);
    if (makes_events())
      return unweight(group, momenta, *weights, select(points_.view().slice(begin, rows), inside));
    queue_.launch({.count = 1, .scratch_bytes = SumMoments::partials * sizeof(Moments)},
                  SumMoments{*weights, moments_.view().slice(group, 1)});
    queue_.launch(inside.size(), CountLargeWeights{weights->magnitude, pass_.weight_unit, large_weights_});
    lap("statistics");
  }

  compute::Table<Weights> weigh(std::size_t group, Columns<const double> momenta) {
    const Strata& strata = sampler_.strata_[group];
    const Integrand& integrand = *sampler_.integrands_[group];
    const Collision& collision = sampler_.problem_.groups[group].collision;
    const std::size_t rows = momenta.rows(), trained = pass_.trains() ? strata.channels.size() : 0,
                      grids = trained * collision.dimensions();
    compute::Table<Weights> weights(queue_, rows);
    const Matrix<double> parts(queue_, rows, trained), positions(queue_, rows, grids);
    queue_.launch(rows, MixtureDensity{collision, strata.channels, strata.channel_probabilities, strata.grids,
                                       momenta, weights->density, parts, positions});
    lap("densities");
    const auto kinematics = integrand.kinematics(queue_, momenta);
    lap("scales and PDFs");
    integrand.square_amplitude(queue_, *kinematics, weights->squared);
    lap("amplitudes");
    integrand.weigh(queue_, *kinematics, strata.probability, pass_.trains(), *weights);
    if (pass_.trains()) {
      const auto sums = queue_.allocate<KnotSums>(grids);
      queue_.launch(rows, ShareAmongChannels{*weights, parts});
      queue_.launch(grids, SumOnKnots{weights->magnitude, pass_.goal == Pass::Goal::train_on_squares, parts,
                                      positions, sums});
      result_.knot_sums[group] = queue_.download(sums);
    }
    return weights;
  }

  void unweight(std::size_t group, Columns<const double> momenta, const Weights& weights,
                Span<const std::uint32_t> points) {
    const auto flags = queue_.allocate<std::uint32_t>(points.size());
    queue_.launch(points.size(), Reject{weights.magnitude,
                                        draw_uniforms(queue_, keys(points), points.size(), choice_draw, 2)[1],
                                        pass_.weight_unit, flags});
    const Buffer<std::uint32_t> rows = compute::compact(queue_, flags);
    if (rows.size() == 0) return lap("unweighting");

    const Matrix<double> accepted(queue_, rows.size(), momenta.count() + 2);
    compute::gather_rows(queue_, momenta, rows, accepted.view().slice_columns(0, momenta.count()));
    std::size_t next = momenta.count();
    for (const Span<double> column : {weights.squared, weights.magnitude}) {
      compute::gather_rows(queue_, {column.address(), 1, column.size(), 0}, rows,
                           accepted.view().slice_columns(next++, 1));
    }
    const Buffer<std::uint32_t> accepted_points = select(points, rows);
    const std::vector<std::uint32_t> indices = queue_.download(accepted_points);
    lap("unweighting");
    std::vector<Event> events =
        sampler_.integrands_[group]->make_events(queue_, accepted, keys(accepted_points));
    for (std::size_t i = 0; i < events.size(); ++i)
      result_.events.emplace_back(first_ + indices[i], std::move(events[i]));
    lap("colour and helicity");
  }

  const Sampler& sampler_;
  Queue& queue_;
  const Pass& pass_;
  std::uint64_t first_;
  std::size_t count_;
  Stopwatch watch_;
  Buffer<std::uint32_t> points_;
  std::vector<std::uint32_t> offsets_;
  Matrix<double> uniforms_;
  Buffer<Moments> moments_;
  Buffer<std::uint32_t> large_weights_;
  BatchResult result_;
};

Sampler::Sampler(const Device& device, const Problem& problem, Progress& progress)
    : device_(device), problem_(problem), integrands_(problem.groups.size()) {
  Queue queue = device.queue();
  environments_.emplace(queue, problem);

  const std::size_t step = device.threads().size();
  std::size_t bytes = 0;
  for (std::size_t first = 0; first < integrands_.size(); first += step) {
    progress.update("planning amplitudes",
                    static_cast<double>(first) / static_cast<double>(integrands_.size()));
    const std::span planned =
        std::span(integrands_).subspan(first, std::min(step, integrands_.size() - first));
    device.for_each(planned.size(), [&](Queue& own, std::size_t i) {
      planned[i] = std::make_unique<const Integrand>(own, problem, problem.groups[first + i], *environments_);
    });
    for (const auto& integrand : planned) bytes += integrand->table_bytes();
    // Each may come to need two more programs, for helicities and colour flows.
    if (3 * bytes > device.info().memory_bytes)
      throw InputError(fmt::format("the process is too large for the memory of {}", device.name()));
  }
  for (const SubprocessGroup& group : problem.groups)
    dimensions_ = std::max(dimensions_, group.collision.dimensions());
}

void Sampler::use(const std::vector<Mixture>& mixtures) {
  Queue queue = device_.queue();
  tables_ = {};
  strata_.clear();
  mean_operations_ = 0;
  std::vector<double> cumulative = {0};
  for (const Mixture& mixture : mixtures) {
    mean_operations_ += mixture.probability * operations(strata_.size());
    strata_.push_back({mixture.probability, cumulative.size() - 1, tables_.add(queue, mixture.channels),
                       tables_.add(queue, mixture.channel_probabilities), tables_.add(queue, mixture.grids)});
    for (const double probability : mixture.channel_probabilities)
      cumulative.push_back(cumulative.back() + mixture.probability * probability);
  }
  cumulative.pop_back();
  cumulative_ = tables_.add(queue, cumulative);
  queue.wait();
}

void Sampler::run(const Pass& pass, const std::function<std::uint64_t()>& wanted,
                  const std::function<bool(BatchResult&)>& take) const {
  // On a CPU a batch should stay in the cache and end within a second, but fill the lanes of many groups.
  const double to_fill = 256.0 * static_cast<double>(strata_.size());
  const auto on_cpu = static_cast<std::size_t>(
      std::clamp(std::min(4e9 / mean_operations_, std::max(to_fill, 4096.0)), 256.0, 32768.0));
  const std::size_t workers = device_.threads().size();
  // A GPU wants far more, so long as the batches of all its queues fit in half of its memory.
  constexpr std::size_t bytes_per_point = 2048;
  const std::size_t on_gpu =
      std::clamp(device_.info().memory_bytes / (2 * workers * bytes_per_point), on_cpu, 32 * on_cpu);
  const std::size_t batch = device_.info().is_cpu || pass.trains() ? on_cpu : on_gpu;

  std::size_t per_worker = 1;
  for (std::uint64_t first = 0; first < wanted();) {
    // Events do not depend on where a batch ends, and the sums of a pass of fixed length are always cut
    // alike.
    const std::uint64_t end = std::min(wanted(), first + per_worker * workers * batch);
    std::vector<BatchResult> results((end - first + batch - 1) / batch);
    const Stopwatch watch;
    device_.for_each(results.size(), [&](Queue& queue, std::size_t i) {
      const std::uint64_t start = first + i * batch;
      results[i] = Batch(*this, queue, pass, start, std::min<std::uint64_t>(batch, end - start)).run();
    });
    // Longer rounds waste less at their ends, but hold more events and are slower to interrupt.
    if (watch.seconds() < 0.05 && per_worker < 8 && device_.info().is_cpu) per_worker *= 2;
    for (BatchResult& result : results) {
      if (!take(result)) return;
    }
    first = end;
  }
}

}  // namespace femto::generate

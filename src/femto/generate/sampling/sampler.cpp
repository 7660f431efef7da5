#include "femto/generate/sampling/sampler.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/compute/share_out.hpp"
#include "femto/core/error.hpp"
#include "femto/generate/phase_space/uniforms.hpp"

namespace femto::generate {

using compute::Buffer;
using compute::Matrix;
using compute::Queue;

namespace {

// Draw 0 gives each point its stratum and the number that it is rejected against.
constexpr std::uint32_t choice_draw = 0, phase_space_draw = 1;

// On a CPU a batch should stay in the cache and end within a second, but fill the lanes of all its groups.
double cpu_batch(double operations, std::size_t groups) {
  const double to_fill = std::max(256.0 * static_cast<double>(groups), 4096.0);
  return std::clamp(std::min(4e9 / operations, to_fill), 256.0, 32768.0);
}

template <class Sum, class Term>
void add_each(std::vector<Sum>& sums, const std::vector<Term>& terms) {
  sums.resize(std::max(sums.size(), terms.size()));
  for (std::size_t i = 0; i < terms.size(); ++i) sums[i] += terms[i];
}

/// Points of one group on their way to becoming events.
struct Points {
  static constexpr std::size_t extras = 3;

  Matrix<double> columns;  ///< the momenta's components, then the extras
  std::size_t components;
  Buffer<std::uint32_t> indices;  ///< in the batch

  Columns<double> momenta() const { return columns.view().slice_columns(0, components); }
  Span<double> own_part() const { return columns[components]; }
  Span<double> squared() const { return columns[components + 1]; }
  Span<double> magnitude() const { return columns[components + 2]; }
};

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
  Batch(const Sampler& sampler, Queue& queue, const Pass& pass, BatchCutter::Interval cut,
        std::uint64_t all_points)
      : sampler_(sampler),
        queue_(queue),
        pass_(pass),
        first_(cut.first),
        count_(cut.end - cut.first),
        all_points_(all_points) {}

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
    // In training the batches take the strata in turn, so that each has sums for few groups, and fills its
    // lanes.
    const auto part = [&](std::uint64_t points) {
      return static_cast<double>(points) / static_cast<double>(all_points_);
    };
    queue_.launch(
        count_,
        ChooseStratum{sampler_.cumulative_, draw_uniforms(queue_, keys({}), count_, choice_draw, 1)[0],
                      pass_.trains() ? part(first_) : 0, pass_.trains() ? part(count_) : 1, stratum});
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
    const Matrix<double> sampled(queue_, rows, components + 1);
    for (std::size_t c = 0; c < strata.channels.size(); ++c) {
      const std::size_t start = offsets_[strata.first + c], count = offsets_[strata.first + c + 1] - start;
      const Columns<double> out = sampled.view().slice_rows(start - begin, count);
      queue_.launch(count, SampleChannel{collision, strata.channels.slice(c, 1),
                                         strata.grids.slice(c * grid_values, grid_values),
                                         uniforms_.view().slice_rows(start, count), out,
                                         strata.host_probabilities[c], out[components]});
    }
    lap("phase space");

    const Buffer<std::uint32_t> inside = sampler_.integrands_[group]->apply_cuts(queue_, sampled);
    Points points{Matrix<double>(queue_, inside.size(), components + Points::extras), components};
    compute::gather_rows(queue_, sampled, inside, points.columns.view().slice_columns(0, components + 1));
    lap("cuts");
    if (inside.size() == 0) return;
    if (pass_.trains()) return train(group, points.momenta());
    if (!makes_events()) return measure(group, points.momenta());
    points.indices = select(points_.view().slice(begin, rows), inside);
    unweight(group, std::move(points));
  }

  void find_density(std::size_t group, Columns<const double> momenta, Span<double> density,
                    Columns<double> parts = {}, Columns<double> positions = {}) {
    const Strata& strata = sampler_.strata_[group];
    queue_.launch(momenta.rows(), MixtureDensity{sampler_.problem_.groups[group].collision, strata.channels,
                                                 strata.channel_probabilities, strata.grids, momenta, density,
                                                 parts, positions});
    lap("densities");
  }

  void weigh(std::size_t group, Columns<const double> momenta, const Weights& weights) {
    const Integrand& integrand = *sampler_.integrands_[group];
    const auto kinematics = integrand.kinematics(queue_, momenta);
    lap("scales and PDFs");
    integrand.square_amplitude(queue_, *kinematics, weights.squared);
    lap("amplitudes");
    integrand.weigh(queue_, *kinematics, sampler_.strata_[group].probability, pass_.trains(), weights);
  }

  // Training notes each point's place in every grid. A CPU takes as many points at a time as keep that in its
  // cache.
  void train(std::size_t group, Columns<const double> momenta) {
    constexpr std::size_t cached_bytes = 1 << 19;
    const Strata& strata = sampler_.strata_[group];
    const std::size_t grids = strata.grid_count(), rows = momenta.rows();
    const std::size_t at_once =
        queue_.device().is_cpu
            ? compute::round_up(1 + cached_bytes / ((grids + strata.channels.size()) * sizeof(double)), 64)
            : rows;
    const auto sums = queue_.zeros<KnotSums>(grids);
    for (std::size_t first = 0; first < rows; first += at_once)
      measure(group, momenta.slice_rows(first, std::min(at_once, rows - first)), sums);
    result_.knot_sums[group] = queue_.download(sums);
  }

  void measure(std::size_t group, Columns<const double> momenta, Span<KnotSums> sums = {}) {
    const std::size_t rows = momenta.rows();
    const compute::Table<Weights> weights(queue_, rows);
    const Matrix<double> parts(queue_, rows, pass_.trains() ? sampler_.strata_[group].channels.size() : 0),
        positions(queue_, rows, sums.size());
    find_density(group, momenta, weights->density, parts, positions);
    weigh(group, momenta, *weights);
    if (pass_.trains()) {
      queue_.launch(rows, ShareAmongChannels{*weights, parts});
      queue_.launch(sums.size(), SumOnKnots{weights->magnitude, pass_.goal == Pass::Goal::train_on_squares,
                                            parts, positions, sums});
    }
    queue_.launch({.count = 1, .scratch_bytes = SumMoments::partials * sizeof(Moments)},
                  SumMoments{*weights, moments_.view().slice(group, 1)});
    queue_.launch(rows, CountLargeWeights{weights->magnitude, pass_.weight_unit, large_weights_});
    lap("statistics");
  }

  // A point always draws the same number, so a second rejection only tightens the first.
  Points reject(const Points& points, double maximum) {
    const std::size_t count = points.indices.size();
    const auto flags = queue_.allocate<std::uint32_t>(count);
    queue_.launch(
        count, Reject{points.magnitude(),
                      draw_uniforms(queue_, keys(points.indices), count, choice_draw, 2)[1], maximum, flags});
    const Buffer<std::uint32_t> rows = compute::compact(queue_, flags);
    Points kept{Matrix<double>(queue_, rows.size(), points.components + Points::extras), points.components,
                select(points.indices, rows)};
    compute::gather_rows(queue_, points.columns, rows, kept.columns);
    lap("unweighting");
    return kept;
  }

  // The density is a sum over channels, and can cost more than the amplitude. The term of a point's own
  // channel comes free, and gives a bound on its weight that most points fail where the efficiency is low.
  void unweight(std::size_t group, Points points) {
    constexpr double allow_for_rounding = 0.999;
    const Matrix<double> spare(queue_, points.indices.size(), 2);
    weigh(group, points.momenta(),
          {.density = points.own_part(),
           .squared = points.squared(),
           .weight = spare[0],
           .magnitude = points.magnitude(),
           .pole = spare[1]});
    if (pass_.two_steps) points = reject(points, allow_for_rounding * pass_.weight_unit);
    const Span<double> density = spare[0].slice(0, points.indices.size());
    find_density(group, points.momenta(), density);
    queue_.launch(density.size(), CorrectDensity{points.own_part(), density, points.magnitude()});
    points = reject(points, pass_.weight_unit);
    if (points.indices.size() == 0) return;

    const std::vector<std::uint32_t> indices = queue_.download(points.indices);
    std::vector<Event> events =
        sampler_.integrands_[group]->make_events(queue_, points.columns, keys(points.indices));
    for (std::size_t i = 0; i < events.size(); ++i)
      result_.events.emplace_back(first_ + indices[i], std::move(events[i]));
    lap("colour and helicity");
  }

  const Sampler& sampler_;
  Queue& queue_;
  const Pass& pass_;
  std::uint64_t first_;
  std::size_t count_;
  std::uint64_t all_points_;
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
                       tables_.add(queue, mixture.channel_probabilities), tables_.add(queue, mixture.grids),
                       mixture.channel_probabilities});
    for (const double probability : mixture.channel_probabilities)
      cumulative.push_back(cumulative.back() + mixture.probability * probability);
  }
  cumulative.pop_back();
  cumulative_ = tables_.add(queue, cumulative);
  queue.wait();
}

double Sampler::points_per_batch() const {
  const double on_cpu = cpu_batch(mean_operations_, strata_.size());
  // A GPU wants far more, so long as the batches of all its queues fit in half of its memory.
  constexpr std::size_t bytes_per_point = 2048;
  const std::size_t queues = device_.workers() / device_.ranks().size();
  const std::size_t fit = device_.least_gpu_memory() / (2 * queues * bytes_per_point);
  return std::clamp(static_cast<double>(fit), on_cpu, 32 * on_cpu);
}

std::vector<BatchCutter::Stretch> Sampler::stretches(const Pass& pass, std::uint64_t points) const {
  const auto all = static_cast<double>(points);
  if (!pass.trains()) return {{all, points_per_batch()}};
  std::vector<BatchCutter::Stretch> by_group;
  by_group.reserve(strata_.size());
  for (const Strata& strata : strata_)
    by_group.push_back({all * strata.probability, cpu_batch(operations(by_group.size()), 1)});
  return by_group;
}

// Workers wait for each other at the end of a round, so it is as long as allows a sign of life every few
// seconds and a modest store of results.
std::size_t Sampler::batches_per_round(const Pass& pass) const {
  if (device_.workers() == 1) return 1;
  constexpr double operations_per_worker = 5e10;
  // Every rank holds the results of all workers.
  const double bytes_per_worker = std::max(32e6 / static_cast<double>(device_.workers()), 4e6);
  const double points = pass.trains() ? cpu_batch(mean_operations_, 1) : points_per_batch();
  const std::size_t event_bytes =
      sizeof(Event) + max_legs * sizeof(EventParticle) + problem_.variations.size() * sizeof(double);
  double bytes = 1 + points * pass.efficiency * static_cast<double>(event_bytes);
  if (pass.trains()) {
    for (const Strata& strata : strata_)
      bytes += strata.probability * static_cast<double>(strata.grid_count() * sizeof(KnotSums));
  }
  const double batches =
      std::min(operations_per_worker / (points * (mean_operations_ + 2e4)), bytes_per_worker / bytes);
  return device_.workers() * static_cast<std::size_t>(std::clamp(batches, 1.0, 64.0));
}

void Sampler::run(const Pass& pass, const std::function<std::uint64_t()>& wanted,
                  const std::function<bool(BatchResult&)>& take) const {
  const bool makes_events = pass.goal == Pass::Goal::events;
  const std::size_t round = batches_per_round(pass);
  // Events do not depend on where a batch ends, so each round of them is cut for the workers at hand. Sums
  // do, so theirs are always cut as for two.
  const std::size_t cut_for = makes_events ? device_.workers() : 2;
  const auto round_points = static_cast<std::uint64_t>(static_cast<double>(round) * points_per_batch());
  for (std::uint64_t first = 0; first < wanted();) {
    const std::uint64_t end = makes_events ? std::min(wanted(), first + round_points) : wanted();
    BatchCutter cutter({first, end}, stretches(pass, end - first), cut_for);
    while (first < end) {
      const std::vector<BatchCutter::Interval> cuts = cutter.next(makes_events ? SIZE_MAX : round);
      std::vector<BatchResult> results = compute::share_out(
          device_, cuts.size(), compute::Deliver::to_all_ranks,
          [&](Queue& queue, std::size_t i) { return Batch(*this, queue, pass, cuts[i], end).run(); });
      for (BatchResult& result : results) {
        if (!take(result)) return;
      }
      first = cuts.back().end;
    }
  }
}

}  // namespace femto::generate

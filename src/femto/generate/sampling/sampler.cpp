#include "femto/generate/sampling/sampler.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "femto/compute/algorithms.hpp"
#include "femto/compute/share_out.hpp"
#include "femto/core/error.hpp"
#include "femto/generate/phase_space/uniforms.hpp"
#include "femto/generate/sampling/unweighting.hpp"

namespace femto::generate {

using compute::Buffer;
using compute::Matrix;
using compute::Queue;

namespace {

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

}  // namespace

void BatchResult::add(const BatchResult& other) {
  points += other.points;
  invalid_points += other.invalid_points;
  moments.resize(other.moments.size());
  for (std::size_t i = 0; i < moments.size(); ++i) moments[i].add(other.moments[i]);
  knot_sums.resize(other.knot_sums.size());
  for (std::size_t i = 0; i < knot_sums.size(); ++i) add_each(knot_sums[i], other.knot_sums[i]);
  add_each(large_weights, other.large_weights);
  times.add(other.times);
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
    const std::size_t groups = sampler_.strata_.size();
    result_.points = count_;
    result_.knot_sums.resize(pass_.trains() ? groups : 0);
    moments_ = queue_.zeros<Moments>(makes_events() ? 0 : groups);
    large_weights_ = queue_.zeros<std::uint32_t>(makes_events() ? 0 : CountLargeWeights::bins);
    invalid_ = queue_.zeros<std::uint32_t>(1);
    sort_points();
    for (std::size_t group = 0; group < groups; ++group) run_group(group);

    result_.moments = queue_.download(moments_);
    add_each(result_.large_weights, queue_.download(large_weights_));
    result_.invalid_points = queue_.download(invalid_)[0];
    clock_.lap("unweighting");
    return std::move(result_);
  }

 private:
  bool makes_events() const { return pass_.goal == Pass::Goal::events; }
  PointKeys keys(Span<const std::uint32_t> points) const {
    return {pass_.seed, pass_.stream, first_, points};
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
        count_, ChooseStratum{sampler_.cumulative_,
                              draw_uniforms(queue_, keys({}), count_, Draw::stratum_and_rejection, 1)[0],
                              pass_.trains() ? part(first_) : 0, pass_.trains() ? part(count_) : 1, stratum});
    points_ = compute::iota(queue_, count_);
    compute::sort_by_key(queue_, stratum.view(), points_, static_cast<int>(std::bit_width(strata - 1)));
    offsets_ = queue_.download(compute::key_offsets(queue_, stratum, strata));
    uniforms_ = draw_uniforms(queue_, keys(points_), count_, Draw::phase_space, sampler_.dimensions_);
    clock_.lap("random numbers");
  }

  void run_group(std::size_t group) {
    const Strata& strata = sampler_.strata_[group];
    const Collision& collision = sampler_.problem_.groups[group].collision;
    const std::size_t begin = offsets_[strata.first],
                      rows = offsets_[strata.first + strata.channels.size()] - begin;
    if (rows == 0) return;
    Points points(clock_, keys(points_.view().slice(begin, rows)));
    const Columns<double> momenta = points.add(Column::momenta, 4 * collision.legs);
    const Span<double> own_density = points.add(Column::own_density, 1)[0];
    const std::size_t grid_values = collision.dimensions() * GridShape::size;
    for (std::size_t c = 0; c < strata.channels.size(); ++c) {
      const std::size_t start = offsets_[strata.first + c], count = offsets_[strata.first + c + 1] - start;
      queue_.launch(
          count, SampleChannel{
                     collision, strata.channels.slice(c, 1), strata.grids.slice(c * grid_values, grid_values),
                     uniforms_.view().slice_rows(start, count), momenta.slice_rows(start - begin, count),
                     strata.host_probabilities[c], own_density.slice(start - begin, count)});
    }
    clock_.lap("phase space");

    // Grids that learnt from screened points would miss thinly filled regions, and so leave large weights.
    if (pass_.screens && !pass_.trains() && strata.screening_level > 0) screen(group, points);
    if (!sampler_.integrands_[group]->provide(points, Column::value)) return;
    points.add(Column::weight, 2);
    if (pass_.trains()) return train(group, points);
    makes_events() ? unweight(group, points) : measure(group, points, 0, points.rows());
  }

  // Most points weigh little, and are not worth a diagram, a clustering and a density each. The term of a
  // point's own channel is enough to tell which.
  void screen(std::size_t group, Points& points) {
    if (!sampler_.integrands_[group]->provide(points, Column::estimate)) return;
    // An event's weight may grow so long as it stays well below the maximum.
    constexpr double share_of_maximum = 0.05, least_chance = 0.1;
    const Strata& strata = sampler_.strata_[group];
    const double level =
        std::max(strata.screening_level,
                 makes_events() ? share_of_maximum * pass_.weight_unit * strata.probability : 0);
    const auto survives = queue_.allocate<std::uint32_t>(points.rows());
    queue_.launch(points.rows(),
                  Screen{points[Column::estimate][1], points[Column::own_density][0], level, least_chance,
                         points.add_uniforms(Column::stands_for, Draw::screening)[0], survives});
    points.remove(Column::estimate);
    points.keep(survives);
    clock_.lap("screening");
  }

  static Span<const double> stands_for(const Points& points, std::size_t first, std::size_t rows) {
    return points.has(Column::stands_for) ? points[Column::stands_for][0].slice(first, rows) : Span<double>();
  }

  void find_density(std::size_t group, Columns<const double> momenta, Span<double> density,
                    Columns<double> parts = {}, Columns<double> positions = {}) {
    const Strata& strata = sampler_.strata_[group];
    queue_.launch(momenta.rows(), MixtureDensity{sampler_.problem_.groups[group].collision, strata.channels,
                                                 strata.channel_probabilities, strata.grids, momenta, density,
                                                 parts, positions});
    clock_.lap("densities");
  }

  Columns<double> weigh(std::size_t group, const Points& points, std::size_t first,
                        Span<const double> density) {
    const Columns<double> weight = points[Column::weight].slice_rows(first, density.size());
    queue_.launch(density.size(), Weigh{points[Column::value].slice_rows(first, density.size()),
                                        sampler_.strata_[group].probability, density,
                                        stands_for(points, first, density.size()), weight, invalid_});
    return weight;
  }

  // Training notes each point's place in every grid. A CPU takes as many points at a time as keep that in its
  // cache.
  void train(std::size_t group, Points& points) {
    constexpr std::size_t cached_bytes = 1 << 19;
    const Strata& strata = sampler_.strata_[group];
    const std::size_t grids = strata.grid_count(), rows = points.rows();
    const std::size_t at_once =
        queue_.device().is_cpu
            ? compute::round_up(1 + cached_bytes / ((grids + strata.channels.size()) * sizeof(double)), 64)
            : rows;
    const auto sums = queue_.zeros<KnotSums>(grids);
    sampler_.integrands_[group]->provide(points, Column::pole);
    for (std::size_t first = 0; first < rows; first += at_once)
      measure(group, points, first, std::min(at_once, rows - first), sums);
    result_.knot_sums[group] = queue_.download(sums);
  }

  void measure(std::size_t group, const Points& points, std::size_t first, std::size_t rows,
               Span<KnotSums> sums = {}) {
    const auto density = queue_.allocate<double>(rows);
    const Matrix<double> parts(queue_, rows, pass_.trains() ? sampler_.strata_[group].channels.size() : 0),
        positions(queue_, rows, sums.size());
    find_density(group, points[Column::momenta].slice_rows(first, rows), density, parts, positions);
    const Columns<double> weight = weigh(group, points, first, density);
    const Span<double> magnitude = weight[1];
    Span<double> pole;
    if (pass_.trains()) {
      pole = points[Column::pole][0].slice(first, rows);
      queue_.launch(rows, ShareAmongChannels{magnitude, density, parts});
      queue_.launch(sums.size(), SumOnKnots{magnitude, pass_.goal == Pass::Goal::train_on_squares, parts,
                                            positions, sums});
    }
    queue_.launch({.count = 1, .scratch_bytes = SumMoments::partials * sizeof(Moments)},
                  SumMoments{weight[0], magnitude, pole, stands_for(points, first, rows),
                             moments_.view().slice(group, 1)});
    queue_.launch(rows, CountLargeWeights{magnitude, pass_.weight_unit, large_weights_});
    clock_.lap("statistics");
  }

  // A point always draws the same number, so a second rejection only tightens the first.
  void weigh_and_reject(std::size_t group, Points& points, Span<const double> density, double maximum) {
    weigh(group, points, 0, density);
    reject(points, maximum);
  }

  // The density is a sum over channels, and can cost more than the amplitude. The term of a point's own
  // channel comes free, and gives a bound on its weight that most points fail where the efficiency is low.
  void unweight(std::size_t group, Points& points) {
    constexpr double allow_for_rounding = 0.999;
    if (pass_.two_steps)
      weigh_and_reject(group, points, points[Column::own_density][0], allow_for_rounding * pass_.weight_unit);
    if (points.rows() == 0) return;
    const auto density = queue_.allocate<double>(points.rows());
    find_density(group, points[Column::momenta], density);
    weigh_and_reject(group, points, density, pass_.weight_unit);
    if (points.rows() > 0)
      std::ranges::move(sampler_.integrands_[group]->make_events(points), std::back_inserter(result_.events));
  }

  const Sampler& sampler_;
  Queue& queue_;
  const Pass& pass_;
  std::uint64_t first_;
  std::size_t count_;
  std::uint64_t all_points_;
  Buffer<std::uint32_t> points_;
  std::vector<std::uint32_t> offsets_;
  Matrix<double> uniforms_;
  Buffer<Moments> moments_;
  Buffer<std::uint32_t> large_weights_, invalid_;
  BatchResult result_;
  StageClock clock_{queue_, result_.times};
};

Sampler::Sampler(const Device& device, const Problem& problem, std::span<const QcdInputs> inputs,
                 Progress& progress)
    : device_(device), problem_(problem), integrands_(problem.channel_groups().size()) {
  const std::size_t step = device.threads().size();
  std::size_t bytes = 0;
  for (std::size_t first = 0; first < integrands_.size(); first += step) {
    progress.update("planning amplitudes",
                    static_cast<double>(first) / static_cast<double>(integrands_.size()));
    const std::span planned =
        std::span(integrands_).subspan(first, std::min(step, integrands_.size() - first));
    device.for_each(planned.size(), [&](Queue& own, std::size_t i) {
      planned[i] = std::make_unique<const Integrand>(own, problem, problem.groups[first + i], inputs);
    });
    for (const auto& integrand : planned) bytes += integrand->table_bytes();
    if (bytes > device.info().memory_bytes)
      throw InputError(fmt::format("the process is too large for the memory of {}", device.name()));
  }
  for (const SubprocessGroup& group : problem.channel_groups())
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
                       mixture.channel_probabilities, mixture.screening_level});
    for (const double probability : mixture.channel_probabilities)
      cumulative.push_back(cumulative.back() + mixture.probability * probability);
  }
  cumulative.pop_back();
  cumulative_ = tables_.add(queue, cumulative);
  queue.wait();
}

double Sampler::points_per_batch() const {
  const double on_cpu = cpu_batch(mean_operations_, strata_.size());
  return std::max(on_cpu, points_to_fill_gpu(device_, 32 * on_cpu));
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

BatchResult Sampler::run_batch(Queue& queue, const Pass& pass, BatchCutter::Interval cut,
                               std::uint64_t all_points) const {
  return Batch(*this, queue, pass, cut, all_points).run();
}

void Sampler::run(const Pass& pass, std::uint64_t points,
                  const std::function<void(const BatchResult&)>& take) const {
  double bytes = 1;
  for (const Strata& strata : pass.trains() ? std::span(strata_) : std::span<const Strata>())
    bytes += strata.probability * static_cast<double>(strata.grid_count() * sizeof(KnotSums));
  const double batch_points = pass.trains() ? cpu_batch(mean_operations_, 1) : points_per_batch();
  const std::size_t round = batches_per_round(device_, batch_points * operations_per_point(), bytes);
  // Sums depend on where a batch ends, so they are always cut as for two workers.
  BatchCutter cutter({0, points}, stretches(pass, points), 2);
  for (auto cuts = cutter.next(round); !cuts.empty(); cuts = cutter.next(round)) {
    std::ranges::for_each(compute::share_out(device_, cuts.size(), compute::Deliver::to_all_ranks,
                                             [&](Queue& queue, std::size_t i) {
                                               return run_batch(queue, pass, cuts[i], points);
                                             }),
                          take);
  }
}

}  // namespace femto::generate

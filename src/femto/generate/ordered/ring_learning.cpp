#include "femto/generate/ordered/ring_learning.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <Eigen/Cholesky>

#include "femto/generate/ordered/ring_shapes.hpp"
#include "femto/generate/sampling/grid.hpp"

namespace femto::generate {
namespace {

constexpr double memory_kept = 0.6;  // from one pass to the next

// An exponent below one and an even share favour the lesser, whose tails are the least well known.
std::vector<double> shares_by(std::vector<double> importances, double exponent, double even_share) {
  for (double& importance : importances) importance = std::pow(importance, exponent);
  const double total = sum_of(importances), even = 1 / static_cast<double>(importances.size());
  for (double& share : importances) share = total > 0 ? std::lerp(share / total, even, even_share) : even;
  return importances;
}

// A few huge weights would drown what the other points have to teach, so the largest are lowered to this.
double weight_cap(const RingResult& found) {
  // So many are lowered, times the root of their number. With 1/2 the grids learn less of the tails: with
  // that and 3/5 of the training, five and six jets lost an eighth to a fifth of their efficiency.
  constexpr double lowered = 1.0 / 8;
  std::vector<double> weights;
  weights.reserve(found.training_points.size());
  for (const TrainingPoint& point : found.training_points) weights.push_back(point.weight * point.chance);
  const auto capped =
      weights.begin() + static_cast<std::ptrdiff_t>(lowered * std::sqrt(static_cast<double>(weights.size())));
  std::ranges::nth_element(weights, capped, std::greater{});
  return *capped;
}

}  // namespace

std::span<const float> RingLearning::TrainingSet::numbers(std::size_t row) const {
  const std::size_t count = found.training_inputs.size() / found.training_points.size();
  return std::span(found.training_inputs).subspan(row * count, count);
}

RingLearning::RingLearning(const RingSampler& sampler, RingTuning& tuning)
    : sampler_(sampler),
      plan_(sampler.plan()),
      tuning_(tuning),
      dimensions_(plan_.first_group().collision.dimensions() - 1),
      features_(plan_.shapes[0][0].features()),
      classes_(plan_.classes.size()),
      class_weights_(sampler.class_sizes()),
      class_probabilities_(plan_.classes.size()) {
  tuning.sets.assign(plan_.shapes.size(), {});
  for (std::uint32_t i = 0; i < plan_.classes.size(); ++i)
    tuning.sets[plan_.classes[i].shape].classes.push_back(i);
  std::erase_if(tuning.sets, [](const RingTuning::Set& set) { return set.classes.empty(); });
  for (RingTuning::Set& set : tuning.sets) {
    set.maps.assign(plan_.shapes[plan_.classes[set.classes[0]].shape].size(),
                    {.grids = flat_grids(dimensions_)});
    maps_.resize(maps_.size() + set.maps.size(),
                 {.products = Eigen::MatrixXd::Zero(features_ + 1, features_ + 1)});
  }
  share_among_maps();
  share_among_classes();
}

void RingLearning::learn(const RingResult& found, Manner manner) {
  std::vector<RingTuning::Map*> maps;
  for (RingTuning::Set& set : tuning_.sets) {
    for (RingTuning::Map& map : set.maps) maps.push_back(&map);
  }
  std::vector<std::vector<std::size_t>> rows(maps.size());
  for (std::size_t row = 0; row < found.training_points.size(); ++row)
    rows[found.training_points[row].map].push_back(row);
  const auto points = static_cast<double>(found.points);
  weigh_classes(found);
  constexpr double cap_for_shares = 10;  // one number for a map can bear more noise than a grid
  const double cap = weight_cap(found);
  std::vector<std::vector<KnotSums>> sums(maps.size());

  sampler_.device().for_each(maps.size(), [&](compute::Queue& /*queue*/, std::size_t i) {
    const TrainingSet training{found, rows[i]};
    double sum = 0, squares = 0;
    for (const std::size_t row : rows[i]) {
      const TrainingPoint& point = found.training_points[row];
      sum += point.weight,
          squares += point.weight * std::min(point.weight * point.chance, cap_for_shares * cap);
    }
    // The variance is least if each map's share follows the root mean square of its own weights.
    const double mean = sum / points, root_mean_square = std::sqrt(squares * maps[i]->probability / points);
    double& importance = maps_[i].importance;
    importance = manner.squared ? std::lerp(root_mean_square, importance, 0.5)
                                : std::sqrt(mean * root_mean_square) * 2;
    sums[i] = knot_sums(training, manner.squared, cap);
    learn_estimate(*maps[i], maps_[i], training);
  });
  learn_grids(std::move(sums), manner);
  share_among_maps();
  share_among_classes();
}

// A point that passed the screening with the chance c stands for 1/c points of c times its weight.
std::vector<KnotSums> RingLearning::knot_sums(const TrainingSet& training, bool squared, double cap) const {
  std::vector<KnotSums> sums(dimensions_);
  double terms2 = 0;
  for (const std::size_t row : training.rows) {
    const TrainingPoint& point = training.found.training_points[row];
    const double capped = std::min(point.weight * point.chance, cap),
                 term = squared ? point.weight * capped : capped / point.chance;
    terms2 += term * term;
    for (std::size_t d = 0; d < dimensions_; ++d) {
      const double position = training.numbers(row)[d];
      const std::size_t interval = std::min(static_cast<std::size_t>(position), GridShape::intervals - 1);
      const double upper = std::min(position - static_cast<double>(interval), 1.0);
      sums[d].weights[interval] += (1 - upper) * term;
      sums[d].weights[interval + 1] += upper * term;
    }
  }
  for (KnotSums& each : sums) each.weights2 = terms2;
  return sums;
}

void RingLearning::learn_grids(std::vector<std::vector<KnotSums>> sums, Manner manner) {
  using Pool = std::pair<int, std::uint32_t>;  // a role and a kind of beams
  std::vector<std::pair<std::span<double>, Pool>> grids;
  for (RingTuning::Set& set : tuning_.sets) {
    const std::uint32_t beams = is_split_ ? plan_.classes[set.classes[0]].beam_kind : 0;
    for (std::size_t i = 0; i < set.maps.size(); ++i) {
      for (std::size_t d = 0;
           const int role : variable_roles(plan_.shapes[plan_.classes[set.classes[0]].shape][i]))
        grids.emplace_back(std::span(set.maps[i].grids).subspan(d++ * GridShape::size, GridShape::size),
                           Pool(role, beams));
    }
  }
  std::map<Pool, KnotSums> by_role;
  for (std::size_t i = 0; i < grids.size() && manner.pooled; ++i)
    by_role[grids[i].second] += sums[i / dimensions_][i % dimensions_];
  sampler_.device().for_each(sums.size(), [&](compute::Queue& /*queue*/, std::size_t map) {
    for (std::size_t d = 0; d < dimensions_; ++d) {
      const auto& [grid, role] = grids[map * dimensions_ + d];
      adapt_grid(grid, manner.pooled ? by_role.at(role) : sums[map][d], 1, manner.squared ? 0.5 : 1);
    }
  });
}

// Least squares for the logarithm of the integrand, over the probability of the point's class. Points count
// by their weights, so that the fit mends what it has underestimated; to overestimate costs only time.
void RingLearning::learn_estimate(RingTuning::Map& map, MapMemory& memory,
                                  const TrainingSet& training) const {
  constexpr std::size_t most_rows = 1000;
  constexpr double least_rows_per_feature = 4;
  constexpr double typical_weight = 0.3,
                   most_count = 30;  // a point of that weight, over the level, counts once
  constexpr double stiffness = 0.1;  // holds a coefficient that the points leave open where it was
  const auto features = static_cast<Eigen::Index>(features_);
  const std::size_t step = 1 + training.rows.size() / most_rows;
  Eigen::MatrixXd table(features + 1, compute::divide_up(training.rows.size(), step));
  for (Eigen::Index i = 0; i < table.cols(); ++i) {
    const std::size_t row = training.rows[i * step];
    const TrainingPoint& point = training.found.training_points[row];
    table.col(i) << Eigen::Map<const Eigen::VectorXf>(training.numbers(row).subspan(dimensions_).data(),
                                                      features)
                        .cast<double>(),
        std::log(point.value / class_probabilities_[point.flow_class]);
    table.col(i) *=
        std::sqrt(std::min(point.weight / (typical_weight * tuning_.screening_level), most_count));
  }
  memory.products *= memory_kept;
  if (table.cols() > 0) memory.products.selfadjointView<Eigen::Lower>().rankUpdate(table);
  const double count = memory.products(0, 0);  // the first feature is 1
  if (count < least_rows_per_feature * static_cast<double>(features)) return;

  map.coefficients.resize(features_);
  Eigen::Map<Eigen::VectorXd> coefficients(map.coefficients.data(), features);
  Eigen::VectorXd held = Eigen::VectorXd::Constant(features, stiffness);
  held(0) = 0;
  const Eigen::MatrixXd all = memory.products.selfadjointView<Eigen::Lower>();
  const Eigen::MatrixXd normal = all.topLeftCorner(features, features) + Eigen::MatrixXd(held.asDiagonal());
  coefficients =
      normal.ldlt().solve((all.col(features).head(features) + held.cwiseProduct(coefficients)).eval());
  // If the logarithms scatter with the variance v, the root mean square is exp(v) above their mean.
  Eigen::VectorXd residual(features + 1);
  residual << coefficients, -1;
  coefficients(0) += residual.dot(all * residual) / count;
}

void RingLearning::share_among_maps() {
  constexpr double exponent = 0.85, even_share = 0.03;
  std::vector<double> importances;
  importances.reserve(maps_.size());
  for (const MapMemory& memory : maps_) importances.push_back(memory.importance);
  const std::vector<double> shares = shares_by(importances, exponent, even_share);
  for (std::size_t i = 0; RingTuning::Set & set : tuning_.sets) {
    for (RingTuning::Map& map : set.maps) map.probability = shares[i++];
  }
}

// Most classes get too few points to be judged by their own. Those with one amplitude have weights about in
// proportion to their sizes, which gives each a start that is worth a few points.
void RingLearning::weigh_classes(const RingResult& found) {
  constexpr double imagined_hits = 20;
  const auto points = static_cast<double>(found.points);
  for (ClassMemory& memory : classes_)
    memory = {memory_kept * memory.draws, memory_kept * memory.weight, memory_kept * memory.hits};
  std::vector<double> chances(classes_.size());
  for (const RingTuning::Set& set : tuning_.sets) {
    double chance = 0;
    for (const RingTuning::Map& map : set.maps) chance += map.probability;
    for (const std::uint32_t i : set.classes)
      classes_[i].draws += points * (chances[i] = chance * class_probabilities_[i]);
  }
  for (const TrainingPoint& point : found.training_points) {
    classes_[point.flow_class].weight += point.weight * chances[point.flow_class];
    classes_[point.flow_class].hits += std::min(point.weight / tuning_.screening_level, 1.0);
  }

  const std::vector<double>& sizes = sampler_.class_sizes();
  std::vector<ClassMemory> by_amplitude(plan_.amplitudes.size());  // with weights per size
  ClassMemory all;
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    for (ClassMemory* sum : {&by_amplitude[plan_.classes[i].amplitude], &all})
      sum->draws += classes_[i].draws, sum->weight += classes_[i].weight / sizes[i],
          sum->hits += classes_[i].hits;
  }
  const double imagined_draws = imagined_hits * all.draws / all.hits;
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    const ClassMemory& alike = by_amplitude[plan_.classes[i].amplitude];
    const double start = sizes[i] * (alike.weight + imagined_draws / imagined_hits * all.weight / all.draws) /
                         (alike.draws + imagined_draws / imagined_hits);
    class_weights_[i] = (classes_[i].weight + imagined_draws * start) / (classes_[i].draws + imagined_draws);
  }
}

void RingLearning::share_among_classes() {
  constexpr double exponent = 0.75, even_share = 0.01;
  for (RingTuning::Set& set : tuning_.sets) {
    std::vector<double> weights;
    weights.reserve(set.classes.size());
    for (const std::uint32_t i : set.classes) weights.push_back(class_weights_[i]);
    set.class_probabilities = shares_by(weights, exponent, even_share);
    for (std::size_t i = 0; i < set.classes.size(); ++i)
      class_probabilities_[set.classes[i]] = set.class_probabilities[i];
  }
}

void RingLearning::split_sets() {
  // A kind with less would have too few points to teach its grids more than noise.
  // On the logarithm of an inherited estimate, which a rare kind may never have the points to replace.
  constexpr double margin = 2;
  constexpr double least_share = 0.005;
  const double least_weight = least_share * sum_of(class_weights_);
  std::vector<RingTuning::Set> sets;
  std::vector<MapMemory> maps;
  for (std::size_t first_map = 0; const RingTuning::Set& whole : tuning_.sets) {
    std::vector<std::vector<std::uint32_t>> parts;
    std::vector<std::uint32_t> rest = whole.classes;
    const auto weight_of = [&](const std::vector<std::uint32_t>& part) {
      double weight = 0;
      for (const std::uint32_t i : part) weight += class_weights_[i];
      return weight;
    };
    for (const auto kind : {&RingPlan::FlowClass::parton_kind, &RingPlan::FlowClass::beam_kind}) {
      std::map<std::uint32_t, std::vector<std::uint32_t>> by_kind;
      for (const std::uint32_t i : std::exchange(rest, {})) by_kind[plan_.classes[i].*kind].push_back(i);
      for (const auto& [number, part] : by_kind) {
        std::vector<std::uint32_t>& into =
            weight_of(part) >= least_weight || kind == &RingPlan::FlowClass::beam_kind ? parts.emplace_back()
                                                                                       : rest;
        into.insert(into.end(), part.begin(), part.end());
      }
    }

    for (const std::vector<std::uint32_t>& part : parts) {
      const double share = weight_of(part) / weight_of(whole.classes);
      RingTuning::Set& set = sets.emplace_back(RingTuning::Set{part, {}, whole.maps});
      for (std::size_t i = 0; i < set.maps.size(); ++i) {
        // Its classes become likelier by 1/share, and the products were those of the whole set.
        maps.push_back({share * maps_[first_map + i].importance, 0 * maps_[first_map + i].products});
        if (!set.maps[i].coefficients.empty()) set.maps[i].coefficients[0] += std::log(share) + margin;
      }
    }
    first_map += whole.maps.size();
  }
  is_split_ = true;
  tuning_.sets = std::move(sets), maps_ = std::move(maps);
  share_among_maps();
  share_among_classes();
}

}  // namespace femto::generate

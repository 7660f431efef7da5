#pragma once

#include <span>
#include <vector>

#include <Eigen/Core>

#include "femto/generate/ordered/ring_sampler.hpp"

namespace femto::generate {

/// Improves a tuning from the points of each training pass in turn.
class RingLearning {
 public:
  /// Starts with one set for each shape, flat grids and no screening.
  RingLearning(const RingSampler& sampler, RingTuning& tuning);

  struct Manner {
    /// Grids and probabilities follow the squares of the weights. That lowers the variance, but is too noisy
    /// to learn from at first.
    bool squared;
    /// All variables with one role learn together, which takes far fewer points; after the split, those with
    /// one kind of beams. Such passes must come first.
    bool pooled;
  };
  void learn(const RingResult& found, Manner manner);

  /// Gives each kind of beams maps of its own, and so the kinds of partons that matter most. They start from
  /// those that they had.
  void split_sets();

 private:
  /// What a map remembers of earlier passes, with less weight for the older.
  struct MapMemory {
    double importance = 0;
    Eigen::MatrixXd products;  ///< of the features and the logarithm of the integrand, in the lower triangle
  };
  struct ClassMemory {
    double draws = 0;   ///< the points that it could expect, had all been weighed
    double weight = 0;  ///< their sum, times the chance of the class
    double hits = 0;    ///< the points that it did get
  };
  struct TrainingSet {
    const RingResult& found;
    std::span<const std::size_t> rows;
    std::span<const float> numbers(std::size_t row) const;
  };

  std::vector<KnotSums> knot_sums(const TrainingSet& training, bool squared, double cap) const;
  void learn_grids(std::vector<std::vector<KnotSums>> sums, Manner manner);
  void learn_estimate(RingTuning::Map& map, MapMemory& memory, const TrainingSet& training) const;
  void share_among_maps();
  void weigh_classes(const RingResult& found);
  void share_among_classes();

  const RingSampler& sampler_;
  const RingPlan& plan_;
  RingTuning& tuning_;
  std::size_t dimensions_, features_;
  bool is_split_ = false;
  std::vector<MapMemory> maps_;  // of all sets in turn
  std::vector<ClassMemory> classes_;
  std::vector<double> class_weights_, class_probabilities_;
};

}  // namespace femto::generate

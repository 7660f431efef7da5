#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "femto/compute/device.hpp"

namespace femto::generate {

/// Cuts a run of points into batches of equal cost, but for the last few, which shrink so that workers who
/// take them in turn finish together.
class BatchCutter {
 public:
  /// Points that follow each other and cost the same.
  struct Stretch {
    double points;
    double per_batch;  ///< at least one
  };
  struct Interval {
    std::uint64_t first;
    std::uint64_t end;
  };

  /// The stretches make up `whole`, to rounding.
  BatchCutter(Interval whole, std::vector<Stretch> stretches, std::size_t workers);

  /// The next batches, at most `count`. None is empty, and there are none after the last point.
  std::vector<Interval> next(std::size_t count);

 private:
  void advance(double batches);

  Interval left_;
  std::vector<Stretch> stretches_;  // what is left of them, with the next at the back
  std::size_t workers_;
  double batches_left_ = 0;
  double position_;
};

/// A GPU wants large batches, so long as those of all its queues fit in half of its memory. It is 0 for a
/// CPU.
double points_to_fill_gpu(const Device& device, double most);

/// Workers wait for each other at the end of a round, so it is as long as allows a sign of life every few
/// seconds and a modest store of results.
std::size_t batches_per_round(const Device& device, double operations_per_batch, double bytes_per_batch);

}  // namespace femto::generate

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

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

}  // namespace femto::generate

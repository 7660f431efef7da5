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
  struct Segment {
    double points;
    double per_batch;  ///< at least one
  };
  struct Interval {
    std::uint64_t first;
    std::uint64_t end;
  };

  /// The segments make up `whole`, to rounding.
  BatchCutter(Interval whole, std::vector<Segment> segments, std::size_t workers);

  /// The next batches, at most `count`. None is empty, and there are none after the last point.
  std::vector<Interval> next(std::size_t count);

 private:
  void advance(double batches);

  Interval left_;
  std::vector<Segment> segments_;  // what is left of them, with the next at the back
  std::size_t workers_;
  double batches_left_ = 0;
  double position_;
};

/// A GPU wants large batches, so long as those in flight fit in half of its memory. A point may take
/// `more_bytes` than usual. It is 0 for a CPU.
double points_to_fill_gpu(const Device& device, double most, double more_bytes = 0);

/// Has a GPU take the memory for those batches now, since an allocation would stop it once it is under way.
void reserve_for_batches(const Device& device);

/// So many for each worker of a CPU, but one for a lone worker, and for a GPU those that may be in flight.
std::size_t batches_at_once(const Device& device, std::size_t for_each_worker);

/// Workers wait for each other at the end of a round, so it is as long as allows a sign of life every few
/// seconds and a modest store of results.
std::size_t batches_per_round(const Device& device, double operations_per_batch, double bytes_per_batch);

}  // namespace femto::generate

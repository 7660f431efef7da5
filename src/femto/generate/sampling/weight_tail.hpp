#pragma once

// Where to put the maximum weight W. The true maximum is not known, and would make the unweighting slow. A
// point above W is always kept, but as one event, so the part w - W of its weight is lost from its region.
// The sum of those parts is the excess, and W is the lowest that keeps it within the allowed share of the
// cross section.

#include <vector>

namespace femto::generate {

/// A histogram of the weights from some unit up, in the bins of `CountLargeWeights`.
class WeightTail {
 public:
  explicit WeightTail(double unit = 1) : unit_(unit) {}
  WeightTail(double unit, std::vector<double> counts) : unit_(unit), counts_(std::move(counts)) {}

  void add(double weight, double count = 1);
  /// The other has the same unit.
  void add(const WeightTail& other);
  /// Of these weights, each multiplied by a factor that is drawn from `all` factors, of which those are the
  /// tail.
  WeightTail times(const WeightTail& factors, double all) const;

  /// The lowest weight W for which the sum of w - W, over the weights above it, is at most `excess`.
  double weight_with_excess(double excess) const;
  /// The same, but at least what a power law through the largest weights gives. A small excess lies in the
  /// last few of a sample, or beyond them.
  double safe_weight_with_excess(double excess) const;

  friend void transfer(auto& message, WeightTail& tail) { message(tail.unit_, tail.counts_); }

 private:
  double edge(std::size_t bin) const;
  double centre(std::size_t bin) const { return (edge(bin) + edge(bin + 1)) / 2; }

  double unit_;
  std::vector<double> counts_;
};

}  // namespace femto::generate

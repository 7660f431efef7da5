#pragma once

#include "femto/cc/equations/j_scheme/coupled_tensor.hpp"
#include "femto/cc/kernels/recouple.hpp"

namespace femto::cc {

/// Adds a coupled tensor to one whose legs are grouped otherwise. A packed pair gets the antisymmetric part.
class RecouplingPlan {
 public:
  /// Leg k of `to` is leg `sources[k]` of `from`, counting the rows' legs first. A packed pair that stays
  /// together is taken to be antisymmetric already, unless the plan `projects`.
  RecouplingPlan(compute::Queue& queue, const CoupledLayout& from, const CoupledLayout& to,
                 std::span<const int> sources, bool projects = false);

  void add(compute::Queue& queue, compute::Span<const double> from, compute::Span<double> to,
           double factor = 1) const;

 private:
  compute::Buffer<TileSum> sums_;
  compute::Buffer<TileTerm> terms_;
  compute::Buffer<TilePlace> places_;
};

}  // namespace femto::cc

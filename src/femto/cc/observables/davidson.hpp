#pragma once

#include "femto/cc/equations/j_scheme/coupled_equations.hpp"

namespace femto::cc {

/// A real matrix that is nearly symmetric, and that acts within a subspace of its vectors.
class EigenOperator {
 public:
  virtual ~EigenOperator() = default;

  virtual void apply(compute::Span<const double> vector, compute::Span<double> product) const = 0;
  /// Onto the subspace.
  virtual void project(compute::Span<double> vector) const = 0;

  /// Roughly; infinite for elements that are always zero.
  std::vector<double> diagonal;
  /// The first so many elements are the likeliest to lead a low eigenvector.
  std::size_t leading = 0;
};

struct Eigenpair {
  double value, imaginary_part;
  std::vector<double> vector;  ///< the right one, normalised
};

/// The eigenpairs that are among the `count` lowest when the `rivals`, which are other matrices' eigenvalues,
/// take part too. The unit is MeV. Nothing if they are not found.
std::optional<std::vector<Eigenpair>> lowest_eigenpairs(const CoupledContext& context,
                                                        const EigenOperator& matrix, std::size_t count,
                                                        std::span<const double> rivals);

}  // namespace femto::cc

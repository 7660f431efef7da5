#pragma once

#include <complex>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "femto/generate/model/colour.hpp"

namespace femto::generate {

/// A basis for the space that some tensors span, in reduced echelon form: a tensor's coordinates are then its
/// coefficients of the pivot flows. For gluons this finds the (n - 1)! nested commutators among n! traces.
class ColourBasis {
 public:
  using Coordinates = std::vector<std::pair<std::uint32_t, double>>;

  ColourBasis() = default;
  explicit ColourBasis(std::vector<ColourTensor> tensors);

  /// Of a tensor in the space.
  Coordinates coordinates(const ColourTensor& tensor) const;

  std::span<const ColourTensor> vectors() const { return vectors_; }
  std::size_t size() const { return vectors_.size(); }

 private:
  void include(const ColourTensor& tensor);

  std::vector<ColourTensor> vectors_;
  std::vector<std::complex<double>> projections_;
  std::unordered_map<Flow, std::uint32_t, Flow::Hash> pivots_;
};

}  // namespace femto::generate

#pragma once

// Colour is kept in the colour-flow representation (Maltoni, Paul, Stelzer and Willenbrock, hep-ph/0209271).
// A gluon is a pair of a colour and an anticolour index, and every colour tensor is a sum of flows, which are
// products of Kronecker deltas. Gaussian elimination then finds the smallest basis. For gluons alone it is as
// small as that of Del Duca, Dixon and Maltoni (hep-ph/9910563).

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

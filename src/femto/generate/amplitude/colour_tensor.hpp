#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "femto/generate/model/model.hpp"
#include "femto/generate/process/legs.hpp"

namespace femto::generate {

/// A product of traces and open chains of colour matrices, as the label that follows each label. A chain runs
/// from an incoming antiquark (an outgoing quark) through gluons to an incoming quark.
class Flow {
 public:
  /// Labels below `max_legs` are external particles; then come a current's free index and a vertex's slots.
  static constexpr int open = max_legs;
  static constexpr int slot(int index) { return open + 1 + index; }
  static constexpr int labels = 15;
  static constexpr int none = -1;

  int next(int label) const { return static_cast<int>((bits_ >> (4 * label)) & 15) - 1; }
  int previous(int label) const;
  void link(int from, int to) {
    bits_ = (bits_ & ~(std::uint64_t{15} << (4 * from))) | (static_cast<std::uint64_t>(to + 1) << (4 * from));
  }

  /// For flows with no label in common.
  friend Flow operator|(Flow a, Flow b) { return a.bits_ |= b.bits_, a; }
  auto operator<=>(const Flow&) const = default;

  struct Hash {
    std::size_t operator()(Flow flow) const { return flow.bits_; }
  };

 private:
  static_assert(max_legs + 5 <= labels);
  std::uint64_t bits_ = 0;
};

/// A sum of flows, in their order, with no zero coefficients.
using ColourTensor = std::vector<std::pair<Flow, double>>;

/// Sorts the terms and adds like ones.
ColourTensor simplified(ColourTensor terms);

enum class ColourAccuracy {
  exact,
  leading,  ///< without the 1/N term of the gluon propagator
};

/// The identity between an external particle, taken as incoming, and the free index.
ColourTensor external_colour(int leg, Colour colour);

ColourTensor vertex_colour(const VertexTerm& term, const Vertex& vertex, const Model& model);

/// Sums over the free index of `current` and the index `label` of `other`.
ColourTensor contract(const ColourTensor& current, const ColourTensor& other, int label,
                      ColourAccuracy accuracy);

ColourTensor with_labels_swapped(const ColourTensor& tensor, int first, int second);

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
  std::unordered_map<Flow, std::uint32_t, Flow::Hash> pivots_;
};

}  // namespace femto::generate

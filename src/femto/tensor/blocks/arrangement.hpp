#pragma once

// Which way round a block-sparse product is taken, so that the fewest elements are regrouped.

#include <algorithm>

#include "femto/tensor/blocks/block_layout.hpp"

namespace femto::tensor {

/// A tensor's layout, with the index on each of its legs.
struct LabelledBlocks {
  Indices indices;
  std::shared_ptr<const BlockLayout> layout;
  bool is_made = false;  ///< on demand

  const BlockShape& shape() const { return layout->shape; }
  int leg_with(int index) const {
    return static_cast<int>(std::ranges::find(indices, index) - indices.begin());
  }
  bool has(int index) const { return leg_with(index) < std::ssize(indices); }
  Indices legs_with(const Indices& wanted) const;
  /// In the order in which they are stored here.
  Indices shared_with(const LabelledBlocks& other) const;
  bool is_antisymmetric_in(int first, int second) const;
  /// Turns its antisymmetric pairs to have their indices in this order, and returns the sign that this costs.
  int follow(const Indices& order);
};

/// One of a product's three tensors as a set of matrices.
struct Matrices {
  BlockShape shape;
  int sign = 1;
  bool is_stored = false;  ///< the tensor already has this shape
};

struct Arrangement {
  std::size_t first;  ///< the input that is A
  bool turns_b;
  Matrices a, b, c;
  /// The signs, and 2 for each pair of which only half is summed.
  double factor;
};

/// For two inputs and their output. Throws `InputError` if one that is made on demand cannot be A as it is.
Arrangement arrange(const std::vector<LabelledBlocks>& tensors);

}  // namespace femto::tensor

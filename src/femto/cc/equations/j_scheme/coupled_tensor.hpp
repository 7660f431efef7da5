#pragma once

// A tensor that rotations leave alone is a matrix X_J for each total angular momentum, parity and charge of
// its rows:
//   T[rows, columns] = sum_(J M) <rows|alpha J M> X_J[alpha, beta] <beta J M|columns>.
// A ket among the rows, or a bra among the columns, enters as its time reverse (-1)^(j-m) |j, -m>. A sum over
// the legs of one side is then a product of these matrices. A spherical tensor of rank J is such a tensor
// too, with one more leg that carries its quantum numbers.

#include <optional>

#include "femto/cc/equations/j_scheme/coupled_states.hpp"
#include "femto/compute/device.hpp"

namespace femto::cc {

struct CoupledLayout {
  /// A row-major matrix.
  struct Block {
    QuantumNumbers channel;
    int rows, columns;
    std::int64_t offset;
    std::optional<int> owner;  ///< the one rank that holds it, unless all do

    std::size_t size() const { return static_cast<std::size_t>(rows) * columns; }
  };

  /// With every channel that both sides have, or only those of them that are in `only`.
  CoupledLayout(const LegGroup& row_legs, const LegGroup& column_legs,
                const std::set<QuantumNumbers>* only = nullptr);

  /// Gives each block to one rank.
  void deal(const Ranks& ranks);
  bool is_dealt() const { return !blocks.empty() && blocks[0].owner; }
  /// Null if there is none.
  const Block* block_of(const QuantumNumbers& channel) const;

  std::vector<QuantumNumbers> channels;
  CoupledStates rows, columns;
  std::vector<Block> blocks;
  std::int64_t size = 0;  ///< on this rank
};

struct CoupledTensor {
  /// All zero.
  CoupledTensor(compute::Queue& queue, std::shared_ptr<const CoupledLayout> given)
      : layout(std::move(given)), values(queue.zeros<double>(layout->size)) {}

  std::shared_ptr<const CoupledLayout> layout;
  compute::Buffer<double> values;
};

/// The sum of the products of all m-scheme elements of two tensors with one layout.
double overlap(compute::Queue& queue, const CoupledTensor& first, const CoupledTensor& second);

/// to = the transpose of from, for tensors whose rows are bras and whose columns are kets.
void transpose(compute::Queue& queue, const CoupledTensor& from, const CoupledTensor& to);

/// The first rank's values. Ranks with unlike processors round differently, but must decide alike.
std::vector<double> agreed(const Ranks& ranks, std::vector<double> values);

}  // namespace femto::cc

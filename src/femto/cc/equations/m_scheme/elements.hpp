#pragma once

#include "femto/cc/equations/m_scheme/ladder.hpp"
#include "femto/cc/hartree_fock/reference.hpp"
#include "femto/tensor/blocks/block_equations.hpp"
#include "femto/tensor/blocks/groupings.hpp"

namespace femto::cc {

/// The blocks of f and v that some equations ask for, on the device.
class Elements {
 public:
  /// With `makes_ladder`, every Hamiltonian that is loaded must have a table.
  Elements(Device device, Partition partition, std::shared_ptr<tensor::Groupings> groupings,
           bool makes_ladder);
  Elements(const Elements&) = delete;
  Elements& operator=(const Elements&) = delete;

  /// The block that `f[pq]` or `v[pqrs]` is in. Its elements come with the next `load`.
  tensor::BlockEquations::Operand operand(compute::Queue& queue, std::string indices);
  void load(compute::Queue& queue, const Hamiltonian& hamiltonian, const Reference& reference,
            Progress& progress);

  /// The root of the sum of the squares of all that is stored.
  double norm(compute::Queue& queue) const;

 private:
  tensor::BlockTensor new_block(compute::Queue& queue, const std::string& kind);

  Device device_;
  Partition partition_;
  std::shared_ptr<tensor::Groupings> groupings_;
  bool makes_ladder_;
  std::map<std::string, tensor::BlockTensor> blocks_;  // by kind
  std::optional<Ladder> ladder_;
};

/// Fills a tensor on as many threads as the Hamiltonian allows, with `value`, which may call it.
void fill_from(const Device& device, compute::Queue& queue, const Hamiltonian& hamiltonian,
               tensor::BlockTensor& blocks, const std::function<double(tensor::BlockTensor::States)>& value);

}  // namespace femto::cc

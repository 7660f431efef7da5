#pragma once

#include "femto/cc/config.hpp"
#include "femto/cc/diis.hpp"
#include "femto/cc/elements.hpp"

namespace femto::cc {

/// The amplitudes of one basis and the equations for them, planned once for any number of Hamiltonians.
class Amplitudes {
 public:
  /// For MBPT2 the equations are left out.
  Amplitudes(Device device, compute::Queue& queue, Partition partition, const Config& config,
             bool has_singles, bool makes_ladder, Progress& progress);

  /// Takes a Hamiltonian's elements, and leaves the amplitudes as they are.
  void load(compute::Queue& queue, const Hamiltonian& hamiltonian, const Reference& reference,
            Progress& progress);
  /// Makes the denominators, with each hole lowered by `level_shift`. Returns the gap: the least that any
  /// excitation costs for each of its holes, without the shift.
  double set_denominators(compute::Queue& queue, const Reference& reference, double level_shift);
  /// How strongly a hole couples to the double excitations: the root of sum v[ijab]^2 / 4 for each hole.
  double coupling(compute::Queue& queue) const;
  /// Sets the amplitudes to first order, and returns their energy. That is not finite if a denominator is 0.
  double start_from_mbpt2(compute::Queue& queue);
  /// Works out the residuals, and returns the correlation energy.
  double evaluate(compute::Queue& queue, const std::function<void()>& between_terms);

  /// Sum t[ijab]^2 / 4 for each hole, which is small where the reference is near the state.
  double weight_of_doubles(compute::Queue& queue) const;
  /// The correlation energy of the best mixture of the reference with the doubles in their present direction,
  /// which the ground state's cannot exceed. The amplitudes must be so small that the equations are linear.
  double variational_energy(compute::Queue& queue);

  std::vector<Diis::Unknowns> unknowns() const;
  double norm_of_elements(compute::Queue& queue) const { return elements_.norm(queue); }
  const Partition& partition() const { return partition_; }
  /// Null for CCD.
  const tensor::BlockTensor* t1() const { return singles_ ? &singles_->amplitudes : nullptr; }
  const tensor::BlockTensor& t2() const { return doubles_.amplitudes; }

 private:
  struct Excitations {
    tensor::BlockTensor amplitudes, denominators;
  };
  Excitations excitations(compute::Queue& queue, std::string_view kind) const;
  const tensor::BlockTensor& identity(compute::Queue& queue, const std::string& kind);

  Device device_;
  Partition partition_;
  std::shared_ptr<tensor::Groupings> groupings_;
  Elements elements_;
  const tensor::BlockTensor& oovv_;
  Excitations doubles_;
  std::optional<Excitations> singles_;
  std::map<std::string, tensor::BlockTensor> identities_;
  std::optional<tensor::BlockEquations> equations_;
};

}  // namespace femto::cc

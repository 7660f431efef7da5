#pragma once

#include "femto/cc/config.hpp"
#include "femto/cc/equations/amplitudes.hpp"
#include "femto/cc/equations/m_scheme/elements.hpp"
#include "femto/tensor/blocks/groupings.hpp"

namespace femto::cc {

/// The amplitudes of one basis and the equations for them, planned once for any number of Hamiltonians.
class MSchemeAmplitudes : public Amplitudes {
 public:
  /// For MBPT2 the equations are left out.
  MSchemeAmplitudes(Device device, compute::Queue& queue, Partition partition, const Config& config,
                    bool has_singles, bool makes_ladder, Progress& progress);

  /// Takes a Hamiltonian's elements and levels, and leaves the amplitudes as they are.
  void load(compute::Queue& queue, const Hamiltonian& hamiltonian, const Reference& reference,
            Progress& progress);

  double set_denominators(compute::Queue& queue, double level_shift) override;
  double start_from_mbpt2(compute::Queue& queue) override;
  double evaluate(compute::Queue& queue, const std::function<void()>& between_terms) override;
  std::vector<Diis::Unknowns> unknowns() const override;
  double norm_of_elements(compute::Queue& queue) const override { return elements_.norm(queue); }

  const Partition& partition() const { return partition_; }
  /// Null for CCD.
  const tensor::BlockTensor* t1() const { return singles_ ? &singles_->amplitudes : nullptr; }
  const tensor::BlockTensor& t2() const { return doubles_.amplitudes; }

 private:
  struct Excitations {
    tensor::BlockTensor amplitudes, denominators;
  };
  double sum_of_products(compute::Queue& queue, Doubles first, Doubles second) const override;
  Excitations excitations(compute::Queue& queue, std::string_view kind) const;
  const tensor::BlockTensor& identity(compute::Queue& queue, const std::string& kind);

  Device device_;
  Partition partition_;
  std::vector<double> levels_;
  std::shared_ptr<tensor::Groupings> groupings_;
  Elements elements_;
  const tensor::BlockTensor& oovv_;
  Excitations doubles_;
  std::optional<Excitations> singles_;
  std::map<std::string, tensor::BlockTensor> identities_;
  std::optional<tensor::BlockEquations> equations_;
};

}  // namespace femto::cc

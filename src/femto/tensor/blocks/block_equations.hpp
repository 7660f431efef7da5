#pragma once

#include <map>
#include <set>

#include "femto/tensor/blocks/block_plan.hpp"
#include "femto/tensor/blocks/equation_text.hpp"
#include "femto/tensor/blocks/groupings.hpp"

namespace femto::tensor {

/// A system of equations among real block-sparse tensors, planned once for many runs. Terms with a factor
/// that is known to vanish are dropped, and so is whatever the wanted results then no longer need.
class BlockEquations {
 public:
  /// What a symbol stands for: `sign` times a tensor with these indices.
  struct Operand {
    const BlockTensor* tensor;
    std::string indices;
    double sign = 1;
  };

  struct Bindings {
    std::set<std::string> wanted, vanishing;
    /// Asked for each symbol that is needed and that no equation defines. The tensor must outlive the runs.
    std::function<Operand(const Symbol&)> input;
    /// Asked for each tensor that an equation defines. `P(ab)` needs it to be antisymmetric in a and b.
    std::function<BlockShape(const Symbol&)> shape;
  };

  /// `text` is as `parse_equations` takes it. `between_terms` is called often, here and in runs, and may
  /// throw.
  BlockEquations(const Device& device, Queue& queue, std::string_view text, const Bindings& bindings,
                 const Config& config, const std::shared_ptr<Groupings>& groupings,
                 const std::function<void()>& between_terms = {});

  void run(Queue& queue, const std::function<void()>& between_terms = {});

  /// Wanted results. One with no indices is a number, whose terms are products of two tensors of one shape.
  const BlockTensor& tensor(const std::string& name) const { return results_.at(name); }
  double number(const std::string& name) const { return numbers_.at(name); }

 private:
  struct Step {
    std::string result;
    BlockPlan::Inputs inputs;
    double factor;
    bool is_first;
    std::optional<BlockPlan> plan;
  };

  Device device_;
  std::map<std::string, BlockTensor> results_;
  std::map<std::string, double> numbers_;
  std::vector<Step> steps_;
};

}  // namespace femto::tensor

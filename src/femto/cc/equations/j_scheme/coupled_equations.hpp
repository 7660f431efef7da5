#pragma once

#include "femto/cc/equations/j_scheme/named_tensors.hpp"
#include "femto/tensor/batch.hpp"
#include "femto/tensor/blocks/equation_text.hpp"

namespace femto::cc {

/// What all equations of one calculation share.
struct CoupledContext {
  /// The steps of a calculation need arrays of different sizes, so what one leaves is of no use to the next.
  void free_unused_memory() const {
    queue.wait();
    queue.allocator().trim();
  }

  Device device;
  compute::Queue& queue;
  tensor::Config contractions;
  OrbitSpaces spaces;
  /// Called often, while planning and running. It may throw.
  std::function<void()> between_terms;
};

/// `overlap`, on which all ranks agree.
inline double overlap(const CoupledContext& context, const CoupledTensor& first,
                      const CoupledTensor& second) {
  return agreed(context.device.ranks(), {overlap(context.queue, first, second)})[0];
}

/// The equations of the m-scheme, as `tensor::parse_equations` takes them, worked out in the coupled scheme.
/// Each product becomes a batch of matrix products, and its factors and result are recoupled as that needs.
///
/// Indices from a to h are particles, those from i to n holes, and x and y have spaces of their own. A tensor
/// is written with its bras first, and changes sign if two of its bras or kets trade places. A result that is
/// antisymmetric gets the antisymmetric part of each term. All ranks plan and run together.
class CoupledEquations {
 public:
  /// The `constants` are recoupled now, and keep what is made of them. The `inputs` may change between runs.
  CoupledEquations(const CoupledContext& context, std::string_view text, NamedTensors& constants,
                   NamedTensors inputs = {});

  void run(const std::function<void()>& between_terms) const;
  void run() const { run(context_.between_terms); }

  /// The inputs and the results.
  NamedTensors tensors;

 private:
  struct Operand;
  struct MatrixView;
  struct Target;

  Operand operand(const tensor::Symbol& symbol, NamedTensors& constants);
  MatrixView view(const Operand& of, const Grouping& wanted, const std::set<QuantumNumbers>& channels);
  void plan_sum(const Operand& term, const Operand& result, double factor);
  void plan_product(const Operand& a, const Operand& b, const Operand& result, double factor,
                    std::vector<Target>& targets);

  const CoupledContext& context_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace femto::cc

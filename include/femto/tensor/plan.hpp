#pragma once

#include <initializer_list>
#include <memory>
#include <optional>

#include "femto/compute/algorithm_shape.hpp"
#include "femto/tensor/config.hpp"
#include "femto/tensor/expression.hpp"

namespace femto::tensor {

/// output = alpha (the product of the inputs) + beta output, prepared once for many runs. One thread uses a
/// plan at a time.
class Plan {
 public:
  /// `layouts` are the inputs' and then the output's.
  Plan(const Device& device, Expression expression, Type type, std::vector<Layout> layouts,
       Config config = {});
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// Takes new extents or strides. The plan stays as it was if they are refused.
  void reshape(std::vector<Layout> layouts);

  /// Queues the work on arrays in the device's memory. Beta is 0 by default, or 1 for an expression with
  /// `+=`. With a beta of 0 the output is never read.
  void run(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha = 1,
           std::optional<Scalar> beta = {});
  void run(Queue& queue, std::initializer_list<const void*> inputs, void* output, Scalar alpha = 1,
           std::optional<Scalar> beta = {}) {
    run(queue, std::span(inputs), output, alpha, beta);
  }

  /// Of one run.
  double flops() const;
  const Report& report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Contracts arrays of any shape, and plans anew for each call.
class Contractor : public compute::Configured<Config> {
 public:
  explicit Contractor(Device device, const Config& config = {}) : Configured(std::move(device), config) {}

  /// As `Plan::run`. Throws `InputError` unless all the arrays have one type.
  void operator()(Queue& queue, const Expression& expression, const std::vector<View>& inputs,
                  const View& output, Scalar alpha = 1, std::optional<Scalar> beta = {}) const;
};
static_assert(compute::Algorithm<Contractor, Config, Queue&, Expression, std::vector<View>, View>);

/// The same for a single contraction.
inline void contract(const Device& device, Queue& queue, const Expression& expression,
                     const std::vector<View>& inputs, const View& output, Scalar alpha = 1,
                     std::optional<Scalar> beta = {}, const Config& config = {}) {
  Contractor(device, config)(queue, expression, inputs, output, alpha, beta);
}

}  // namespace femto::tensor

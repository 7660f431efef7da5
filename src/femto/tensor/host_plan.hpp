#pragma once

#include "femto/tensor/plan.hpp"

namespace femto::tensor {

/// A `Plan` for arrays in the host's memory, on any device. A CPU works on them where they lie; a GPU gets
/// copies. One thread uses it at a time.
class HostPlan {
 public:
  /// `layouts` are the inputs' and then the output's.
  HostPlan(const Device& device, const Expression& expression, Type type, std::vector<Layout> layouts,
           const Config& config = {});

  /// As `Plan::run`, but the output is ready on return.
  void run(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha = 1,
           std::optional<Scalar> beta = {});

  /// The same for arrays that are on the device already.
  void run_on_device(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha = 1,
                     std::optional<Scalar> beta = {});

  std::size_t input_count() const { return layouts_.size() - 1; }

 private:
  void run_on_copies(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha,
                     std::optional<Scalar> beta);
  void release_intermediates(Queue& queue) const;

  Type type_;
  std::vector<Layout> layouts_;
  Plan plan_;
};

}  // namespace femto::tensor

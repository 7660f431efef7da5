#include "femto/tensor/host_plan.hpp"

#include <fmt/format.h>

#include "femto/tensor/overlap.hpp"

namespace femto::tensor {

HostPlan::HostPlan(const Device& device, const Expression& expression, Type type, std::vector<Layout> layouts,
                   const Config& config)
    : type_(type), layouts_(std::move(layouts)), plan_(device, expression, type, layouts_, config) {}

void HostPlan::run(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha,
                   std::optional<Scalar> beta) {
  if (queue.device().has_host_memory()) {
    plan_.run(queue, inputs, output, alpha, beta);
  } else {
    run_on_copies(queue, inputs, output, alpha, beta);
  }
  release_intermediates(queue);
}

void HostPlan::run_on_device(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha,
                             std::optional<Scalar> beta) {
  plan_.run(queue, inputs, output, alpha, beta);
  queue.wait();
  release_intermediates(queue);
}

// The caller knows nothing of the queue, which must therefore not sit on large intermediates.
void HostPlan::release_intermediates(Queue& queue) const {
  constexpr double most_bytes_kept = 256 << 20;
  if (plan_.report().bytes > most_bytes_kept * static_cast<double>(plan_.report().runs))
    queue.allocator().trim();
}

// Everything between an array's first and last element travels, so the plan keeps its strides.
void HostPlan::run_on_copies(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha,
                             std::optional<Scalar> beta) {
  if (inputs.size() != input_count())
    throw InputError(fmt::format("the expression has {} inputs, not {}", input_count(), inputs.size()));
  std::vector<compute::Buffer<std::byte>> copies;
  std::vector<const void*> origins;
  std::span<const std::byte> whole;
  for (std::size_t i = 0; i < layouts_.size(); ++i) {
    const auto* const origin = static_cast<const std::byte*>(i < inputs.size() ? inputs[i] : output);
    const Reach reach = Reach::of(layouts_[i]);
    if (origin == nullptr && !reach.empty()) throw InputError("an array is a null pointer");
    whole = {origin + reach.low * element_bytes(type_), origin + reach.high * element_bytes(type_)};
    copies.push_back(queue.upload(whole));
    origins.push_back(copies.back().view().address() - reach.low * element_bytes(type_));
  }
  plan_.run(queue, std::span(origins).first(inputs.size()), const_cast<void*>(origins.back()), alpha, beta);
  queue.download(copies.back().view(), std::span(const_cast<std::byte*>(whole.data()), whole.size()));
}

}  // namespace femto::tensor

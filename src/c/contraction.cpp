#include <fmt/format.h>

#include "c/interface.hpp"
#include "femto/tensor/host_plan.hpp"

struct femto_plan {
  femto::tensor::HostPlan plan;
  femto::compute::Queue queue;
};

namespace femto::c {
namespace {

using namespace femto::tensor;

Layout layout_of(const femto_layout& layout) {
  if (layout.rank < 0 || layout.rank > static_cast<int>(Expression::max_rank))
    throw InputError(fmt::format("a rank must be 0 to {}, not {}", Expression::max_rank, layout.rank));
  if (layout.rank > 0) require(layout.extents, "extents");
  Extents extents(layout.extents, layout.extents + layout.rank);
  if (layout.strides != nullptr) return {std::move(extents), {layout.strides, layout.strides + layout.rank}};
  return layout.order == FEMTO_COLUMN_MAJOR ? Layout::column_major(std::move(extents))
                                            : Layout::row_major(std::move(extents));
}

HostPlan make_plan(const Device& device, const char* text, int type, int input_count,
                   const femto_layout* layouts) {
  require(text, "expression");
  require(layouts, "layouts");
  if (type < FEMTO_FLOAT32 || type > FEMTO_COMPLEX128)
    throw InputError(fmt::format("{} is not a femto_type", type));
  const Expression expression(text);
  if (input_count != std::ssize(expression.inputs))
    throw InputError(
        fmt::format("the expression has {} inputs, not {}", expression.inputs.size(), input_count));
  std::vector<Layout> all;
  for (const femto_layout& layout : std::span(layouts, input_count + 1)) all.push_back(layout_of(layout));
  return {device, expression, static_cast<Type>(type), std::move(all)};
}

void run_plan(HostPlan& plan, Queue& queue, const void* const* inputs, void* output,
              const femto_scalar* alpha, const femto_scalar* beta) {
  require(inputs, "inputs");
  plan.run(queue, {inputs, plan.input_count()}, output, alpha != nullptr ? Scalar(alpha->re, alpha->im) : 1,
           beta != nullptr ? std::optional(Scalar(beta->re, beta->im)) : std::nullopt);
}

}  // namespace
}  // namespace femto::c

femto_status femto_contract(femto_device* device, const char* expression, femto_type type, int input_count,
                            const femto_layout* layouts, const void* const* inputs, void* output,
                            const femto_scalar* alpha, const femto_scalar* beta) {
  return femto::c::guarded([&] {
    femto::compute::QueuePool& queues = femto::c::queues_of(device);
    auto plan = femto::c::make_plan(queues.device(), expression, type, input_count, layouts);
    queues.lend(
        [&](femto::compute::Queue& queue) { femto::c::run_plan(plan, queue, inputs, output, alpha, beta); });
  });
}

femto_status femto_plan_create(femto_device* device, const char* expression, femto_type type, int input_count,
                               const femto_layout* layouts, femto_plan** plan) {
  return femto::c::guarded([&] {
    femto::c::require(plan, "plan");
    *plan = nullptr;
    const femto::Device& chosen = femto::c::queues_of(device).device();
    *plan =
        new femto_plan{femto::c::make_plan(chosen, expression, type, input_count, layouts), chosen.queue()};
  });
}

femto_status femto_plan_run(femto_plan* plan, const void* const* inputs, void* output,
                            const femto_scalar* alpha, const femto_scalar* beta) {
  const auto run = [&] {
    femto::c::require(plan, "plan");
    femto::c::run_plan(plan->plan, plan->queue, inputs, output, alpha, beta);
  };
  return femto::c::guarded(std::ref(run));
}

void femto_plan_free(femto_plan* plan) { delete plan; }

#include "c/tensors.hpp"
#include "femto/tensor/host_plan.hpp"

struct femto_plan {
  femto::tensor::HostPlan plan;
  femto::compute::Queue queue;
};

namespace femto::c {
namespace {

using namespace femto::tensor;

HostPlan make_plan(const Device& device, const char* text, int type, int input_count,
                   const femto_layout* layouts) {
  require(text, "expression");
  const Expression expression(text);
  require_inputs(expression, input_count);
  return {device, expression, type_from(type), layouts_of(layouts, input_count + 1)};
}

void run_plan(HostPlan& plan, Queue& queue, const void* const* inputs, void* output,
              const femto_scalar* alpha, const femto_scalar* beta) {
  require(inputs, "inputs");
  plan.run(queue, {inputs, plan.input_count()}, output, alpha_from(alpha), beta_from(beta));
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

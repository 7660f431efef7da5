#include "c/tensors.hpp"
#include "femto/tensor/host_batch.hpp"
#include "femto/tensor/overlap.hpp"

using namespace femto::tensor;

/// A list of members, which is planned when it is first run with a type.
struct femto_batch {
  femto::Device device;
  Queue queue;
  Expression expression;
  std::vector<Member> members;
  std::array<std::int64_t, 3> ends{};  ///< of the last member
  std::optional<HostBatch> planned;

  HostBatch& planned_for(Type type) {
    if (!planned || planned->type() != type) planned.emplace(device, queue, expression, type, members);
    return *planned;
  }
};

namespace {

void require_batch(const femto_batch* batch) {
  if (batch == nullptr) throw femto::InputError("the batch has not been created");
}

}  // namespace

femto_status femto_batch_create(femto_device* device, const char* expression, femto_batch** batch) {
  using namespace femto::c;
  return guarded([&] {
    require(batch, "batch");
    *batch = nullptr;
    require(expression, "expression");
    Expression parsed(expression);
    require_inputs(parsed, 2);
    const femto::Device& chosen = queues_of(device).device();
    *batch = new femto_batch{chosen, chosen.queue(), std::move(parsed)};
  });
}

femto_status femto_batch_add(femto_batch* batch, const femto_layout* layouts, const int64_t* offsets) {
  using namespace femto::c;
  return guarded([&] {
    require_batch(batch);
    require(layouts, "layouts");
    Member member{{layout_of(layouts[0]), layout_of(layouts[1]), layout_of(layouts[2])}, batch->ends};
    if (offsets != nullptr) std::copy_n(offsets, 3, member.offsets.begin());
    batch->expression.expanded(member.layouts).extents(member.layouts);
    HostBatch::require_inside(member);
    batch->members.push_back(member);
    batch->planned.reset();
    for (std::size_t i = 0; i < 3; ++i)
      batch->ends[i] = member.offsets[i] + Reach::of(member.layouts[i]).high;
  });
}

femto_status femto_batch_run(femto_batch* batch, femto_type type, const int64_t* sizes, const void* a,
                             const void* b, void* c, const femto_scalar* alpha, const femto_scalar* beta) {
  using namespace femto::c;
  return guarded([&] {
    require_batch(batch);
    require(sizes, "sizes");
    batch->planned_for(type_from(type))
        .run(batch->queue, {sizes[0], sizes[1], sizes[2]}, a, b, c, alpha_from(alpha), beta_from(beta));
  });
}

femto_status femto_batch_run_tensors(femto_batch* batch, const femto_tensor* a, const femto_tensor* b,
                                     femto_tensor* c, const femto_scalar* alpha, const femto_scalar* beta) {
  using namespace femto::c;
  return guarded([&] {
    require_batch(batch);
    const Tensor& result = values_on(batch->device, c);
    const Tensor &left = values_on(batch->device, a, result.type()),
                 &right = values_on(batch->device, b, result.type());
    batch->planned_for(result.type())
        .run_on_device(batch->queue, {left.layout().size(), right.layout().size(), result.layout().size()},
                       left.data(), right.data(), result.data(), alpha_from(alpha), beta_from(beta));
  });
}

void femto_batch_free(femto_batch* batch) { delete batch; }

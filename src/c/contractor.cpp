#include <algorithm>
#include <map>

#include "c/tensors.hpp"
#include "femto/tensor/batch.hpp"
#include "femto/tensor/host_plan.hpp"

using namespace femto::tensor;

/// An expression with a plan for each type and set of layouts that it has met.
struct femto_contractor {
  femto_contractor(const femto::Device& on, const char* text, Algorithm algorithm)
      : device_(on), queue_(on.queue()), expression_(text), config_{.algorithm = algorithm} {}

  void run(Type type, int input_count, const femto_layout* layouts, const void* const* inputs, void* output,
           Scalar alpha, std::optional<Scalar> beta) {
    femto::c::require_inputs(expression_, input_count);
    femto::c::require(layouts, "layouts");
    femto::c::require(inputs, "inputs");
    plan_for(type, {layouts, layouts + input_count + 1})
        .run(queue_, {inputs, inputs + input_count}, output, alpha, beta);
  }

  void run(int input_count, const femto_tensor* const* inputs, femto_tensor* output, Scalar alpha,
           std::optional<Scalar> beta) {
    femto::c::require_inputs(expression_, input_count);
    femto::c::require(inputs, "inputs");
    const Tensor& result = femto::c::values_on(device_, output);
    std::array<femto_layout, Expression::max_inputs + 1> layouts;
    std::array<const void*, Expression::max_inputs + 1> arrays;
    for (int i = 0; i <= input_count; ++i) {
      const Tensor& values =
          i < input_count ? femto::c::values_on(device_, inputs[i], result.type()) : result;
      const Layout& layout = values.layout();
      layouts[i] = {static_cast<int>(layout.rank()), layout.extents.data(), layout.strides.data()};
      arrays[i] = values.data();
    }
    plan_for(result.type(), std::span(layouts).first(input_count + 1))
        .run_on_device(queue_, std::span(arrays).first(input_count), result.data(), alpha, beta);
  }

  void run_each(std::size_t count, const std::array<const femto_tensor* const*, 3>& lists, Scalar alpha,
                std::optional<Scalar> beta) {
    femto::c::require_inputs(expression_, 2);
    if (count == 0) return;
    for (const auto* list : lists) femto::c::require(list, "list of tensors");
    const Type type = femto::c::values_on(device_, lists[2][0]).type();
    // Tensors lie anywhere in the device's memory, so their offsets count from the first output that has any.
    void* origin = nullptr;
    key_.assign(1, static_cast<std::int64_t>(type));
    for (const auto* list : {lists[2], lists[0], lists[1]}) {
      for (const femto_tensor* given : std::span(list, count)) {
        const Tensor& values = femto::c::values_on(device_, given, type);
        if (origin == nullptr) origin = values.data();
        key_.push_back(reinterpret_cast<std::intptr_t>(values.data()));
        key_.push_back(std::ssize(values.layout().extents));
        for (const Extents* part : {&values.layout().extents, &values.layout().strides})
          key_.insert(key_.end(), part->begin(), part->end());
      }
    }
    if (!batch_ || key_ != batch_key_) {
      batch_ = batch_of(type, count, lists, origin);
      batch_key_ = key_;
    }
    batch_->run(queue_, origin, origin, origin, alpha, beta);
    queue_.wait();
  }

 private:
  using Key = std::vector<std::int64_t>;
  static constexpr std::size_t most_plans = 4096;  // of a few kB each

  HostPlan& plan_for(Type type, std::span<const femto_layout> layouts) {
    key_.clear();
    key_.push_back(static_cast<std::int64_t>(type));
    for (const femto_layout& layout : layouts) {
      femto::c::require_valid(layout);
      const int storage = layout.strides != nullptr ? 2 : layout.order == FEMTO_COLUMN_MAJOR;
      key_.push_back(3 * layout.rank + storage);
      for (int i = 0; i < layout.rank; ++i) {
        key_.push_back(layout.extents[i]);
        if (layout.strides != nullptr) key_.push_back(layout.strides[i]);
      }
    }
    if (last_ != nullptr && last_->first == key_) return last_->second;
    last_ = nullptr;
    auto found = plans_.find(key_);
    if (found == plans_.end()) {
      HostPlan plan(device_, expression_, type, femto::c::layouts_of(layouts.data(), layouts.size()),
                    config_);
      if (plans_.size() == most_plans) plans_.clear();
      found = plans_.emplace(key_, std::move(plan)).first;
    }
    last_ = &*found;
    return last_->second;
  }

  Batch batch_of(Type type, std::size_t count, const std::array<const femto_tensor* const*, 3>& lists,
                 const void* origin) {
    // Tensors share no memory, so it is enough that none is written twice, or both read and written.
    std::vector outputs(lists[2], lists[2] + count);
    std::ranges::sort(outputs);
    const auto is_output = [&](const femto_tensor* given) {
      return std::ranges::binary_search(outputs, given);
    };
    if (std::ranges::adjacent_find(outputs) != outputs.end())
      throw femto::InputError("a tensor is the output of two members of a batch");
    if (std::any_of(lists[0], lists[0] + count, is_output) ||
        std::any_of(lists[1], lists[1] + count, is_output))
      throw femto::InputError("a tensor is both an input and an output of a batch");
    const auto member = [&](std::size_t i) {
      Member made;
      for (std::size_t j = 0; j < 3; ++j) {
        const Tensor& values = lists[j][i]->values;
        const auto distance =
            reinterpret_cast<std::intptr_t>(values.data()) - reinterpret_cast<std::intptr_t>(origin);
        made.layouts[j] = values.layout();
        made.offsets[j] = values.data() == nullptr ? 0 : distance / element_bytes(type);
      }
      return made;
    };
    return {device_,
            queue_,
            expression_,
            type,
            count,
            member,
            {.algorithm = config_.algorithm, .checks_overlap = false}};
  }

  femto::Device device_;
  Queue queue_;
  Expression expression_;
  Config config_;
  Key key_;  // kept, so that a call allocates nothing
  std::map<Key, HostPlan> plans_;
  std::map<Key, HostPlan>::value_type* last_ = nullptr;
  Key batch_key_;
  std::optional<Batch> batch_;
};

namespace {

// Through a reference, since a `std::function` would allocate for the lambda itself.
template <class Work>
femto_status with_contractor(femto_contractor* contractor, const Work& work) {
  const auto checked = [&] {
    if (contractor == nullptr) throw femto::InputError("the contractor has not been created");
    work();
  };
  return femto::c::guarded(std::ref(checked));
}

}  // namespace

femto_status femto_contractor_create(femto_device* device, const char* expression, const char* algorithm,
                                     femto_contractor** contractor) {
  using namespace femto::c;
  return guarded([&] {
    require(contractor, "contractor");
    *contractor = nullptr;
    require(expression, "expression");
    *contractor = new femto_contractor(queues_of(device).device(), expression,
                                       parse_algorithm(algorithm != nullptr ? algorithm : "auto"));
  });
}

femto_status femto_contractor_run(femto_contractor* contractor, femto_type type, int input_count,
                                  const femto_layout* layouts, const void* const* inputs, void* output,
                                  const femto_scalar* alpha, const femto_scalar* beta) {
  using namespace femto::c;
  return with_contractor(contractor, [&] {
    contractor->run(type_from(type), input_count, layouts, inputs, output, alpha_from(alpha),
                    beta_from(beta));
  });
}

femto_status femto_contractor_run_tensors(femto_contractor* contractor, int input_count,
                                          const femto_tensor* const* inputs, femto_tensor* output,
                                          const femto_scalar* alpha, const femto_scalar* beta) {
  using namespace femto::c;
  return with_contractor(
      contractor, [&] { contractor->run(input_count, inputs, output, alpha_from(alpha), beta_from(beta)); });
}

femto_status femto_contractor_run_each(femto_contractor* contractor, int64_t count,
                                       const femto_tensor* const* a, const femto_tensor* const* b,
                                       femto_tensor* const* c, const femto_scalar* alpha,
                                       const femto_scalar* beta) {
  using namespace femto::c;
  return with_contractor(contractor, [&] {
    if (count < 0) throw femto::InputError("the count of tensors is negative");
    contractor->run_each(count, {a, b, c}, alpha_from(alpha), beta_from(beta));
  });
}

void femto_contractor_free(femto_contractor* contractor) { delete contractor; }

#include "femto/tensor/plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/tensor/meter.hpp"
#include "femto/tensor/operation.hpp"
#include "femto/tensor/order.hpp"
#include "femto/tensor/overlap.hpp"

namespace femto::tensor {
namespace {

IndexSet set_of(const Indices& indices) {
  IndexSet set = 0;
  for (const int index : indices) set |= IndexSet{1} << index;
  return set;
}

// The steps for one set of layouts. Operands are numbered: the inputs, then each step's result.
class Schedule {
 public:
  struct Step {
    std::size_t a;
    std::optional<std::size_t> b;
    std::int64_t result_size;
    Operation operation;
  };

  Schedule(const Device& device, const Expression& expression, Type type, std::span<const Layout> layouts,
           const Config& config)
      : device_(device),
        config_(config),
        type_(type),
        extents_(expression.extents(layouts)),
        indices_(expression.inputs),
        layouts_(layouts.begin(), layouts.end() - 1) {
    const Indexed output{expression.output, layouts.back()};
    const std::size_t count = expression.inputs.size();
    if (count == 1) {
      add(0, {}, output);
      return;
    }
    std::vector<std::size_t> operands;
    std::vector<IndexSet> sets;
    for (std::size_t i = 0; i < count; ++i) {
      operands.push_back(without_lone_sums(expression, i));
      sets.push_back(set_of(indices_[operands.back()]));
    }
    const std::vector<Pairing> order = cheapest_order(sets, set_of(expression.output), extents_);
    for (const Pairing& pair : std::span(order).first(order.size() - 1))
      operands.push_back(add_intermediate(operands[pair.left], operands[pair.right], pair.kept));
    add(operands[order.back().left], operands[order.back().right], output);
  }

  std::vector<Step> steps;
  double flops = 0, bytes = 0;

 private:
  // An index of one input alone is summed first, since the product would repeat that sum for every element.
  std::size_t without_lone_sums(const Expression& expression, std::size_t input) {
    IndexSet elsewhere = set_of(expression.output);
    for (std::size_t i = 0; i < expression.inputs.size(); ++i)
      elsewhere |= i == input ? 0 : set_of(expression.inputs[i]);
    const IndexSet own = set_of(expression.inputs[input]);
    const bool pays = config_.algorithm != Algorithm::loops && volume(own & ~elsewhere, extents_) > 1;
    return pays ? add_intermediate(input, {}, own & elsewhere) : input;
  }

  std::size_t add_intermediate(std::size_t a, std::optional<std::size_t> b, IndexSet kept) {
    Indices indices;
    for (const std::size_t operand : {a, b.value_or(a)}) {
      for (const int index : indices_[operand]) {
        if ((kept >> index & 1) != 0 && std::ranges::count(indices, index) == 0) indices.push_back(index);
      }
    }
    Layout layout = Layout::row_major(select(extents_, indices));
    if (static_cast<std::size_t>(layout.size() * element_bytes(type_)) > device_.info().memory_bytes)
      throw compute::too_little_memory(device_.info(), layout.size() * element_bytes(type_));
    add(a, b, {indices, layout});
    indices_.push_back(std::move(indices));
    layouts_.push_back(std::move(layout));
    return indices_.size() - 1;
  }

  void add(std::size_t a, std::optional<std::size_t> b, Indexed result) {
    const auto operand = [&](std::size_t i) { return Indexed{indices_[i], layouts_[i]}; };
    const Problem problem =
        Problem::of(type_, operand(a), b ? std::optional(operand(*b)) : std::nullopt, result);
    flops += problem.flops();
    bytes += problem.bytes();
    steps.push_back({a, b, result.layout.size(), prepare(problem, device_, config_)});
  }

  const Device& device_;
  const Config& config_;
  Type type_;
  Extents extents_;
  std::vector<Indices> indices_;
  std::vector<Layout> layouts_;
};

}  // namespace

struct Plan::State {
  Device device;
  Expression expression;
  Type type;
  Config config;
  std::vector<Layout> layouts;
  std::vector<Reach> byte_reaches;
  std::vector<Schedule::Step> steps;
  Meter meter;

  void check(std::span<const void* const> inputs, const void* output) const {
    if (inputs.size() != expression.inputs.size())
      throw InputError(
          fmt::format("the expression has {} inputs, not {}", expression.inputs.size(), inputs.size()));
    if (output == nullptr && !byte_reaches.back().empty()) throw InputError("the output is a null pointer");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] == nullptr && !byte_reaches[i].empty())
        throw InputError(fmt::format("input {} is a null pointer", i + 1));
      const std::int64_t distance =
          reinterpret_cast<std::intptr_t>(inputs[i]) - reinterpret_cast<std::intptr_t>(output);
      if (!config.checks_overlap || !byte_reaches.back().meets(byte_reaches[i].moved(distance))) continue;
      if (distance % element_bytes(type) != 0 ||
          overlap(layouts.back(), layouts[i], distance / element_bytes(type)))
        throw InputError(fmt::format("the output overlaps input {}", i + 1));
    }
  }

  void run_steps(Queue& queue, std::span<const void* const> inputs, const Operands& last) const {
    std::vector<const void*> arrays(inputs.begin(), inputs.end());
    std::vector<compute::Allocation> memory(inputs.size());
    for (const Schedule::Step& step : steps) {
      Operands operands = last;
      compute::Allocation result;
      if (&step != &steps.back()) {
        result = queue.allocate_bytes(step.result_size, element_bytes(type));
        operands = make_operands(type, nullptr, nullptr, result.get(), 1, 0);
      }
      operands.a = arrays[step.a];
      operands.b = step.b ? arrays[*step.b] : nullptr;
      step.operation(queue, operands);
      memory[step.a].reset();
      if (step.b) memory[*step.b].reset();
      arrays.push_back(result.get());
      memory.push_back(std::move(result));
    }
  }
};

Plan::Plan(const Device& device, Expression expression, Type type, std::vector<Layout> layouts, Config config)
    : state_(std::make_unique<State>(State{device, std::move(expression), type, std::move(config)})) {
  reshape(std::move(layouts));
}
Plan::Plan(Plan&&) noexcept = default;
Plan& Plan::operator=(Plan&&) noexcept = default;
Plan::~Plan() = default;

void Plan::reshape(std::vector<Layout> layouts) {
  State& state = *state_;
  if (layouts.size() != state.expression.inputs.size() + 1) {
    throw InputError(fmt::format("the expression has {} inputs and an output, but there are {} tensors",
                                 state.expression.inputs.size(), layouts.size()));
  }
  require_writable(layouts.back());
  Schedule schedule(state.device, state.expression.expanded(layouts), state.type, layouts, state.config);
  state.byte_reaches.clear();
  for (const Layout& layout : layouts) {
    const Reach reach = Reach::of(layout);
    state.byte_reaches.push_back(
        {reach.low * element_bytes(state.type), reach.high * element_bytes(state.type)});
  }
  state.layouts = std::move(layouts);
  state.steps = std::move(schedule.steps);
  state.meter.flops = schedule.flops;
  state.meter.bytes = schedule.bytes;
}

void Plan::run(Queue& queue, std::span<const void* const> inputs, void* output, Scalar alpha,
               std::optional<Scalar> beta) {
  State& state = *state_;
  state.check(inputs, output);
  const Operands operands = make_operands(state.type, inputs[0], inputs.size() > 1 ? inputs[1] : nullptr,
                                          output, alpha, beta.value_or(state.expression.accumulates ? 1 : 0));
  state.meter.measure(queue, state.config, [&] {
    state.steps.size() == 1 ? state.steps[0].operation(queue, operands)
                            : state.run_steps(queue, inputs, operands);
  });
}

double Plan::flops() const { return state_->meter.flops; }
const Report& Plan::report() const { return state_->meter.report; }

void Contractor::operator()(Queue& queue, const Expression& expression, const std::vector<View>& inputs,
                            const View& output, Scalar alpha, std::optional<Scalar> beta) const {
  std::vector<Layout> layouts;
  std::vector<const void*> arrays;
  for (const View& input : inputs) {
    if (input.type != output.type) {
      throw InputError(fmt::format("input {} is {}, but the output is {}", arrays.size() + 1,
                                   name_of(input.type), name_of(output.type)));
    }
    layouts.push_back(input.layout);
    arrays.push_back(input.data);
  }
  layouts.push_back(output.layout);
  Plan(device_, expression, output.type, std::move(layouts), config_)
      .run(queue, arrays, output.data, alpha, beta);
}

}  // namespace femto::tensor

#include "femto/tensor/blocks/block_plan.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/tensor/blocks/arrangement.hpp"
#include "femto/tensor/blocks/block_product.hpp"
#include "femto/tensor/blocks/groupings.hpp"
#include "femto/tensor/meter.hpp"

namespace femto::tensor {
namespace {

// Each tensor's conservation law may be negated as a whole. For some choice of those signs the laws must
// cancel index by index, and so must their totals.
void require_conservation(const Expression& expression, const std::vector<LabelledBlocks>& tensors) {
  std::string cause;
  Charge moduli{};
  for (const LabelledBlocks& tensor : tensors)
    moduli = tensor.indices.empty() ? moduli : tensor.shape().moduli();
  for (unsigned flips = 0; flips < 1U << tensors.size(); flips += 2) {
    std::vector<int> balance(expression.index_names.size());
    Charge total{};
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const int sign = (flips >> i & 1) != 0 ? -1 : 1;
      total = add_charges(total, sign, tensors[i].shape().total, moduli);
      for (std::size_t leg = 0; leg < tensors[i].indices.size(); ++leg)
        balance[tensors[i].indices[leg]] += sign * tensors[i].shape().legs[leg].sign;
    }
    std::vector<std::string> wrong;
    for (std::size_t index = 0; index < balance.size(); ++index) {
      if (balance[index] != 0) wrong.push_back(quote(expression.index_names[index]));
    }
    if (wrong.empty() && total == Charge{}) return;
    std::string found = "the signs do not fit at index";
    for (const std::string& name : wrong) found += " " + name;
    if (wrong.empty()) found = "the total charges differ";
    if (cause.empty() || found.size() < cause.size()) cause = found;
  }
  throw InputError("the expression does not conserve the quantum numbers: " + cause);
}

void require_fit(const Expression& expression, const std::vector<LabelledBlocks>& tensors) {
  std::vector<Layout> dense;
  for (const LabelledBlocks& tensor : tensors) {
    if (tensor.has(Expression::ellipsis)) throw InputError("a block-sparse expression cannot have '...'");
    // Extents of 1 leave only the ranks to check; the spaces are compared below.
    dense.push_back(Layout::row_major(Extents(tensor.shape().legs.size(), 1)));
  }
  expression.extents(dense);
  for (int index = 0; index < std::ssize(expression.index_names); ++index) {
    std::vector<const Leg*> legs;
    bool repeats = false;
    for (const LabelledBlocks& tensor : tensors) {
      if (tensor.has(index)) legs.push_back(&tensor.shape().legs[tensor.leg_with(index)]);
      repeats = repeats || std::ranges::count(tensor.indices, index) > 1;
    }
    const std::string name = "index " + quote(expression.index_names[index]);
    if (repeats || legs.size() != 2)
      throw InputError(name + " must be in exactly two of the block-sparse tensors");
    if (!legs[0]->has_space_of(*legs[1]))
      throw InputError(name + " runs over different states in its two tensors");
  }
  require_conservation(expression, tensors);
}

// One of a product's tensors in the grouping that the product needs.
struct GroupedOperand {
  std::shared_ptr<const BlockLayout> layout;
  Groupings::Move from_stored;        // empty if the tensor serves as it is
  std::size_t offset = 0, bytes = 0;  // of the copy, in the workspace
};

}  // namespace

struct BlockPlan::State {
  using Bytes = compute::Span<std::byte>;

  Device device;
  Type type;
  Config config;
  bool accumulates;
  std::shared_ptr<Groupings> groupings;
  std::vector<LabelledBlocks> tensors;
  double factor = 1;
  std::size_t first = 0;
  GroupedOperand a, b, c;
  std::optional<BlockProducts> products;
  Groupings::Move into_output;
  bool is_in_place = false;  // the product has the output's grouping, and is added to it as it is made
  Meter meter;

  void plan_copy(Queue& queue) {
    if (tensors[0].is_made) throw InputError("a tensor that is made on demand can only be multiplied");
    LabelledBlocks from = tensors[0];
    const LabelledBlocks& to = tensors[1];
    factor = from.follow(to.shared_with(from));
    into_output = groupings->move(queue, from.layout, to.layout, to.legs_with(from.indices));
  }

  void plan_product(Queue& queue) {
    const Arrangement chosen = arrange(tensors);
    factor = chosen.factor;
    first = chosen.first;
    std::size_t workspace = 0;
    const auto give_room = [&](GroupedOperand& operand) {
      operand.offset = workspace;
      operand.bytes = operand.layout->held[device.ranks().rank()] * element_bytes(type);
      workspace += compute::round_up(operand.bytes, compute::Backend::alignment);
    };
    const auto move = [&](const auto& from, const auto& to) {
      Indices same_legs(from->shape.legs.size());
      std::iota(same_legs.begin(), same_legs.end(), 0);
      return groupings->move(queue, from, to, same_legs);
    };
    const auto grouped = [&](const LabelledBlocks& tensor, const Matrices& matrices) {
      if (matrices.is_stored) return GroupedOperand{tensor.layout};
      GroupedOperand operand{groupings->layout(matrices.shape)};
      operand.from_stored = move(tensor.layout, operand.layout);
      give_room(operand);
      return operand;
    };
    a = grouped(tensors[first], chosen.a);
    b = grouped(tensors[1 - first], chosen.b);

    const bool is_alone = device.ranks().size() == 1;
    is_in_place = chosen.c.is_stored;
    c.layout = is_in_place && is_alone ? tensors[2].layout
                                       : groupings->layout(chosen.c.shape, is_alone ? nullptr : a.layout);
    if (!is_in_place || c.layout->pieces != tensors[2].layout->pieces) {
      // The output goes to A's ranks and back, so that the sums are those of one rank to the last bit.
      if (is_in_place) c.from_stored = move(tensors[2].layout, c.layout);
      into_output = move(c.layout, tensors[2].layout);
      give_room(c);
    }
    groupings->workspace_bytes = std::max(groupings->workspace_bytes, workspace);
    products.emplace(device, queue, type, *a.layout, b.layout, *c.layout, config,
                     FactorForms{tensors[first].is_made, chosen.turns_b});
    meter.flops = products->flops();
  }

  void multiply(Queue& queue, const Inputs& inputs, const BlockTensor& output, Scalar alpha, Scalar beta) {
    const auto workspace = queue.allocate<std::byte>(groupings->workspace_bytes);
    const auto room = [&](const GroupedOperand& operand) {
      return workspace.view().slice(operand.offset, operand.bytes);
    };
    const Bytes result = output.values().bytes();
    compute::Buffer<std::byte> saved;
    if (!into_output && std::ranges::count(inputs, &output) > 0) {
      saved = queue.allocate<std::byte>(result.size());
      queue.copy(result, saved.view());
    }
    const auto prepared = [&](const GroupedOperand& operand, const BlockTensor& given) {
      const Bytes stored = &given == &output && !into_output ? saved.view() : given.values().bytes();
      if (!operand.from_stored) return stored;
      operand.from_stored(queue, type, stored, room(operand), 1, 0);
      return room(operand);
    };
    const Bytes left = prepared(a, *inputs[first]), right = prepared(b, *inputs[1 - first]);
    const BlockTensor::Maker& maker = inputs[first]->maker();
    if (!into_output) return products->run(queue, left, maker, right, result, alpha, beta);
    if (is_in_place && beta != 0.0) prepared(c, output);
    products->run(queue, left, maker, right, room(c), is_in_place ? alpha : 1, is_in_place ? beta : 0);
    into_output(queue, type, room(c), result, is_in_place ? 1 : alpha, is_in_place ? 0 : beta);
  }

  void check(const Inputs& inputs, const BlockTensor& output) const {
    if (inputs.size() + 1 != tensors.size())
      throw InputError(
          fmt::format("the expression has {} inputs, not {}", tensors.size() - 1, inputs.size()));
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const BlockTensor& given = i < inputs.size() ? *inputs[i] : output;
      if (given.type() != type || static_cast<bool>(given.maker()) != tensors[i].is_made ||
          !same_layout(*given.layout(), *tensors[i].layout)) {
        throw InputError(fmt::format("{} has another type or shape than the plan",
                                     i < inputs.size() ? fmt::format("input {}", i + 1) : "the output"));
      }
    }
  }
};

BlockPlan::BlockPlan(const Device& device, Queue& queue, const Expression& expression, const Inputs& inputs,
                     const BlockTensor& output, Config config)
    : BlockPlan(device, queue, expression, inputs, output, std::move(config),
                std::make_shared<Groupings>(device)) {}

BlockPlan::BlockPlan(const Device& device, Queue& queue, const Expression& expression, const Inputs& inputs,
                     const BlockTensor& output, Config config, std::shared_ptr<Groupings> shared)
    : state_(std::make_unique<State>(
          State{device, output.type(), std::move(config), expression.accumulates, std::move(shared)})) {
  State& state = *state_;
  if (output.maker()) throw InputError("the output cannot be a tensor that is made on demand");
  if (expression.inputs.size() > 2) throw InputError("a block-sparse expression has one or two inputs");
  if (inputs.size() != expression.inputs.size())
    throw InputError(
        fmt::format("the expression has {} inputs, not {}", expression.inputs.size(), inputs.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i)
    state.tensors.push_back(
        {expression.inputs[i], inputs[i]->layout(), static_cast<bool>(inputs[i]->maker())});
  state.tensors.push_back({expression.output, output.layout()});
  state.check(inputs, output);
  require_fit(expression, state.tensors);
  for (const LabelledBlocks& tensor : state.tensors)
    state.meter.bytes += static_cast<double>(tensor.layout->size()) * element_bytes(state.type);
  if (inputs.size() == 2) {
    state.plan_product(queue);
  } else {
    state.plan_copy(queue);
  }
}

BlockPlan::BlockPlan(BlockPlan&&) noexcept = default;
BlockPlan& BlockPlan::operator=(BlockPlan&&) noexcept = default;
BlockPlan::~BlockPlan() = default;

void BlockPlan::run(Queue& queue, const Inputs& inputs, BlockTensor& output, Scalar alpha,
                    std::optional<Scalar> beta) {
  State& state = *state_;
  state.check(inputs, output);
  if (!state.products && inputs[0] == &output) throw InputError("the output overlaps input 1");
  const Scalar kept = beta.value_or(state.accumulates ? 1 : 0);
  state.meter.measure(queue, state.config, [&] {
    if (state.products) {
      state.multiply(queue, inputs, output, alpha * state.factor, kept);
    } else {
      state.into_output(queue, state.type, inputs[0]->values().bytes(), output.values().bytes(),
                        alpha * state.factor, kept);
    }
  });
}

const Report& BlockPlan::report() const { return state_->meter.report; }

}  // namespace femto::tensor

#include "femto/tensor/blocks/block_plan.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/tensor/blocks/block_product.hpp"
#include "femto/tensor/blocks/regrouping.hpp"
#include "femto/tensor/meter.hpp"

namespace femto::tensor {
namespace {

// A tensor's layout, with the index on each of its legs.
struct LabelledBlocks {
  Indices indices;
  std::shared_ptr<const BlockLayout> layout;

  const BlockShape& shape() const { return layout->shape; }
  int leg_with(int index) const {
    return static_cast<int>(std::ranges::find(indices, index) - indices.begin());
  }
  bool has(int index) const { return leg_with(index) < std::ssize(indices); }
  Indices legs_with(const Indices& wanted) const {
    Indices legs;
    for (const int index : wanted) legs.push_back(leg_with(index));
    return legs;
  }
  // In the order in which they are stored here.
  Indices shared_with(const LabelledBlocks& other) const {
    Indices shared;
    for (const Indices* legs : {&shape().rows, &shape().columns}) {
      for (const int leg : *legs) {
        if (other.has(indices[leg])) shared.push_back(indices[leg]);
      }
    }
    return shared;
  }
};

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

// A factor in the grouping that the product needs.
struct GroupedFactor {
  std::size_t input;
  std::shared_ptr<const BlockLayout> layout;
  std::optional<Regrouping> regrouping;
};

}  // namespace

struct BlockPlan::State {
  Device device;
  Type type;
  Config config;
  bool accumulates;
  std::vector<LabelledBlocks> tensors;
  std::vector<GroupedFactor> factors;
  std::shared_ptr<const BlockLayout> product_layout;
  std::optional<BlockProducts> products;
  std::optional<Regrouping> into_output;
  Meter meter;

  std::shared_ptr<const BlockLayout> grouped(const LabelledBlocks& tensor, const Indices& rows,
                                             const Indices& columns,
                                             const BlockLayout* model = nullptr) const {
    BlockShape shape = tensor.shape();
    shape.rows = tensor.legs_with(rows);
    shape.columns = tensor.legs_with(columns);
    if (model == nullptr && shape.rows == tensor.shape().rows && shape.columns == tensor.shape().columns)
      return tensor.layout;
    std::vector<const BlockLayout*> related;
    related.reserve(tensors.size() + factors.size());
    for (const LabelledBlocks& other : tensors) related.push_back(other.layout.get());
    for (const GroupedFactor& factor : factors) related.push_back(factor.layout.get());
    return std::make_shared<BlockLayout>(std::move(shape), device.ranks().size(), related, model);
  }

  static Indices same_legs(const LabelledBlocks& tensor) { return tensor.legs_with(tensor.indices); }

  void add_factor(Queue& queue, std::size_t input, const Indices& rows, const Indices& columns) {
    const LabelledBlocks& tensor = tensors[input];
    GroupedFactor factor{input, grouped(tensor, rows, columns), {}};
    if (factor.layout != tensor.layout)
      factor.regrouping.emplace(device, queue, tensor.layout, factor.layout, same_legs(tensor));
    factors.push_back(std::move(factor));
  }

  // The larger input is A, which neither travels between ranks nor is regrouped if its rows are its free
  // legs.
  void plan_product(Queue& queue) {
    const std::size_t larger = tensors[1].layout->size() > tensors[0].layout->size() ? 1 : 0;
    const LabelledBlocks &a = tensors[larger], &b = tensors[1 - larger], &c = tensors[2];
    const Indices m = a.shared_with(c), k = a.shared_with(b), n = b.shared_with(c);
    add_factor(queue, larger, m, k);
    add_factor(queue, 1 - larger, k, n);
    product_layout = grouped(c, m, n, factors[0].layout.get());
    products.emplace(device, queue, type, *factors[0].layout, factors[1].layout, *product_layout, config);
    into_output.emplace(device, queue, product_layout, c.layout, same_legs(c));
    meter.flops = products->flops();
  }

  BlockTensor multiply(Queue& queue, const Inputs& inputs) {
    const int rank = device.ranks().rank();
    std::array<std::optional<BlockTensor>, 2> copies;
    const auto factor = [&](std::size_t i) -> const BlockTensor& {
      const BlockTensor& given = *inputs[factors[i].input];
      if (!factors[i].regrouping) return given;
      factors[i].regrouping->run(queue, given, copies[i].emplace(queue, type, factors[i].layout, rank));
      return *copies[i];
    };
    const BlockTensor& a = factor(0);
    const BlockTensor& b = factor(1);
    BlockTensor product(queue, type, product_layout, rank);
    products->run(queue, a, b, product);
    return product;
  }

  void check(const Inputs& inputs, const BlockTensor& output) const {
    if (inputs.size() + 1 != tensors.size())
      throw InputError(
          fmt::format("the expression has {} inputs, not {}", tensors.size() - 1, inputs.size()));
    for (std::size_t i = 0; i < tensors.size(); ++i) {
      const BlockTensor& given = i < inputs.size() ? *inputs[i] : output;
      if (given.type() != type || !same_layout(*given.layout(), *tensors[i].layout)) {
        throw InputError(fmt::format("{} has another type or shape than the plan",
                                     i < inputs.size() ? fmt::format("input {}", i + 1) : "the output"));
      }
    }
  }
};

BlockPlan::BlockPlan(const Device& device, Queue& queue, const Expression& expression, const Inputs& inputs,
                     const BlockTensor& output, Config config)
    : state_(
          std::make_unique<State>(State{device, output.type(), std::move(config), expression.accumulates})) {
  State& state = *state_;
  if (expression.inputs.size() > 2) throw InputError("a block-sparse expression has one or two inputs");
  if (inputs.size() != expression.inputs.size())
    throw InputError(
        fmt::format("the expression has {} inputs, not {}", expression.inputs.size(), inputs.size()));
  for (std::size_t i = 0; i < inputs.size(); ++i)
    state.tensors.push_back({expression.inputs[i], inputs[i]->layout()});
  state.tensors.push_back({expression.output, output.layout()});
  state.check(inputs, output);
  require_fit(expression, state.tensors);
  for (const LabelledBlocks& tensor : state.tensors)
    state.meter.bytes += static_cast<double>(tensor.layout->size()) * element_bytes(state.type);
  if (inputs.size() == 2) {
    state.plan_product(queue);
  } else {
    state.into_output.emplace(device, queue, inputs[0]->layout(), output.layout(),
                              state.tensors[1].legs_with(expression.inputs[0]));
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
      state.into_output->run(queue, state.multiply(queue, inputs), output, alpha, kept);
    } else {
      state.into_output->run(queue, *inputs[0], output, alpha, kept);
    }
  });
}

const Report& BlockPlan::report() const { return state_->meter.report; }

}  // namespace femto::tensor

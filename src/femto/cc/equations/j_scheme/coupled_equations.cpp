#include "femto/cc/equations/j_scheme/coupled_equations.hpp"

#include "femto/cc/equations/j_scheme/recoupling_plan.hpp"

namespace femto::cc {
namespace {

using Channels = std::set<QuantumNumbers>;

char space_of(char index) { return index <= 'h' ? 'v' : index <= 'n' ? 'o' : index; }

// Whether the leg and the next one are like bras or like kets.
bool starts_antisymmetric_pair(std::string_view kind, std::size_t leg) {
  return leg + 1 < kind.size() && leg + 1 != kind.size() / 2 && kind[leg] == kind[leg + 1];
}

// Puts each antisymmetric pair in order, so that equal groupings look alike. Returns the sign.
int put_in_order(Grouping& grouping, std::string_view kind) {
  int sign = 1;
  for (int leg = 0; leg < std::ssize(kind); ++leg) {
    const std::vector<int> all = grouping.all_legs();
    if (!starts_antisymmetric_pair(kind, leg) ||
        std::ranges::find(all, leg) < std::ranges::find(all, leg + 1))
      continue;
    for (std::vector<int>& side : grouping.legs) {
      for (int& other : side) other = other == leg ? leg + 1 : other == leg + 1 ? leg : other;
    }
    sign = -sign;
  }
  return sign;
}

// For each leg of `to`, its place in `from`.
std::vector<int> places_in(const std::vector<int>& from, const std::vector<int>& to) {
  std::vector<int> places(to.size());
  std::ranges::transform(to, places.begin(),
                         [&](int leg) { return std::ranges::find(from, leg) - from.begin(); });
  return places;
}

// Each rank sends the blocks that it has worked out to all others.
void share_blocks(const CoupledContext& context, compute::Span<double> values,
                  const std::vector<CoupledLayout::Block>& blocks) {
  const Ranks& ranks = context.device.ranks();
  std::vector<double> all = context.queue.download(values);
  const auto bytes_of = [&](const CoupledLayout::Block& block) {
    return std::span(reinterpret_cast<char*>(&all[block.offset]), block.size() * sizeof(double));
  };
  std::string own;
  for (const CoupledLayout::Block& block : blocks) {
    if (block.owner == ranks.rank()) own.append(bytes_of(block).data(), bytes_of(block).size());
  }
  const std::vector<std::string> messages = ranks.all_gather(own);
  std::vector<std::size_t> read(ranks.size());
  for (const CoupledLayout::Block& block : blocks)
    read[*block.owner] +=
        messages[*block.owner].copy(bytes_of(block).data(), bytes_of(block).size(), read[*block.owner]);
  context.queue.upload(all, values);
}

}  // namespace

// A symbol is `sign` times the tensor with these indices, which are in the order of its kind.
struct CoupledEquations::Operand {
  explicit Operand(const tensor::Symbol& symbol) : indices(symbol.indices) {
    for (const std::size_t first : {0, 2}) {
      if (indices.size() < 4 || space_of(indices[first]) <= space_of(indices[first + 1])) continue;
      std::swap(indices[first], indices[first + 1]);
      sign = -sign;
    }
    std::ranges::transform(indices, std::back_inserter(kind), space_of);
  }

  bool has(char index) const { return indices.find(index) != std::string::npos; }
  bool is_bra(char index) const { return indices.find(index) < indices.size() / 2; }
  std::vector<int> legs(std::string_view some) const {
    std::vector<int> found(some.size());
    std::ranges::transform(some, found.begin(), [&](char index) { return indices.find(index); });
    return found;
  }

  struct Side {
    std::string indices;
    bool is_packed = false;
  };
  /// The indices that the other has too, or those that it lacks: an antisymmetric pair first, and the rest by
  /// space.
  Side side(const Operand& other, bool is_shared) const {
    Side made;
    std::string rest;
    for (std::size_t leg = 0; leg < indices.size(); ++leg) {
      if (other.has(indices[leg]) != is_shared) continue;
      if (!made.is_packed && starts_antisymmetric_pair(kind, leg) &&
          other.has(indices[leg + 1]) == is_shared) {
        made = {indices.substr(leg++, 2), true};
      } else {
        rest += indices[leg];
      }
    }
    std::ranges::stable_sort(rest, {}, space_of);
    made.indices += rest;
    return made;
  }
  Grouping grouping(const Side& rows, const Side& columns) const {
    return {{legs(rows.indices), legs(columns.indices)}, {rows.is_packed, columns.is_packed}};
  }

  std::string indices, kind;
  int sign = 1;
  std::vector<NamedTensors::Form>* forms = nullptr;
  bool is_constant = false;
};

// A tensor's blocks, or their transposes.
struct CoupledEquations::MatrixView {
  struct Matrix {
    const CoupledLayout::Block* block;
    int rows, columns, row_stride, column_stride;
  };

  /// Nothing unless a tensor that is stored so has the wanted grouping and channels.
  static std::optional<MatrixView> of(const Grouping& stored, const CoupledLayout& layout,
                                      std::string_view kind, const Grouping& wanted,
                                      const Channels& channels) {
    for (const bool is_transposed : {false, true}) {
      Grouping tried = is_transposed ? Grouping{{wanted.legs[1], wanted.legs[0]},
                                                {wanted.is_packed[1], wanted.is_packed[0]}}
                                     : wanted;
      MatrixView made{&layout, is_transposed, put_in_order(tried, kind)};
      if (tried != stored || !std::ranges::all_of(channels, [&](const QuantumNumbers& channel) {
            return made.block(channel) != nullptr;
          }))
        continue;
      // Transposing reverses every leg in time, and a nucleon that was reversed already changes sign.
      for (const auto& [states, reversed] : {std::pair(&layout.rows, -1), {&layout.columns, 1}}) {
        for (const auto& [space, sign] : states->group.legs) {
          if (is_transposed && sign == reversed && !space->sectors.empty() &&
              space->sectors[0].numbers.twice_j % 2 == 1)
            made.sign = -made.sign;
        }
      }
      return made;
    }
    return std::nullopt;
  }

  const CoupledLayout::Block* block(QuantumNumbers channel) const {
    if (is_transposed) channel.charge = -channel.charge;
    return layout->block_of(channel);
  }
  Matrix matrix(const QuantumNumbers& channel) const {
    const CoupledLayout::Block* const found = block(channel);
    return is_transposed ? Matrix{found, found->columns, found->rows, 1, found->columns}
                         : Matrix{found, found->rows, found->columns, found->columns, 1};
  }

  const CoupledLayout* layout;
  bool is_transposed;
  int sign;
  std::shared_ptr<const CoupledTensor> tensor;
};

// Products that have one grouping are summed in it, and recoupled together.
struct CoupledEquations::Target {
  Grouping grouping;
  std::shared_ptr<const CoupledLayout> layout;
  std::vector<std::function<void(compute::Span<double>)>> products;
};

CoupledEquations::CoupledEquations(const CoupledContext& context, std::string_view text,
                                   NamedTensors& constants, NamedTensors inputs)
    : tensors(std::move(inputs)), context_(context) {
  compute::Queue& queue = context.queue;
  for (const tensor::Equation& equation : tensor::parse_equations(text)) {
    const Operand result(equation.result);
    const auto sum = std::make_shared<CoupledTensor>(queue, context.spaces.layout(result.kind));
    tensors.set(equation.result.name, result.kind, sum);
    const Operand defined = operand(equation.result, constants);
    steps_.emplace_back([&queue, sum] { queue.zero(sum->values.view()); });

    std::vector<Target> targets{{Grouping::natural(result.kind), sum->layout}};
    for (const tensor::Term& term : equation.terms) {
      context.between_terms();
      // P(ab) is twice the antisymmetric part.
      const double factor = term.factor * result.sign * (1 << term.exchanges.size());
      const Operand first = operand(term.symbols[0], constants);
      if (term.symbols.size() == 1) {
        plan_sum(first, defined, factor);
      } else {
        plan_product(first, operand(term.symbols[1], constants), defined, factor, targets);
      }
    }
    for (const auto& product : targets[0].products)
      steps_.emplace_back([sum, product] { product(sum->values); });
    for (const Target& target : std::span(targets).subspan(1)) {
      const auto plan = std::make_shared<RecouplingPlan>(
          queue, *target.layout, *sum->layout,
          places_in(target.grouping.all_legs(), targets[0].grouping.all_legs()));
      steps_.emplace_back([&queue, sum, plan, products = target.products, size = target.layout->size] {
        const auto values = queue.zeros<double>(size);
        for (const auto& product : products) product(values);
        plan->add(queue, values, sum->values);
      });
    }
  }
}

void CoupledEquations::run(const std::function<void()>& between_terms) const {
  for (const auto& step : steps_) {
    between_terms();
    step();
  }
}

CoupledEquations::Operand CoupledEquations::operand(const tensor::Symbol& symbol, NamedTensors& constants) {
  Operand made(symbol);
  made.forms = tensors.forms(symbol.name, made.kind);
  made.is_constant = made.forms == nullptr;
  if (made.is_constant) made.forms = constants.forms(symbol.name, made.kind);
  if (made.forms == nullptr) throw Error("the equations lack " + symbol.name + "[" + symbol.indices + "]");
  return made;
}

CoupledEquations::MatrixView CoupledEquations::view(const Operand& of, const Grouping& wanted,
                                                    const Channels& channels) {
  for (const auto& [grouping, tensor] : *of.forms) {
    if (auto found = MatrixView::of(grouping, *tensor->layout, of.kind, wanted, channels)) {
      found->tensor = tensor;
      return *found;
    }
  }
  compute::Queue& queue = context_.queue;
  const std::shared_ptr<const CoupledTensor> natural = of.forms->front().tensor;
  if (natural->layout->is_dealt()) throw Error("a tensor that is dealt to ranks cannot be recoupled");
  Grouping grouping = wanted;
  put_in_order(grouping, of.kind);
  const auto side = [&](int which) {
    return context_.spaces.group(of.kind, grouping.legs[which], grouping.is_packed[which]);
  };
  const auto made =
      std::make_shared<CoupledTensor>(queue, std::make_shared<CoupledLayout>(side(0), side(1), &channels));
  const auto plan =
      std::make_shared<RecouplingPlan>(queue, *natural->layout, *made->layout, grouping.all_legs());
  if (of.is_constant) {
    plan->add(queue, natural->values, made->values);
  } else {
    steps_.emplace_back([&queue, plan, natural, made] {
      queue.zero(made->values.view());
      plan->add(queue, natural->values, made->values);
    });
  }
  of.forms->push_back({grouping, made});
  return view(of, wanted, channels);
}

void CoupledEquations::plan_sum(const Operand& term, const Operand& result, double factor) {
  const std::shared_ptr<const CoupledTensor> from = term.forms->front().tensor,
                                             to = result.forms->front().tensor;
  const auto plan =
      std::make_shared<RecouplingPlan>(context_.queue, *from->layout, *to->layout, term.legs(result.indices));
  steps_.emplace_back([&queue = context_.queue, plan, from, to, scale = factor * term.sign] {
    plan->add(queue, from->values, to->values, scale);
  });
}

void CoupledEquations::plan_product(const Operand& a, const Operand& b, const Operand& result, double factor,
                                    std::vector<Target>& targets) {
  const Operand::Side rows = a.side(b, false), summed = a.side(b, true), columns = b.side(a, false);
  for (const char index : a.indices + b.indices) {
    const bool fits = a.has(index) && b.has(index)
                          ? a.is_bra(index) != b.is_bra(index)
                          : result.has(index) && result.is_bra(index) == (a.has(index) ? a : b).is_bra(index);
    if (!fits)
      throw Error("the bras and kets of " + a.indices + " and " + b.indices + " do not give " +
                  result.indices);
  }
  const auto group = [&](const Operand& of, const Operand::Side& side) {
    return context_.spaces.group(of.kind, of.legs(side.indices), side.is_packed);
  };
  Channels channels = group(a, rows).channels(1);
  for (const Channels& others : {group(a, summed).channels(-1), group(b, columns).channels(-1)})
    std::erase_if(channels, [&](const QuantumNumbers& channel) { return !others.contains(channel); });
  if (channels.empty()) return;

  const MatrixView left = view(a, a.grouping(rows, summed), channels),
                   right = view(b, b.grouping(summed, columns), channels);
  const Grouping wanted = result.grouping(rows, columns);
  const auto view_of = [&](const Target& target) {
    return MatrixView::of(target.grouping, *target.layout, result.kind, wanted, channels);
  };
  auto target =
      std::ranges::find_if(targets, [&](const Target& known) { return view_of(known).has_value(); });
  if (target == targets.end()) {
    target = targets.insert(
        target, {wanted, std::make_shared<CoupledLayout>(group(a, rows), group(b, columns), &channels)});
    put_in_order(target->grouping, result.kind);
  }
  const MatrixView product = view_of(*target).value();

  std::vector<tensor::MatrixProduct> products;
  std::vector<CoupledLayout::Block> dealt;
  for (const QuantumNumbers& channel : channels) {
    const MatrixView::Matrix x = left.matrix(channel), y = right.matrix(channel), z = product.matrix(channel);
    const std::optional<int> owner = x.block->owner ? x.block->owner : y.block->owner;
    if (owner) dealt.emplace_back(*z.block).owner = owner;
    if (owner && owner != context_.device.ranks().rank()) continue;
    products.push_back({x.block->offset, y.block->offset, z.block->offset, x.rows, y.columns, x.columns,
                        x.row_stride, x.column_stride, y.row_stride, y.column_stride, z.row_stride,
                        z.column_stride});
  }
  const auto batch = std::make_shared<tensor::Batch>(context_.device, context_.queue, tensor::Type::float64,
                                                     products, context_.contractions);
  const double alpha = factor * a.sign * b.sign * left.sign * right.sign * product.sign;
  target->products.emplace_back([&context = context_, batch, alpha, dealt, x = left.tensor,
                                 y = right.tensor](compute::Span<double> sum) {
    batch->run(context.queue, x->values.view().address(), y->values.view().address(), sum.address(), alpha,
               1);
    if (!dealt.empty()) share_blocks(context, sum, dealt);
  });
}

}  // namespace femto::cc

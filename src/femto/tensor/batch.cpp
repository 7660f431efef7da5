#include "femto/tensor/batch.hpp"

#include <algorithm>
#include <limits>

#include <fmt/format.h>

#include "femto/tensor/kernels/small_products.hpp"
#include "femto/tensor/meter.hpp"
#include "femto/tensor/operation.hpp"
#include "femto/tensor/overlap.hpp"

namespace femto::tensor {
namespace {

Reach matrix_reach(std::int64_t offset, std::int64_t rows, std::int64_t row_stride, std::int64_t columns,
                   std::int64_t column_stride) {
  if (rows == 0 || columns == 0) return {};
  const std::int64_t down = (rows - 1) * row_stride, across = (columns - 1) * column_stride;
  return {offset + lesser(down, 0) + lesser(across, 0), offset + 1 - lesser(-down, 0) - lesser(-across, 0)};
}

Member as_member(const MatrixProduct& p) {
  return {{{{{p.m, p.k}, {p.a_m, p.a_k}}, {{p.k, p.n}, {p.b_k, p.b_n}}, {{p.m, p.n}, {p.c_m, p.c_n}}}},
          {p.a, p.b, p.c}};
}

struct MemberOutput {
  Reach reach;
  std::size_t number;
};

// Only outputs whose reaches meet need a closer look.
void require_apart(std::vector<MemberOutput> outputs, const std::function<Member(std::size_t)>& member) {
  const auto start = [](const MemberOutput& output) { return output.reach.low; };
  if (!std::ranges::is_sorted(outputs, {}, start)) std::ranges::sort(outputs, {}, start);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    for (std::size_t j = i + 1; j < outputs.size() && outputs[j].reach.low < outputs[i].reach.high; ++j) {
      const auto [first, second] = std::minmax(outputs[i].number, outputs[j].number);
      const Member one = member(first), other = member(second);
      if (overlap(one.layouts[2], other.layouts[2], other.offsets[2] - one.offsets[2]))
        throw InputError(fmt::format("the outputs of members {} and {} overlap", first, second));
    }
  }
}

}  // namespace

struct Batch::State {
  Device device;
  Type type;
  Config config;
  bool accumulates = false;
  Meter meter;
  std::array<Reach, 3> reaches;
  std::vector<std::pair<Offsets, Operation>> large;
  compute::Buffer<SmallProduct> products;
  compute::Buffer<Offsets> tables;

  // What the constructors gather.
  struct Lists {
    std::vector<SmallProduct> products;
    std::vector<Offsets> tables;
    std::vector<MemberOutput> outputs;
  };

  bool is_small(double m, double n, double k) const {
    const bool is_named = config.algorithm == Algorithm::loops || config.algorithm == Algorithm::ttgt;
    const double side = device.info().tuned<double>({.cpu = 48, .gpu = 96});
    return !is_named && m * n * std::max(k, 1.0) <= side * side * side;
  }

  // Packing pays only if the larger factor is used often. A thin product reads it once, where it lies, and a
  // nearly small one from the cache. In the one launch, the threads share such members out whole.
  bool is_thin(const MatrixProduct& p) const {
    constexpr int nearly_small = 72, cached = 128, stout = 32;  // sides
    constexpr double most_terms = 1e7;
    const double m = p.m, n = p.n, k = p.k;
    if (!device.info().has_vector_kernels() || !is_small(1, 1, 1) || is_complex(type) ||
        m * n * k > most_terms)
      return false;
    const auto [shortest, longest] = std::minmax({p.m, p.n, p.k});
    if (longest <= (shortest < stout ? nearly_small : cached)) return p.c_n == 1 || p.c_m == 1;
    return p.b_n == 1 && p.c_n == 1 && ((n <= 16 && p.a_k == 1) || (m <= 16 && k <= 32));
  }

  void note_reaches(Lists& lists, std::size_t number, const std::array<Reach, 3>& own) {
    for (std::size_t i = 0; i < 3; ++i) {
      if (own[i].empty()) continue;
      reaches[i] = reaches[i].empty()
                       ? own[i]
                       : Reach{std::min(reaches[i].low, own[i].low), std::max(reaches[i].high, own[i].high)};
    }
    if (config.checks_overlap && !own[2].empty()) lists.outputs.push_back({own[2], number});
  }

  void add(Lists& lists, const Problem& problem, Offsets at) {
    meter.flops += problem.flops();
    meter.bytes += problem.bytes();
    if (size_of(problem.outputs()) == 0) return;
    const Nest nest =
        make_nest(problem.batch, sorted(problem.m, &Axis::c), sorted(problem.n, &Axis::c), problem.k);
    const auto [members, m, n, k] = nest.size;
    const auto matrices = problem.as_matrices();
    if (!(is_small(m, n, k) || (matrices && is_thin(*matrices))) || members > 256) {
      large.emplace_back(at, prepare(problem, device, config));
      return;
    }
    SmallProduct product{matrices.value_or(MatrixProduct::row_major(m, n, k, 0, 0, 0))};
    if (!matrices) {
      if (lists.tables.size() > std::numeric_limits<std::int32_t>::max())
        throw InputError("a batch's permuted members have more than 2^31 rows and columns");
      product.table = static_cast<std::int32_t>(lists.tables.size());
      for (const Nest::Part part : {Nest::rows, Nest::columns, Nest::sums}) {
        for (std::int64_t i = 0; i < nest.size[part]; ++i) lists.tables.push_back(nest.locate(part, i));
      }
    }
    for (std::int64_t i = 0; i < members; ++i) {
      const Offsets member = nest.locate(Nest::batch, i);
      product.a = at.a + member.a, product.b = at.b + member.b, product.c = at.c + member.c;
      lists.products.push_back(product);
    }
  }

  void finish(Queue& queue, Lists lists, const std::function<Member(std::size_t)>& member) {
    require_apart(std::move(lists.outputs), member);
    products = queue.upload(lists.products);
    tables = queue.upload(lists.tables);
  }

  void check(const Operands& operands) const {
    const std::int64_t bytes = element_bytes(type);
    const auto placed = [&](std::size_t i, const void* array) {
      if (array == nullptr && !reaches[i].empty())
        throw InputError("an array of the batch is a null pointer");
      return Reach{reaches[i].low * bytes, reaches[i].high * bytes}.moved(
          reinterpret_cast<std::intptr_t>(array));
    };
    const Reach a = placed(0, operands.a), b = placed(1, operands.b), c = placed(2, operands.c);
    if (config.checks_overlap && (c.meets(a) || c.meets(b)))
      throw InputError("the batch's outputs overlap its inputs, or lie among them");
  }
};

Batch::Batch(const Device& device, Queue& queue, Type type, std::span<const MatrixProduct> products,
             Config config)
    : state_(std::make_unique<State>(State{device, type, std::move(config)})) {
  State& state = *state_;
  State::Lists lists;
  lists.products.reserve(products.size());
  for (std::size_t i = 0; i < products.size(); ++i) {
    const MatrixProduct& p = products[i];
    if (std::min({p.m, p.n, p.k}) < 0) throw InputError(fmt::format("member {} has a negative extent", i));
    if (!(p.c_n == 1 && p.c_m >= p.n) && !(p.c_m == 1 && p.c_n >= p.m))
      require_writable(as_member(p).layouts[2]);
    state.note_reaches(lists, i,
                       {matrix_reach(p.a, p.m, p.a_m, p.k, p.a_k), matrix_reach(p.b, p.k, p.b_k, p.n, p.b_n),
                        matrix_reach(p.c, p.m, p.c_m, p.n, p.c_n)});
    if (const double m = p.m, n = p.n, k = p.k; state.is_small(m, n, k) || state.is_thin(p)) {
      lists.products.push_back({p});
      state.meter.flops += (is_complex(type) ? 8 : 2) * m * n * k;
      state.meter.bytes += element_bytes(type) * (m * k + k * n + m * n);
    } else {
      state.add(lists, Problem::of(type, p), {p.a, p.b, p.c});
    }
  }
  state.finish(queue, std::move(lists), [&](std::size_t i) { return as_member(products[i]); });
}

Batch::Batch(const Device& device, Queue& queue, const Expression& expression, Type type, std::size_t count,
             const std::function<Member(std::size_t)>& member, Config config)
    : state_(std::make_unique<State>(State{device, type, std::move(config), expression.accumulates})) {
  if (expression.inputs.size() != 2) throw InputError("a batch's expression must have two inputs");
  State::Lists lists;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [layouts, offsets] = member(i);
    try {
      const Expression plain = expression.expanded(layouts);
      plain.extents(layouts);
      require_writable(layouts[2]);
      std::array<Reach, 3> reaches;
      for (std::size_t j = 0; j < 3; ++j) reaches[j] = Reach::of(layouts[j]).moved(offsets[j]);
      state_->note_reaches(lists, i, reaches);
      state_->add(lists,
                  Problem::of(type, {plain.inputs[0], layouts[0]}, Indexed{plain.inputs[1], layouts[1]},
                              {plain.output, layouts[2]}),
                  {offsets[0], offsets[1], offsets[2]});
    } catch (const InputError& error) {
      throw InputError(fmt::format("member {}: {}", i, error.what()));
    }
  }
  state_->finish(queue, std::move(lists), member);
}

Batch::Batch(Batch&&) noexcept = default;
Batch& Batch::operator=(Batch&&) noexcept = default;
Batch::~Batch() = default;

void Batch::run(Queue& queue, const void* a, const void* b, void* c, Scalar alpha,
                std::optional<Scalar> beta) {
  State& state = *state_;
  const Operands operands =
      make_operands(state.type, a, b, c, alpha, beta.value_or(state.accumulates ? 1 : 0));
  state.check(operands);
  state.meter.measure(queue, state.config, [&] {
    const compute::Span<const SmallProduct> products = state.products;
    const Offsets* const tables = state.tables.view().address();
    if (state.device.info().has_vector_kernels()) {
      const double each = state.meter.flops / static_cast<double>(products.size() + 1);
      const compute::Launch launch{.count = products.size(),
                                   .grain = static_cast<std::size_t>(1 + 1e6 / (each + 400))};
      launch_for<SmallBatch>(state.type, queue, launch, operands, products, tables);
    } else {
      const compute::Launch launch{
          .count = products.size(), .scratch_bytes = GroupBatch<double>::scratch_bytes, .group_size = 64};
      launch_for<GroupBatch>(state.type, queue, launch, operands, products, tables);
    }
    for (const auto& [at, operation] : state.large) operation(queue, moved(operands, at, state.type));
  });
}

std::size_t Batch::large_members() const { return state_->large.size(); }
const Report& Batch::report() const { return state_->meter.report; }

}  // namespace femto::tensor

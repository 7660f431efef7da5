#include "femto/tensor/blocks/block_equations.hpp"
#include "tensor/cases.hpp"

namespace femto::tensor {
namespace {

class PackedBlocks : public test::DeviceTest {
 protected:
  using Pairs = std::vector<std::array<int, 2>>;
  using Elements = std::map<Extents, Scalar>;

  void choose_states(int count) {
    Space made{.moduli = {0, 2}};
    for (int i = 0; i < count; ++i) made.states.push_back({chance.between(0, 1), chance.between(0, 1)});
    space = std::make_shared<Space>(made);
  }

  BlockShape shape(int rank, Pairs pairs = {}) {
    const Leg out{space}, in{space, -1};
    if (rank == 2) return {{out, in}, {0}, {1}};
    return {{out, out, in, in}, {0, 1}, {2, 3}, {}, chance.one_in(2) ? 20 : 1 << 20, std::move(pairs)};
  }

  BlockTensor filled(Type type, const BlockShape& wanted) {
    BlockTensor tensor(device, queue, type, wanted);
    tensor.fill(queue, [&](BlockTensor::States) { return chance.value(type); });
    return tensor;
  }
  BlockTensor any(Type type, int rank) {
    Pairs pairs;
    for (const int first : {0, 2}) {
      if (!chance.one_in(3)) pairs.push_back({first, first + 1});
    }
    return filled(type, shape(rank, pairs));
  }

  // X - X with a pair turned, for each pair.
  static Elements with_exchanges(Elements elements, const Pairs& pairs, double factor) {
    for (const auto& [first, second] : pairs) {
      Elements both;
      for (const auto& [at, value] : elements) {
        Extents turned = at;
        std::swap(turned[first], turned[second]);
        both[at] += factor * value;
        both[turned] -= factor * value;
      }
      elements = both;
    }
    return elements;
  }
  Elements spelled_out(const BlockTensor& tensor) {
    Elements elements;
    tensor.for_each(queue,
                    [&](BlockTensor::States at, Scalar value) { elements[{at.begin(), at.end()}] = value; });
    return with_exchanges(elements, tensor.layout()->shape.antisymmetric, 1);
  }

  Elements plain_product(const Expression& expression, const BlockTensor& a, const BlockTensor& b) {
    Elements product;
    const Elements right = spelled_out(b);
    for (const auto& [at, value] : spelled_out(a)) {
      for (const auto& [other, factor] : right) {
        Extents states(expression.index_names.size(), -1);
        for (std::size_t leg = 0; leg < at.size(); ++leg) states[expression.inputs[0][leg]] = at[leg];
        bool fits = true;
        for (std::size_t leg = 0; leg < other.size(); ++leg) {
          const std::int64_t before = std::exchange(states[expression.inputs[1][leg]], other[leg]);
          fits = fits && (before < 0 || before == other[leg]);
        }
        if (fits) product[select(states, expression.output)] += value * factor;
      }
    }
    return product;
  }

  Queue queue = device.queue();
  Chance chance{std::mt19937_64(11)};
  std::shared_ptr<const Space> space;
};

TEST_P(PackedBlocks, ProductsGiveTheAntisymmetricPart) {
  for (int round = 0; round < 12; ++round) {
    const Type type = all_types.at(round % 4);
    choose_states(chance.between(1, 5));
    for (const char* text : {"abef,efij->abij", "bafe,ijef->abji", "aeim,mbej->abij", "ai,bj->abij",
                             "aeij,be->abij", "maej,mj->ae", "mnaf,mnef->ae"}) {
      const Expression expression(text);
      const BlockTensor a = any(type, std::ssize(expression.inputs[0])),
                        b = any(type, std::ssize(expression.inputs[1]));
      BlockTensor c = any(type, std::ssize(expression.output));
      const Scalar alpha = chance.value(type), beta = chance.one_in(3) ? 0 : chance.value(type);
      Elements expected =
          with_exchanges(plain_product(expression, a, b), c.layout()->shape.antisymmetric, 0.5);
      Elements before = spelled_out(c);
      BlockPlan(device, queue, expression, {&a, &b}, c).run(queue, {&a, &b}, c, alpha, beta);
      for (const auto& [at, value] : spelled_out(c))
        ASSERT_EQ(value, alpha * expected[at] + beta * before[at]) << text << " in round " << round;
    }
  }
}

TEST_P(PackedBlocks, EquationsDropWhatVanishesOrIsNotWanted) {
  choose_states(5);
  const BlockTensor t = filled(Type::float64, shape(4, {{0, 1}, {2, 3}})),
                    f = filled(Type::float64, shape(2));
  const BlockEquations::Bindings bindings{
      .wanted = {"R", "E"},
      .vanishing = {"zero"},
      .input =
          [&](const Symbol& symbol) {
            EXPECT_THAT(symbol.name, testing::AnyOf("t", "f"));
            return BlockEquations::Operand{symbol.name == "t" ? &t : &f, symbol.indices};
          },
      .shape = [&](const Symbol& symbol) { return (symbol.indices.size() == 2 ? f : t).layout()->shape; }};
  const auto planned = [&](std::string_view text) {
    return BlockEquations(device, queue, text, bindings, {}, std::make_shared<Groupings>(device));
  };
  BlockEquations equations = planned(R"(
      idle[ab] = unknown[ab]
      G[ab]    = f[ab] + zero[ac] unknown[cb]   # a copy, which is then changed
      G[ab]   += 1/2 f[ab]
      R[abij]  = t[abij] - P(ab) t[aeij] G[be]
      E[]      = 1/4 t[abij] t[abij])");
  equations.run(queue);
  equations.run(queue);
  Elements given = spelled_out(t), term = with_exchanges(plain_product("aeij,be->abij", t, f), {{0, 1}}, 1.5);
  double squares = 0;
  for (const auto& [at, value] : spelled_out(equations.tensor("R"))) {
    EXPECT_EQ(value, given[at] - term[at]);
    squares += std::norm(given[at]);
  }
  EXPECT_GT(squares, 0);
  EXPECT_EQ(equations.number("E"), squares / 4);
  for (const char* text : {"R[ab] = f[ab]", "R[ab] += f[ab] E[] = f[ab] f[ab]", "R[ab] = f[ab]f[ab] *",
                           "R[ab] = P(ab) f[ab] E[] = f[ab] f[ab]"})
    EXPECT_THROW(planned(text), InputError) << text;
}

FEMTO_ON_EVERY_DEVICE(PackedBlocks);

}  // namespace
}  // namespace femto::tensor

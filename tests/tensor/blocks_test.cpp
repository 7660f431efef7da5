#include "femto/tensor/blocks/block_plan.hpp"
#include "tensor/cases.hpp"

namespace femto::tensor {
namespace {

class BlockSparse : public test::DeviceTest {
 protected:
  // States with a projection and a parity, in no order.
  std::shared_ptr<const Space> space(int states, int largest = 1) {
    Space made{.moduli = {0, 2}};
    for (int i = 0; i < states; ++i)
      made.states.push_back({chance.between(-largest, largest), chance.between(0, 1)});
    return std::make_shared<Space>(made);
  }

  // Any grouping of the legs.
  BlockTensor filled(Type type, std::vector<Leg> legs, Charge total = {}) {
    Indices order(legs.size());
    std::iota(order.begin(), order.end(), 0);
    if (chance.one_in(2)) std::ranges::shuffle(order, chance.engine);
    const auto cut =
        order.begin() + (chance.one_in(2) ? std::ssize(order) / 2 : chance.between(0, std::ssize(order)));
    BlockTensor tensor(
        device, queue, type,
        {std::move(legs), {order.begin(), cut}, {cut, order.end()}, total, chance.one_in(2) ? 150 : 1 << 20});
    tensor.fill(queue, [&](BlockTensor::States) { return chance.value(type); });
    return tensor;
  }

  Tensor dense(const BlockTensor& tensor) {
    Extents extents;
    for (const Leg& leg : tensor.layout()->shape.legs) extents.push_back(leg.extent());
    const Layout layout = Layout::row_major(extents);
    Tensor result(queue, tensor.type(), extents);
    std::vector<std::byte> bytes(result.bytes().size());
    tensor.for_each(queue, [&](BlockTensor::States at, Scalar value) {
      write_element(tensor.type(), bytes.data(),
                    std::inner_product(at.begin(), at.end(), layout.strides.begin(), 0L), value);
    });
    queue.upload(bytes, result.bytes());
    return result;
  }

  void check_blocks(const char* text, const BlockPlan::Inputs& inputs, BlockTensor& output) {
    const Scalar alpha = chance.value(output.type()) + 0.5, beta = chance.value(output.type());
    std::vector<Tensor> arrays;
    for (const BlockTensor* input : inputs) arrays.push_back(dense(*input));
    const Tensor expected = dense(output);
    contract(device, queue, text, {arrays.begin(), arrays.end()}, expected, alpha, beta);
    BlockPlan(device, queue, text, inputs, output).run(queue, inputs, output, alpha, beta);
    EXPECT_TRUE(to_host(queue, dense(output)) == to_host(queue, expected)) << text;
  }

  Queue queue = device.queue();
  Chance chance{std::mt19937_64(7)};
};

TEST_P(BlockSparse, StoresExactlyTheAllowedElements) {
  const auto p = space(7), h = space(4);
  const BlockTensor t = filled(Type::float64, {{p}, {p}, {h, -1}}, {1, 1});
  std::int64_t allowed = 0;
  for_positions({7, 7, 4}, [&](const Extents& at) {
    const Charge &a = p->states[at[0]], &b = p->states[at[1]], &i = h->states[at[2]];
    allowed += a[0] + b[0] - i[0] == 1 && (a[1] + b[1] + i[1]) % 2 == 1;
  });
  EXPECT_GT(allowed, 0);
  EXPECT_EQ(t.values().layout().size(), allowed);
  Scalar squares = 0;
  t.for_each(queue, [&](BlockTensor::States, Scalar value) { squares += value * value; });
  EXPECT_EQ(dot(device, queue, t, t), squares);
}

TEST_P(BlockSparse, CoupledClusterTermsMatchDenseOnes) {
  for (int round = 0; round < 24; ++round) {
    const Type type = all_types.at(round % 4);
    const auto particles = space(chance.between(1, 7)), holes = space(chance.between(round == 0 ? 0 : 1, 5));
    const Leg p{particles}, h{holes}, p_in{particles, -1}, h_in{holes, -1};
    const Charge total{chance.between(-1, 1), chance.between(0, 1)};
    const BlockTensor t = filled(type, {p, p, h_in, h_in}, total), ladder = filled(type, {p, p, p_in, p_in});
    const BlockTensor ring = filled(type, {h, p, p_in, h_in}), singles = filled(type, {p, h_in}, total);
    const BlockTensor fock = filled(type, {p, h_in});
    BlockTensor residual = filled(type, {p, p, h_in, h_in}, total), number = filled(type, {});
    check_blocks("abef,efij->abij", {&ladder, &t}, residual);
    check_blocks("aeim,mbej->abij", {&t, &ring}, residual);
    check_blocks("ai,bj->abij", {&fock, &singles}, residual);
    check_blocks("baji->abij", {&t}, residual);
    check_blocks("abij,abij->", {&t, &residual}, number);
  }
}

TEST_P(BlockSparse, SlowThreeBodyTerm) {
  const auto particles = space(7, 0), holes = space(5, 0);
  const Leg p{particles}, p_in{particles, -1}, h_in{holes, -1};
  const BlockTensor v = filled(Type::float64, {p, p, p, p_in, p_in, p_in});
  BlockTensor t = filled(Type::float64, {p, p, p, h_in, h_in, h_in});
  check_blocks("t(a,b,c,i,j,k) += v(a,b,c,e,f,g) t(e,f,g,i,j,k)", {&v, &t}, t);
}

TEST_P(BlockSparse, RefusesWhatBreaksTheSymmetry) {
  const auto p = space(4), h = space(3);
  const BlockTensor f = filled(Type::float64, {{p}, {p, -1}}), t = filled(Type::float64, {{p}, {h, -1}});
  const auto error = [&](const char* text, const BlockTensor& output) {
    return test::input_error([&] { BlockPlan(device, queue, text, {&f, &t}, output); });
  };
  EXPECT_THAT(error("ab,ib->ai", t), testing::HasSubstr("index 'b' runs over different states"));
  EXPECT_THAT(error("ab,bi->ai", filled(Type::float64, {{p}, {h}})),
              testing::HasSubstr("signs do not fit at index"));
  EXPECT_THAT(error("ab,bi->ai", filled(Type::float64, {{p}, {h, -1}}, {1})),
              testing::HasSubstr("total charges"));
  EXPECT_THAT(error("aa,ai->ai", t), testing::HasSubstr("index 'a' must be in exactly two"));
  EXPECT_THROW(BlockTensor(device, queue, Type::float64, {{{p}, {h}}, {0}, {0}}), InputError);
}

FEMTO_ON_EVERY_DEVICE(BlockSparse);

}  // namespace
}  // namespace femto::tensor

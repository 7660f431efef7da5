#include "femto/tensor/batch.hpp"

#include "tensor/cases.hpp"

namespace femto::tensor {
namespace {

class Batches : public test::DeviceTest {
 protected:
  // Lays the cases' arrays end to end.
  template <class MakeBatch>
  void check_batch(const char* text, Type type, int count, int longest, MakeBatch make) {
    const Expression expression(text);
    const Scalar alpha = chance.value(type) + 0.5, beta = chance.one_in(2) ? 0 : chance.value(type);
    std::array<std::vector<Scalar>, 3> arrays;
    std::vector<Scalar> expected;
    std::vector<Member> members;
    while (std::ssize(members) < count) {
      Extents extents(expression.index_names.size());
      for (std::int64_t& extent : extents) extent = chance.between(0, longest);
      const Case added(chance, expression, extents, type, alpha, beta, chance.one_in(2));
      Member& member = members.emplace_back();
      for (std::size_t i = 0; i < 3; ++i) {
        member.layouts[i] = added.samples[i].layout;
        member.offsets[i] = std::ssize(arrays[i]) + added.samples[i].origin;
        arrays[i].insert(arrays[i].end(), added.samples[i].values.begin(), added.samples[i].values.end());
      }
      expected.insert(expected.end(), added.expected.begin(), added.expected.end());
    }
    const Tensor a = to_device(queue, type, arrays[0]), b = to_device(queue, type, arrays[1]);
    const Tensor c = to_device(queue, type, arrays[2]);
    Batch batch = make(members);
    const std::size_t before = queue.traffic().launches;
    batch.run(queue, a.data(), b.data(), c.data(), alpha, beta);
    if (batch.large_members() == 0) {
      EXPECT_EQ(queue.traffic().launches - before, 1);
    }
    EXPECT_TRUE(to_host(queue, c) == expected) << text << " of " << name_of(type);
  }

  void check_expression(const char* text, Type type, int count, int longest) {
    check_batch(text, type, count, longest, [&](const std::vector<Member>& members) {
      return Batch(device, queue, text, type, members.size(), [&](std::size_t i) { return members[i]; });
    });
  }

  Queue queue = device.queue();
  Chance chance{std::mt19937_64(5)};
};

TEST_P(Batches, OfAnyExpressionTakeOneLaunch) {
  for (const Type type : all_types) {
    check_expression("uqtp,surt->pqrs", type, 20, 4);
    check_expression("bik,bjkk->jib", type, 20, 5);
  }
}

TEST_P(Batches, OfMatrices) {
  for (const Type type : all_types) {
    check_batch("ik,kj->ij", type, 60, 19, [&](const std::vector<Member>& members) {
      std::vector<MatrixProduct> products;
      for (const auto& [layouts, at] : members) {
        const auto& [a, b, c] = layouts;
        MatrixProduct& p = products.emplace_back(
            MatrixProduct::row_major(c.extents[0], c.extents[1], a.extents[1], at[0], at[1], at[2]));
        p.a_m = a.strides[0], p.a_k = a.strides[1], p.b_k = b.strides[0], p.b_n = b.strides[1];
        p.c_m = c.strides[0], p.c_n = c.strides[1];
      }
      return Batch(device, queue, type, products);
    });
  }
}

TEST_P(Batches, SlowMixOfSmallAndLarge) {
  for (const Type type : {Type::float64, Type::complex64}) check_expression("ik,jk->ji", type, 8, 110);
}

TEST_P(Batches, WithATurnedFactorAndLongSums) {
  const Case tried(chance, "ik,jk->ij", {9, 131, 27}, Type::float64, 2, -1, true);
  const auto &a = tried.samples[0], &b = tried.samples[1], &c = tried.samples[2];
  const std::array<MatrixProduct, 1> product{
      {{a.origin, b.origin, c.origin, 9, 27, 131, 131, 1, 1, 131, 27, 1}}};
  const Tensor left = to_device(queue, tried.type, a.values), right = to_device(queue, tried.type, b.values);
  const Tensor result = to_device(queue, tried.type, c.values);
  Batch(device, queue, tried.type, product).run(queue, left.data(), right.data(), result.data(), 2, -1);
  EXPECT_TRUE(to_host(queue, result) == tried.expected);
}

TEST_P(Batches, RefuseBadMembers) {
  using test::input_error;
  std::vector products = {MatrixProduct::row_major(2, 2, 2, 0, 0, 0),
                          MatrixProduct::row_major(2, 2, 2, 0, 0, 3)};
  const auto make = [&] { return Batch(device, queue, Type::float64, products); };
  EXPECT_THAT(input_error(make), testing::HasSubstr("members 0 and 1 overlap"));
  products[1].c = 2, products[0].c_m = products[1].c_m = 4;  // side by side in one matrix
  const Tensor array(queue, Type::float64, {8});
  EXPECT_THAT(input_error([&] { make().run(queue, array.data(), array.data(), array.data()); }),
              testing::HasSubstr("overlap its inputs"));
  products[1].k = -1;
  EXPECT_THAT(input_error(make), testing::HasSubstr("member 1 has a negative extent"));
}

FEMTO_ON_EVERY_DEVICE(Batches);

}  // namespace
}  // namespace femto::tensor

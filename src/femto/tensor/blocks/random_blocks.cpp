#include "femto/tensor/blocks/random_blocks.hpp"

#include <algorithm>

#include "femto/core/random.hpp"

namespace femto::tensor {

void fill_random(Queue& queue, BlockTensor& tensor, std::uint64_t seed) {
  const std::vector<Leg>& legs = tensor.layout()->shape.legs;
  tensor.fill(queue, [&](BlockTensor::States states) {
    std::uint64_t element = 0;
    for (std::size_t i = 0; i < legs.size(); ++i) element = element * legs[i].extent() + states[i];
    const UniformPair pair = RandomStream{seed}.uniform_pair(element, 0);
    return Scalar(pair.first - 0.5, pair.second - 0.5);
  });
}

std::vector<BlockTensor> random_block_operands(const Device& device, Queue& queue,
                                               const Expression& expression, const Extents& extents,
                                               Type type, int sectors, std::int64_t piece_elements,
                                               std::uint64_t seed) {
  if (sectors < 1) throw InputError("there must be at least one sector");
  std::vector<Leg> leg_of_index;
  for (const std::int64_t extent : extents) {
    if (extent > 1 << 24) throw InputError("a block-sparse index may have at most 2^24 states");
    Space space{.moduli = {sectors}};
    for (int state = 0; state < extent; ++state) space.states.push_back({state % sectors});
    leg_of_index.push_back({std::make_shared<Space>(std::move(space))});
  }
  std::vector<BlockTensor> operands;
  for (std::size_t i = 0; i <= expression.inputs.size(); ++i) {
    const bool is_input = i < expression.inputs.size();
    const Indices& indices = is_input ? expression.inputs[i] : expression.output;
    BlockShape shape{.piece_elements = piece_elements};
    for (int leg = 0; leg < std::ssize(indices); ++leg) {
      shape.legs.push_back(leg_of_index.at(indices[leg]));
      if (i == 0 && std::ranges::count(expression.output, indices[leg]) == 0) shape.legs.back().sign = -1;
      (2 * leg < std::ssize(indices) ? shape.rows : shape.columns).push_back(leg);
    }
    operands.emplace_back(device, queue, type, std::move(shape));
    if (is_input) fill_random(queue, operands.back(), seed + i);
  }
  return operands;
}

}  // namespace femto::tensor

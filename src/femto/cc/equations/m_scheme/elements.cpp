#include "femto/cc/equations/m_scheme/elements.hpp"

#include <algorithm>
#include <cmath>

namespace femto::cc {

void fill_from(const Device& device, compute::Queue& queue, const Hamiltonian& hamiltonian,
               tensor::BlockTensor& blocks, const std::function<double(tensor::BlockTensor::States)>& value) {
  const ThreadPool one_thread(1);
  blocks.fill_real(queue, hamiltonian.is_thread_safe ? device.threads() : one_thread, value);
}

Elements::Elements(Device device, Partition partition, std::shared_ptr<tensor::Groupings> groupings,
                   bool makes_ladder)
    : device_(std::move(device)),
      partition_(std::move(partition)),
      groupings_(std::move(groupings)),
      makes_ladder_(makes_ladder) {}

// By the symmetries of v, every block is one of oooo, ooov, oovv, ovvo, ovvv and vvvv.
tensor::BlockEquations::Operand Elements::operand(compute::Queue& queue, std::string indices) {
  double sign = 1;
  const auto turn = [&](int first) {
    std::swap(indices[first], indices[first + 1]);
    sign = -sign;
  };
  if (indices.size() == 4) {
    for (const int first : {0, 2}) {
      if (Partition::kind_of(indices.substr(first, 2)) == "vo") turn(first);
    }
    if (const std::string kind = Partition::kind_of(indices); kind.substr(0, 2) > kind.substr(2))
      std::ranges::rotate(indices, indices.begin() + 2);
    if (Partition::kind_of(indices) == "ovov") turn(2);
  }
  const std::string kind = Partition::kind_of(indices);
  if (!blocks_.contains(kind)) blocks_.emplace(kind, new_block(queue, kind));
  return {&blocks_.at(kind), indices, sign};
}

tensor::BlockTensor Elements::new_block(compute::Queue& queue, const std::string& kind) {
  tensor::BlockShape shape = partition_.shape(kind);
  const int rank = device_.ranks().rank();
  if (kind != "vvvv" || !makes_ladder_)
    return {queue, tensor::Type::float64, groupings_->layout(shape), rank};
  shape.piece_elements = device_.least_gpu_memory() == 0 ? 1 << 18 : 1 << 22;
  tensor::BlockTensor::Maker maker{
      [this](compute::Queue& own, const auto&... what) { ladder_->make(own, what...); }};
  if (device_.info().has_vector_kernels())
    maker.multiply = [this](compute::Queue& own, const auto&... what) { ladder_->multiply(own, what...); };
  return {queue, tensor::Type::float64, groupings_->layout(shape), rank, maker};
}

void Elements::load(compute::Queue& queue, const Hamiltonian& hamiltonian, const Reference& reference,
                    Progress& progress) {
  double done = 0;
  for (auto& [kind, block] : blocks_) {
    progress.update("elements", done++ / static_cast<double>(blocks_.size()));
    if (block.maker()) {
      ladder_.emplace(queue, hamiltonian.table.value(), partition_, block.layout());
      continue;
    }
    std::array<int, 4> first{};
    std::ranges::transform(kind, first.begin(), [&](char type) { return partition_.first_state(type); });
    fill_from(device_, queue, hamiltonian, block, [&](tensor::BlockTensor::States at) {
      const auto state = [&](int leg) { return first[leg] + static_cast<int>(at[leg]); };
      if (at.size() == 2) return reference.fock(state(0), state(1));
      return finite_element(hamiltonian.two_body(state(0), state(1), state(2), state(3)));
    });
  }
}

double Elements::norm(compute::Queue& queue) const {
  double squares = 0;
  for (const auto& [kind, block] : blocks_)
    squares += block.maker() ? 0 : dot(device_, queue, block, block).real();
  return std::sqrt(squares);
}

}  // namespace femto::cc

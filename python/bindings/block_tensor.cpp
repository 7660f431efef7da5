#include <algorithm>
#include <mutex>

#include <nanobind/stl/complex.h>

#include "bindings/binding.hpp"
#include "femto/tensor/blocks/block_plan.hpp"

namespace femto::python {
namespace {

using compute::Queue;

/// Python's objects keep their device alive.
struct PlacedBlocks {
  QueuePool& queues;
  tensor::BlockTensor blocks;
};

template <class Work>
void with_queue(QueuePool& queues, const Work& work) {
  run([&](Progress&) { queues.lend(work); });
}

template <class Make>
PlacedBlocks placed_on(QueuePool& queues, const Make& make_on) {
  std::optional<tensor::BlockTensor> blocks;
  with_queue(queues, [&](Queue& queue) { blocks.emplace(make_on(queue)); });
  return {queues, *std::move(blocks)};
}

tensor::Charge charge_from(std::span<const std::int32_t> numbers) {
  tensor::Charge charge{};
  if (numbers.size() > charge.size()) throw InputError("a state has at most 8 quantum numbers");
  std::ranges::copy(numbers, charge.begin());
  return charge;
}

// Each leg's charges have a row for each state. `antisymmetric` has the first leg of each pair.
void make_blocks(PlacedBlocks* self, QueuePool& queues, const std::string& type,
                 const std::vector<Input<std::int32_t>>& charges, const std::vector<int>& signs,
                 const std::vector<std::int32_t>& moduli, const std::vector<std::int32_t>& total, int rows,
                 const std::vector<int>& antisymmetric) {
  tensor::BlockShape shape{.total = charge_from(total)};
  for (int leg = 0; leg < std::ssize(charges); ++leg) {
    tensor::Space space{.moduli = charge_from(moduli)};
    const std::size_t numbers = charges[leg].shape(1);
    for (std::size_t state = 0; state < charges[leg].shape(0); ++state)
      space.states.push_back(charge_from(span_of(charges[leg]).subspan(state * numbers, numbers)));
    shape.legs.push_back({std::make_shared<const tensor::Space>(std::move(space)), signs.at(leg)});
    (leg < rows ? shape.rows : shape.columns).push_back(leg);
  }
  for (const int leg : antisymmetric) shape.antisymmetric.push_back({leg, leg + 1});
  new (self) PlacedBlocks(placed_on(queues, [&](Queue& queue) {
    return tensor::BlockTensor(queues.device(), queue, tensor::parse_type(type), std::move(shape));
  }));
}

// On one rank the pieces lie end to end.
std::vector<std::int64_t> piece_sizes(const PlacedBlocks& self) {
  const tensor::BlockLayout& layout = *self.blocks.layout();
  std::vector<std::int64_t> sizes;
  sizes.reserve(layout.pieces.size());
  for (const auto& piece : layout.pieces) sizes.push_back(piece.rows * layout.blocks[piece.block].columns);
  return sizes;
}

// `states` gets a row for each leg, with a column for each element of the piece.
void list_states(const PlacedBlocks& self, std::size_t piece, const Output<std::int64_t>& states) {
  const tensor::BlockLayout& layout = *self.blocks.layout();
  layout.walk_runs(layout.pieces.at(piece), [&](const tensor::BlockLayout::Run& part) {
    for (std::size_t leg = 0; leg < layout.shape.legs.size(); ++leg)
      std::copy_n(part.states(leg), part.size, states.data() + leg * states.shape(1) + part.first);
  });
}

class SharedBlockPlan {
 public:
  using Inputs = std::vector<const PlacedBlocks*>;

  SharedBlockPlan(const std::string& expression, const Inputs& inputs, const PlacedBlocks& output,
                  const std::string& algorithm) {
    with_queue(output.queues, [&](Queue& queue) {
      plan_.emplace(output.queues.device(), queue, expression, blocks_of(inputs), output.blocks,
                    tensor::Config{.algorithm = tensor::parse_algorithm(algorithm)});
    });
  }

  void contract(const Inputs& inputs, PlacedBlocks& output, tensor::Scalar alpha, tensor::Scalar beta) {
    with_queue(output.queues, [&](Queue& queue) {
      const std::lock_guard lock(mutex_);
      plan_->run(queue, blocks_of(inputs), output.blocks, alpha, beta);
      queue.wait();
    });
  }

 private:
  static tensor::BlockPlan::Inputs blocks_of(const Inputs& inputs) {
    tensor::BlockPlan::Inputs blocks;
    for (const PlacedBlocks* input : inputs) blocks.push_back(&input->blocks);
    return blocks;
  }

  std::mutex mutex_;
  std::optional<tensor::BlockPlan> plan_;
};

}  // namespace

void bind_block_tensor(nb::module_& module) {
  nb::class_<PlacedBlocks>(module, "BlockTensor")
      .def("__init__", make_blocks)
      .def("zeros_like",
           [](const PlacedBlocks& self) {
             return placed_on(self.queues, [&](Queue& queue) { return self.blocks.zeros_like(queue); });
           })
      .def("piece_sizes", piece_sizes)
      .def("list_states", list_states)
      .def("upload",
           [](PlacedBlocks& self, const Input<std::uint8_t>& bytes) {
             with_queue(self.queues, [&](Queue& queue) {
               queue.upload(std::as_bytes(span_of(bytes)), self.blocks.values().bytes());
             });
           })
      .def("download",
           [](const PlacedBlocks& self, const Output<std::uint8_t>& bytes) {
             with_queue(self.queues, [&](Queue& queue) {
               queue.download(self.blocks.values().bytes(), std::as_writable_bytes(span_of(bytes)));
             });
           })
      .def("dot", [](const PlacedBlocks& self, const PlacedBlocks& other) {
        tensor::Scalar sum;
        with_queue(self.queues,
                   [&](Queue& queue) { sum = dot(self.queues.device(), queue, self.blocks, other.blocks); });
        return sum;
      });
  nb::class_<SharedBlockPlan>(module, "BlockPlan")
      .def(nb::init<const std::string&, const SharedBlockPlan::Inputs&, const PlacedBlocks&,
                    const std::string&>())
      .def("run", &SharedBlockPlan::contract);
}

}  // namespace femto::python

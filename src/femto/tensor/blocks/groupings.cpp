#include "femto/tensor/blocks/groupings.hpp"

#include <algorithm>

#include "femto/tensor/blocks/regrouping.hpp"
#include "femto/tensor/blocks/repacking.hpp"

namespace femto::tensor {

Groupings::LayoutPointer Groupings::layout(const BlockShape& shape, const LayoutPointer& model) {
  std::vector<const BlockLayout*> related;
  for (const KnownLayout& known : layouts_) {
    if (known.model == model && known.layout->shape == shape) return known.layout;
    related.push_back(known.layout.get());
  }
  layouts_.push_back(
      {std::make_shared<BlockLayout>(shape, device_.ranks().size(), related, model.get()), model});
  return layouts_.back().layout;
}

Groupings::Move Groupings::move(Queue& queue, const LayoutPointer& from, const LayoutPointer& to,
                                const Indices& destinations) {
  if (from == to && std::ranges::is_sorted(destinations)) return add_scaled;
  for (const KnownMove& known : moves_) {
    if (known.from == from && known.to == to && known.destinations == destinations) return known.move;
  }
  const auto run_by = [](const auto& mover) -> Move {
    return [mover](Queue& on, Type type, compute::Span<std::byte> source, compute::Span<std::byte> target,
                   Scalar alpha, Scalar beta) { mover->run(on, type, source, target, alpha, beta); };
  };
  moves_.push_back({from, to, destinations,
                    from->shape.is_packed() || to->shape.is_packed()
                        ? run_by(std::make_shared<Repacking>(device_, queue, *from, *to, destinations))
                        : run_by(std::make_shared<Regrouping>(device_, queue, from, to, destinations))});
  return moves_.back().move;
}

}  // namespace femto::tensor

#include "femto/generate/model/vertex_table.hpp"

#include <algorithm>

#include "femto/generate/model/hash.hpp"

namespace femto::generate {

void VertexTable::add(Vertex vertex) {
  const int legs = static_cast<int>(vertex.particles.size());
  while (std::ssize(keys_) <= std::ranges::max(vertex.particles)) keys_.push_back(mix(0, keys_.size()));
  for_each_subset(first_legs(legs), [&](LegSet slots) {
    std::uint64_t sum = 0;
    for (LegSet left = slots; left != 0; left &= left - 1) sum += keys_[vertex.particles[lowest_leg(left)]];
    if (leg_count(slots) < legs - 1) parts_.insert(sum);
    if (leg_count(slots) != legs - 1) return;
    std::vector<int>& completed = completions_[sum];
    if (completed.empty() || completed.back() != size()) completed.push_back(size());
  });
  for (const auto& [kind, order] : vertex.orders) least_orders_[kind] = std::min(least_orders_[kind], order);
  most_legs_ = std::max(most_legs_, legs);
  vertices_.push_back(std::move(vertex));
}

int VertexTable::least_order(int kind) const {
  const auto found = least_orders_.find(kind);
  return found != least_orders_.end() ? found->second : 0;
}

std::span<const int> VertexTable::completed_by(std::uint64_t key) const {
  const auto found = completions_.find(key);
  return found != completions_.end() ? std::span(found->second) : std::span<const int>();
}

VertexTable::Seating VertexTable::seat(int vertex, std::span<const ParticleId> entering) const {
  const std::vector<ParticleId>& particles = vertices_[vertex].particles;
  Seating seating{.vertex = vertex};
  LegSet taken = 0;
  for (std::size_t i = 0; i < entering.size(); ++i) {
    std::int8_t& slot = seating.slots[i];
    while (has_leg(taken, slot) || particles[slot] != entering[i]) ++slot;
    taken |= single_leg(slot);
  }
  seating.open_slot = static_cast<std::int8_t>(lowest_leg(~taken));
  return seating;
}

}  // namespace femto::generate

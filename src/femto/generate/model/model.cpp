#include "femto/generate/model/model.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace femto::generate {

void Model::add_vertex(Vertex vertex) {
  std::vector<int> slots(vertex.particles.size());
  std::iota(slots.begin(), slots.end(), 0);
  // A vertex is symmetric in identical particles, so one way of seating them is enough.
  std::set<std::array<ParticleId, 3>> seated;
  do {
    std::array<ParticleId, 3> entering = {-1, -1, -1};
    Completion completion{
        .vertex = static_cast<int>(vertices_.size()), .slots = {}, .open_slot = slots.back()};
    for (std::size_t i = 0; i + 1 < slots.size(); ++i) {
      entering[i] = vertex.particles[slots[i]];
      completion.slots[i] = slots[i];
    }
    if (seated.insert(entering).second) completions_[entering].push_back(completion);
  } while (std::ranges::next_permutation(slots).found);
  vertices_.push_back(std::move(vertex));
}

std::span<const Model::Completion> Model::completions(std::span<const ParticleId> entering) const {
  const auto found = completions_.find({entering[0], entering[1], entering.size() > 2 ? entering[2] : -1});
  if (found == completions_.end()) return {};
  return found->second;
}

// Starts from the count of each species, and lets every vertex eliminate one combination that it changes.
std::vector<std::vector<int>> Model::conserved_charges() const {
  std::vector<std::vector<int>> charges;
  for (ParticleId id = 0; id < std::ssize(particles); ++id) {
    if (particles[id].anti <= id) continue;
    charges.emplace_back(particles.size());
    charges.back()[id] = 1, charges.back()[particles[id].anti] = -1;
  }
  for (const Vertex& vertex : vertices_) {
    const auto change = [&](const std::vector<int>& charge) {
      return std::accumulate(vertex.particles.begin(), vertex.particles.end(), 0,
                             [&](int sum, ParticleId id) { return sum + charge[id]; });
    };
    const auto broken = std::ranges::find_if(charges, change);
    if (broken == charges.end()) continue;
    const std::vector<int> pivot = std::move(*broken);
    charges.erase(broken);
    for (std::vector<int>& charge : charges) {
      const int common = std::gcd(change(charge), change(pivot));
      const int own = change(pivot) / common, other = change(charge) / common;
      for (std::size_t id = 0; id < charge.size(); ++id) charge[id] = own * charge[id] - other * pivot[id];
    }
  }
  return charges;
}

std::optional<ParticleId> Model::find(std::string_view name) const {
  const auto found = std::ranges::find(particles, name, &Particle::name);
  return found != particles.end() ? std::optional<ParticleId>(found - particles.begin()) : std::nullopt;
}

std::optional<ParticleId> Model::find(int pdg) const {
  const auto found = std::ranges::find(particles, pdg, &Particle::pdg);
  return found != particles.end() ? std::optional<ParticleId>(found - particles.begin()) : std::nullopt;
}

}  // namespace femto::generate

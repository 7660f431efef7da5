#include "femto/generate/model/model.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

namespace femto::generate {

struct Model::Terms {
  struct Lazy {
    std::atomic<bool> is_known = false;
    std::vector<VertexTerm> terms;
  };
  std::function<std::vector<VertexTerm>(int)> make;
  std::vector<Lazy> by_vertex;
  std::mutex mutex;
};

void Model::set_vertices(std::shared_ptr<const VertexTable> table,
                         std::function<std::vector<VertexTerm>(int)> terms_of) {
  vertices_ = std::move(table);
  terms_ = std::make_shared<Terms>();
  terms_->make = std::move(terms_of);
  terms_->by_vertex = std::vector<Terms::Lazy>(vertices_->size());
}

std::span<const VertexTerm> Model::terms(int vertex) const {
  if (presence[vertex] != Presence::live) return {};
  Terms::Lazy& lazy = terms_->by_vertex[vertex];
  if (lazy.is_known) return lazy.terms;
  const std::scoped_lock lock(terms_->mutex);
  if (!lazy.is_known) lazy.terms = terms_->make(vertex);
  lazy.is_known = true;
  return lazy.terms;
}

void Model::add_usual_labels() {
  const auto label = [this](const char* name, std::initializer_list<int> codes) {
    for (const int pdg : codes) {
      if (const auto member = find(pdg); member && !find(name)) labels[name].push_back(*member);
    }
  };
  for (const char* name : {"p", "j"}) label(name, {21, 2, 4, 1, 3, -2, -4, -1, -3});
  label("l+", {-11, -13});
  label("l-", {11, 13});
  label("vl", {12, 14, 16});
  label("vl~", {-12, -14, -16});
  for (ParticleId id = 0; id < std::ssize(particles); ++id) {
    if (!particles[id].propagator) labels["all"].push_back(id);
  }
}

// Starts from the count of each species, and lets every vertex eliminate one combination that it changes.
std::vector<std::vector<int>> Model::conserved_charges() const {
  std::vector<std::vector<int>> charges;
  for (ParticleId id = 0; id < std::ssize(particles); ++id) {
    if (particles[id].anti <= id) continue;
    charges.emplace_back(particles.size());
    charges.back()[id] = 1, charges.back()[particles[id].anti] = -1;
  }
  for (int index = 0; index < vertices_->size(); ++index) {
    if (presence[index] == Presence::absent) continue;
    const Vertex& vertex = (*vertices_)[index];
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

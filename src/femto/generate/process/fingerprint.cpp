// Each current is taken as a complex factor times a current of standard size, and only the second is hashed.

#include "femto/generate/process/fingerprint.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/model/hash.hpp"

namespace femto::generate {
namespace {

struct Scaled {
  std::uint64_t hash = 0;
  std::complex<double> factor = 1;
};

Scaled scaled_vertex(int index, const Model& model) {
  const std::span<const VertexTerm> terms = model.terms(index);
  Scaled result{mix(0, model.vertices()[index].strong_power), terms.empty() ? 0 : terms.front().coupling};
  for (const VertexTerm& term : terms) {
    result.hash = mix(result.hash ^ term.structure_hash, term.lorentz, term.partner);
    result.hash = mix_ratio(mix_ratio(result.hash, term.left, 1), term.right, 1);
    result.hash = mix_ratio(result.hash, term.coupling, result.factor);
    for (const auto& [flow, coefficient] : term.colour)
      result.hash = mix_ratio(result.hash ^ Flow::Hash()(flow), coefficient, 1);
  }
  return result;
}

// The order of the terms depends on the flavours, so nothing here may depend on it.
std::complex<double> leading_factor(std::span<const Scaled> terms) {
  const auto rank = [](const Scaled& term) { return std::pair(term.hash, std::norm(term.factor)); };
  return terms.empty() ? 1 : std::ranges::max(terms, {}, rank).factor;
}

Scaled scaled_sum(std::span<const Scaled> terms) {
  Scaled sum{0, leading_factor(terms)};
  for (const Scaled& term : terms) sum.hash += mix_ratio(term.hash, term.factor, sum.factor);
  return sum;
}

}  // namespace

Fingerprint::Fingerprint(const Diagrams& diagrams, const Model& model, std::span<const int> kinds) {
  const auto mix_line = [&](std::uint64_t start, ParticleId id) {
    const Particle& particle = model[id];
    return mix(start, particle.spin, particle.colour, particle.mass, particle.width, particle.pole_factor,
               kinds[id], particle.propagator ? particle.pdg : 0);
  };
  std::vector<Scaled> currents, terms;
  std::map<int, Scaled> vertices;
  for (const Edge& edge : diagrams.edges) {
    terms.clear();
    for (const Branching& branching : edge.branchings) {
      const auto [vertex, is_new] = vertices.try_emplace(branching.seating.vertex);
      if (is_new) vertex->second = scaled_vertex(branching.seating.vertex, model);
      Scaled& term = terms.emplace_back(vertex->second);
      for (std::size_t i = 0; i < branching.edges().size(); ++i) {
        const Scaled& child = currents[branching.children[i]];
        term = {mix(term.hash ^ child.hash, branching.seating.slots[i]), term.factor * child.factor};
      }
      if (term.factor == 0.0) terms.pop_back();
    }
    Scaled& current = currents.emplace_back(scaled_sum(terms));
    if (terms.empty() && !edge.branchings.empty()) current.factor = 0;
    current.hash = mix(mix_line(current.hash, edge.particle), edge.legs, edge.is_decay, edge.vetoed_on_shell,
                       edge.helicities);
  }

  terms.clear();
  std::vector<int> roots = diagrams.roots;
  std::erase_if(roots, [&](int root) { return currents[root].factor == 0.0; });
  for (const int root : roots) terms.push_back(currents[root]);
  const std::complex<double> factor = leading_factor(terms);
  strength = roots.empty() ? 0 : std::norm(factor);
  for (const HelicitySet helicities : diagrams.helicities) hash = mix(hash, helicities);
  const auto hash_of = [&](int root) {
    return mix_ratio(currents[root].hash, currents[root].factor, factor);
  };
  for (const int root : roots) {
    for (const int other : roots) {
      if (diagrams.interfere(diagrams.edges[root].orders, diagrams.edges[other].orders))
        hash += mix(hash_of(root) + 3 * hash_of(other), 0);
    }
  }
}

}  // namespace femto::generate

// Each current is taken as a complex factor times a current of standard size, and only the second is hashed.

#include "femto/generate/process/fingerprint.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/process/hash.hpp"

namespace femto::generate {
namespace {

struct Scaled {
  std::uint64_t hash = 0;
  std::complex<double> factor = 1;
};

// Ratios that are equal but for rounding must hash alike, so this keeps only their first bits.
std::uint64_t mix_ratio(std::uint64_t hash, std::complex<double> value, std::complex<double> unit) {
  constexpr int kept_bits = 36;
  const std::complex<double> ratio = value * std::conj(unit) / std::norm(unit);
  // The 0.7 keeps a power of two, which is the commonest size, away from where the exponent changes.
  const int exponent = std::ilogb(0.7 * (std::abs(ratio.real()) + std::abs(ratio.imag())));
  const double scale = std::ldexp(1.0, kept_bits - exponent);
  return mix(hash, exponent, std::nearbyint(scale * ratio.real()), std::nearbyint(scale * ratio.imag()));
}

Scaled scaled_vertex(const Vertex& vertex) {
  Scaled result{mix(0, vertex.orders[strong_order]), vertex.terms.front().coupling};
  for (const VertexTerm& term : vertex.terms) {
    result.hash = mix(result.hash, term.lorentz, term.left, term.right, term.partner);
    result.hash = mix_ratio(result.hash, term.coupling, result.factor);
    for (const ColourWord& word : term.colour) {
      result.hash = mix(result.hash, word.factor);
      for (const int slot : word.slots) result.hash = mix(result.hash, slot);
    }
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
               kinds[id]);
  };
  std::vector<Scaled> currents, terms;
  std::map<int, Scaled> vertices;
  for (const Edge& edge : diagrams.edges) {
    terms.clear();
    for (const Branching& branching : edge.branchings) {
      const auto [vertex, is_new] = vertices.try_emplace(branching.seating.vertex);
      if (is_new) vertex->second = scaled_vertex(model.vertex(branching.seating.vertex));
      Scaled& term = terms.emplace_back(vertex->second);
      for (std::size_t i = 0; i < branching.edges().size(); ++i) {
        const Scaled& child = currents[branching.children[i]];
        term = {mix(term.hash ^ child.hash, branching.seating.slots[i]), term.factor * child.factor};
      }
    }
    Scaled& current = currents.emplace_back(scaled_sum(terms));
    current.hash = mix(mix_line(current.hash, edge.particle), edge.legs, edge.is_decay, edge.vetoed_on_shell);
  }

  terms.clear();
  for (const int root : diagrams.roots) terms.push_back(currents[root]);
  const std::complex<double> factor = leading_factor(terms);
  strength = std::norm(factor);
  const auto hash_of = [&](int root) {
    return mix_ratio(currents[root].hash, currents[root].factor, factor);
  };
  for (const int root : diagrams.roots) {
    for (const int other : diagrams.roots) {
      if (diagrams.interfere(diagrams.edges[root].orders, diagrams.edges[other].orders))
        hash += mix(hash_of(root) + 3 * hash_of(other), 0);
    }
  }
}

}  // namespace femto::generate

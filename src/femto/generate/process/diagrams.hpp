#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "femto/generate/process/legs.hpp"
#include "femto/generate/process/subprocess.hpp"

namespace femto::generate {

/// One way in which two or three edges join.
struct Branching {
  Model::Completion seating;
  std::array<int, 3> children;  ///< -1 where there is no third

  std::span<const int> edges() const { return std::span(children).first(children[2] < 0 ? 2 : 3); }
};

/// A line that many diagrams share. It leads from `legs` towards the first incoming particle.
struct Edge {
  LegSet legs = 0;
  ParticleId particle = 0;  ///< as it flows that way, so an outgoing particle appears as its antiparticle
  Orders orders{};          ///< of everything on the side of `legs`
  std::vector<Branching> branchings;
  bool is_decay = false;  ///< a stage of a decay chain
  bool vetoed_on_shell = false;
};

/// Every tree diagram of a subprocess, in a space that grows exponentially with the legs and not factorially.
struct Diagrams {
  Diagrams(const Subprocess& subprocess, const Model& model);

  std::vector<ParticleId> legs;  ///< as they are, incoming or outgoing
  int incoming = 2;
  std::vector<Edge> edges;  ///< children before parents; only those that are part of a diagram
  std::vector<int> roots;   ///< the first incoming particle's line, once for each total of the orders
  std::vector<OrderLimit> squared_orders;

  bool empty() const { return roots.empty(); }
  LegSet all_legs() const { return first_legs(static_cast<int>(legs.size())); }
  bool is_propagator(const Edge& edge) const {
    return leg_count(edge.legs) > 1 && edge.legs != (all_legs() ^ 1);
  }
  bool is_s_channel(const Edge& edge) const { return (edge.legs & first_legs(incoming)) == 0; }
  /// Whether terms of these two orders multiply each other in |M|^2.
  bool interfere(const Orders& first, const Orders& second) const;

  /// The least and the greatest power of g_s in a diagram.
  std::pair<int, int> strong_powers() const;
  double count() const;
  /// Those of the diagrams that have no vertex of four legs.
  Diagrams with_three_leg_vertices() const;

  /// Throws `InputError` if the legs alone show that the colour basis would be too large.
  void require_few_colours(const Model& model) const;
};

}  // namespace femto::generate

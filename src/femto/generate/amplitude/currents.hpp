#pragma once

// From diagrams to the currents of the Berends-Giele recursion (Nucl. Phys. B 306, 759 (1988)). Each current
// carries its colour as components in a small basis, so the Lorentz part of a vertex is worked out once for
// each combination of components, and a table of numbers does the colour algebra.

#include <compare>
#include <optional>
#include <vector>

#include "femto/generate/amplitude/colour_basis.hpp"
#include "femto/generate/process/trees.hpp"

namespace femto::generate {

/// A vertex with a current in every slot but one.
struct Fusion {
  int vertex = 0;
  int open_slot = 0;
  std::array<int, max_vertex_legs> inputs = {-1, -1, -1, -1, -1, -1, -1, -1};  ///< by slot

  auto operator<=>(const Fusion&) const = default;
};

/// What each combination of some currents' colour components adds to the components of another. The first
/// current's component varies fastest.
using ColourTable = std::vector<ColourBasis::Coordinates>;

/// The sum of all subdiagrams between some external particles and one off-shell line.
struct Current {
  enum class Ending { external, propagator, vetoed_propagator, amputated };

  LegSet legs = 0;
  ParticleId particle = 0;  ///< as it enters the next vertex
  Ending ending = Ending::external;
  bool spacelike = false;
  HelicitySet helicities = 0;  ///< of the particle as it is, whichever way the current runs
  std::vector<Fusion> fusions;

  ColourBasis colours;
  std::size_t components = 1;  ///< one for each vector of that basis, or else for each subdiagram
  std::vector<std::vector<ColourTable>> colour_tables;  ///< by fusion and vertex term
};

/// Two currents that together have every leg.
struct Closure {
  int propagated = 0;
  int amputated = 0;
  Orders orders{};
  ColourTable colour_table;
};

/// What of an amplitude's colour is kept, and in which basis.
struct ColourChoice {
  ColourAccuracy accuracy = ColourAccuracy::exact;
  bool flows_apart = false;       ///< the final basis is the flows themselves, and not the smallest one
  std::optional<Flow> only_flow;  ///< without junctions; what cannot add to this one is dropped
};

/// The amplitude as a sum of closures. Every diagram is cut next to its most central vertex, on the largest
/// branch, so that no propagated current holds more than half of the legs.
struct Currents {
  Currents(const Diagrams& diagrams, const Model& model, const ColourChoice& choice);
  /// Without colour: a current has a component for each of its subdiagrams, and the amplitude for each
  /// diagram.
  Currents(const DiagramTrees& trees, const Model& model);

  std::vector<Current> currents;  ///< each after those that it uses; the external ones first, in order
  std::vector<Closure> closures;
  ColourBasis colours;
  std::size_t components = 0;
};

/// The most independent colour structures in an amplitude: 7!, which nine gluons have.
inline constexpr std::size_t max_colour_structures = 5040;

}  // namespace femto::generate

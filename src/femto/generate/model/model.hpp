#pragma once

#include <array>
#include <complex>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "femto/generate/model/parameters.hpp"

namespace femto::generate {

/// An index into `Model::particles`.
using ParticleId = int;

enum class Spin { scalar, fermion, vector };
enum class Colour { singlet, triplet, antitriplet, octet };

struct Particle {
  std::string name;
  int pdg = 0;
  ParticleId anti = 0;
  Spin spin = Spin::scalar;
  Colour colour = Colour::singlet;
  int charge_thirds = 0;
  double mass = 0;
  double width = 0;
  /// The factor on its propagator near the pole, which makes up for a width that was raised to be resolved.
  double pole_factor = 1;

  int helicities() const { return spin == Spin::scalar ? 1 : spin == Spin::vector && mass > 0 ? 3 : 2; }
  int colours() const { return colour == Colour::singlet ? 1 : colour == Colour::octet ? 8 : 3; }
};

/// Powers of the couplings. The first is the strong one, which a vertex's coupling leaves out because it
/// runs.
using Orders = std::array<int, 2>;
inline constexpr std::size_t strong_order = 0;

/// A product of colour matrices t = sqrt(2) T, named by the vertex's slots: a trace if all are octets, and
/// otherwise a chain from the antitriplet to the triplet. An empty word is a plain number.
struct ColourWord {
  double factor = 1;
  std::vector<int> slots;
};

/// With all momenta k incoming. Fermion slots come first (antifermion, then fermion), then vectors, then
/// scalars.
enum class Lorentz {
  fermion_vector,  ///< psibar gamma^mu (left P_L + right P_R) psi
  fermion_scalar,  ///< psibar (left P_L + right P_R) psi
  triple_vector,   ///< g_01 (k_0 - k_1)_2 + cyclic
  contact,  ///< the vector in slot 0 contracted with that in slot `partner`, and any two others together
};

/// One term of a vertex's contribution to M (that is, of the Lagrangian).
struct VertexTerm {
  Lorentz lorentz = Lorentz::contact;
  std::complex<double> coupling = 0;
  std::vector<ColourWord> colour = {{}};
  double left = 1;
  double right = 1;
  int partner = 1;
};

struct Vertex {
  std::vector<ParticleId> particles;  ///< all incoming
  Orders orders{};
  std::vector<VertexTerm> terms;
};

/// A quantum field theory as tables. Nothing outside this folder knows which one.
class Model {
 public:
  struct OrderKind {
    std::string name;
    int weight;  ///< in the sum that is least for the diagrams kept by default
  };

  /// A vertex that some particles enter, with the slot of each and the slot that is left.
  struct Completion {
    int vertex;
    std::array<int, 3> slots;
    int open_slot;
  };

  std::vector<Particle> particles;
  std::array<OrderKind, std::tuple_size_v<Orders>> order_kinds;
  std::map<std::string, std::vector<ParticleId>> labels;  ///< names for several particles, such as `p`
  double alpha = 0;

  void add_vertex(Vertex vertex);
  const Vertex& vertex(int index) const { return vertices_[index]; }

  /// For two or three particles.
  std::span<const Completion> completions(std::span<const ParticleId> entering) const;

  /// Every additive quantum number that all vertices conserve, as its value for each particle.
  std::vector<std::vector<int>> conserved_charges() const;

  const Particle& operator[](ParticleId id) const { return particles[id]; }
  std::optional<ParticleId> find(std::string_view name) const;
  std::optional<ParticleId> find(int pdg) const;

 private:
  std::vector<Vertex> vertices_;
  std::map<std::array<ParticleId, 3>, std::vector<Completion>> completions_;
};

/// The Standard Model in unitary gauge. Automatic widths are not worked out here.
Model standard_model(const Parameters& parameters);

}  // namespace femto::generate

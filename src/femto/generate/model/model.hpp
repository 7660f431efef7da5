#pragma once

#include <complex>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "femto/generate/model/colour.hpp"
#include "femto/generate/model/lorentz.hpp"
#include "femto/generate/model/vertex_table.hpp"

namespace femto::generate {

/// With all momenta k incoming. Fermion slots come first (antifermion, then fermion), then vectors, then
/// scalars.
enum class Lorentz {
  fermion_vector,  ///< psibar gamma^mu (left P_L + right P_R) psi
  fermion_scalar,  ///< psibar (left P_L + right P_R) psi
  triple_vector,   ///< g_01 (k_0 - k_1)_2 + cyclic
  contact,  ///< the vector in slot 0 contracted with that in slot `partner`, and any two others together
  general,  ///< any other, as `structure` has it
};

/// One term of a vertex's contribution to M (that is, of the Lagrangian).
struct VertexTerm {
  Lorentz lorentz = Lorentz::contact;
  std::complex<double> coupling = 0;    ///< real, if the structure is general
  ColourTensor colour = {{Flow(), 1}};  ///< on the labels `Flow::slot`
  std::complex<double> left = 1;
  std::complex<double> right = 1;
  int partner = 1;
  LorentzStructure structure;
  std::uint64_t structure_hash = 0;
};

/// A quantum field theory as tables. Nothing outside this folder knows which one.
class Model {
 public:
  struct OrderKind {
    std::string name;
    int weight;                 ///< in the sum that is least for the diagrams kept by default
    std::optional<int> most{};  ///< in any diagram
  };

  enum class Presence : std::uint8_t {
    absent,     ///< the restriction has removed the vertex
    vanishing,  ///< it counts for the default orders, but these parameters make its couplings zero
    live,
  };

  std::vector<Particle> particles;
  std::vector<OrderKind> order_kinds;
  std::map<std::string, std::vector<ParticleId>> labels;  ///< names for several particles, such as `p`
  std::map<std::string, ParticleId> other_names;
  double alpha = 0;
  /// Whether propagators have sqrt(M^2 - i M Gamma) in place of M, as the couplings then do.
  bool complex_masses = false;
  std::vector<Presence> presence;  ///< by vertex

  /// `terms_of` is asked at most once for each vertex, when it is first used, and may throw `InputError`.
  void set_vertices(std::shared_ptr<const VertexTable> table,
                    std::function<std::vector<VertexTerm>(int vertex)> terms_of);
  const VertexTable& vertices() const { return *vertices_; }
  /// None, unless the vertex is live.
  std::span<const VertexTerm> terms(int vertex) const;

  /// Gives the usual labels those of their members that the model has.
  void add_usual_labels();

  /// Every additive quantum number that all vertices conserve, as its value for each particle.
  std::vector<std::vector<int>> conserved_charges() const;

  const Particle& operator[](ParticleId id) const { return particles[id]; }
  std::optional<ParticleId> find(std::string_view name) const;
  std::optional<ParticleId> find(int pdg) const;

 private:
  struct Terms;
  std::shared_ptr<const VertexTable> vertices_ = std::make_shared<const VertexTable>();
  std::shared_ptr<Terms> terms_;
};

}  // namespace femto::generate

#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "femto/generate/model/legs.hpp"
#include "femto/generate/model/particle.hpp"

namespace femto::generate {

/// An index into `Model::particles`.

/// In place of an index into `Model::order_kinds`: the sum of all orders, each with its weight.
inline constexpr int weighted_order = -1;

struct Vertex {
  std::vector<ParticleId> particles;  ///< all incoming
  int strong_power = 0;               ///< of g_s, which the couplings leave out because it runs
  std::map<int, int> orders;          ///< by kind; what it lacks is zero

  int order(int kind) const {
    const auto found = orders.find(kind);
    return found != orders.end() ? found->second : 0;
  }
};

/// Which particles can meet. It does not depend on the values of the parameters.
class VertexTable {
 public:
  /// A vertex that some particles enter, with the slot of each and the slot that is left.
  struct Seating {
    int vertex = 0;
    std::array<std::int8_t, max_vertex_legs - 1> slots{};
    std::int8_t open_slot = 0;
  };

  void add(Vertex vertex);
  int size() const { return static_cast<int>(vertices_.size()); }
  const Vertex& operator[](int index) const { return vertices_[index]; }
  int most_legs() const { return most_legs_; }
  /// Of any vertex, and at most 0.
  int least_order(int kind) const;

  /// Some particles, in any order, are known by the sum of their keys.
  std::uint64_t key(ParticleId particle) const { return particle < std::ssize(keys_) ? keys_[particle] : 1; }
  /// The vertices that have these particles and one more.
  std::span<const int> completed_by(std::uint64_t key) const;
  /// Whether some vertex has these particles and at least two more.
  bool can_take_more(std::uint64_t key) const { return parts_.contains(key); }
  /// A vertex is symmetric in identical particles, so one way of seating them is enough.
  Seating seat(int vertex, std::span<const ParticleId> entering) const;

 private:
  std::vector<Vertex> vertices_;
  std::vector<std::uint64_t> keys_;
  std::unordered_map<std::uint64_t, std::vector<int>> completions_;
  std::unordered_set<std::uint64_t> parts_;
  std::map<int, int> least_orders_;
  int most_legs_ = 0;
};

}  // namespace femto::generate

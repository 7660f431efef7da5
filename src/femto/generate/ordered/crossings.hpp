#pragma once

#include <array>
#include <map>
#include <vector>

#include "femto/generate/integrand/problem.hpp"

namespace femto::generate {

/// For each leg of one subprocess, a leg of another.
using LegMap = std::array<std::uint8_t, max_legs>;

/// Sorts groups into families that share an amplitude once all particles are taken as incoming.
class Crossings {
 public:
  struct Family {
    const SubprocessGroup* first;  ///< whose diagrams serve for all
    LegMap like;                   ///< for each leg, the first that it may swap places with
  };
  struct Member {
    std::uint32_t family;
    LegMap legs;    ///< for each of the group's legs, the family's
    double factor;  ///< the group's |M|^2 over the family's
  };

  explicit Crossings(const RunSetup& setup) : setup_(setup) {}

  Member add(const SubprocessGroup& group);
  const std::vector<Family>& families() const { return families_; }

 private:
  struct Known {
    std::uint32_t family;
    std::vector<int> order;
    double strength;
  };

  const RunSetup& setup_;
  std::vector<Family> families_;
  std::map<std::uint64_t, Known> by_fingerprint_;
};

/// The particle of a leg, as it would be if it came in.
inline ParticleId as_incoming(const Diagrams& diagrams, const Model& model, int leg) {
  return leg < diagrams.incoming ? diagrams.legs[leg] : model[diagrams.legs[leg]].anti;
}

}  // namespace femto::generate

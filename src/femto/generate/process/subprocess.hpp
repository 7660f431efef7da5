#pragma once

#include <string>
#include <vector>

#include "femto/core/progress.hpp"
#include "femto/generate/process/process.hpp"

namespace femto::generate {

/// A particle that leaves a reaction, or the tree of its decay.
struct Product {
  ParticleId particle = 0;
  std::vector<Product> decay;  ///< empty if it is stable
  DiagramFilter filter;        ///< of the decay

  /// Equal for the same particles decaying in the same way.
  std::string key() const;
};

/// A process between single particles, with its coupling orders settled.
struct Subprocess {
  std::vector<ParticleId> incoming;  ///< two, or one for a decay
  std::vector<Product> products;
  DiagramFilter filter;

  /// The incoming particles, then the stable outgoing ones, each decay in place of its parent.
  std::vector<ParticleId> legs() const;
  /// Averages over the incoming states and divides by the permutations of identical products.
  double normalisation(const Model& model) const;
  std::string name(const Model& model) const;
};

/// The most subprocesses that one process may stand for.
inline constexpr std::size_t max_subprocesses = 200000;

/// Every subprocess that has diagrams, with final states that differ only in order given once. Throws
/// `InputError` with the cause if there is none.
std::vector<Subprocess> expand(const Process& process, const Model& model,
                               Progress& progress = Progress::silent());

}  // namespace femto::generate

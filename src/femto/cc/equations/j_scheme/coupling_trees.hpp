#pragma once

#include <span>
#include <unordered_map>

#include "femto/cc/equations/j_scheme/coupled_tensor.hpp"
#include "femto/cc/hamiltonians/angular_momentum.hpp"

namespace femto::cc {

inline constexpr std::size_t max_tensor_legs = 5;
/// A number for each leg of a tensor: first those of the rows, and then those of the columns.
using ByLeg = std::array<std::uint8_t, max_tensor_legs>;

/// The angular momenta of a tile, doubled: each leg's own, and that of its side's legs up to it.
struct CouplingTree {
  ByLeg legs, couplings;
};

/// A number that sorts as the bytes do. Comparing arrays calls memcmp, which took half of the planning.
template <std::size_t size>
constexpr std::uint64_t sort_key(const std::array<std::uint8_t, size>& bytes) {
  std::uint64_t key = 0;
  for (const std::uint8_t byte : bytes) key = key << 8 | byte;
  return key;
}

/// Two bytes of each leg as one key.
struct LegPairKey {
  LegPairKey(const ByLeg& one, const ByLeg& other) : first(sort_key(one)), second(sort_key(other)) {}

  std::uint64_t first, second;

  bool operator==(const LegPairKey&) const = default;
  struct Hash {
    std::size_t operator()(const LegPairKey& key) const {
      return key.first * 0x9e3779b97f4a7c15 + key.second;
    }
  };
};

/// The coefficients that take a tensor from one layout to another with the same legs. They generalise
/// Pandya's transformation, and depend on the angular momenta alone.
class TreeExpansions {
 public:
  struct Term {
    ByLeg couplings;  ///< in the layout `from`
    double coefficient;
  };

  /// Leg k of `to` is leg `sources[k]` of `from`.
  TreeExpansions(const CoupledLayout& from, const CoupledLayout& to, std::span<const int> sources);

  /// An element of `to`, as a sum of those of `from`.
  std::span<const Term> of(const CouplingTree& tree);

 private:
  // All legs coupled one after another to zero: the rows' in their order, and then the columns' backwards.
  // These are the angular momenta before each leg, and after the last.
  using Chain = std::array<std::uint8_t, max_tensor_legs + 1>;
  struct Sides {
    explicit Sides(const CoupledLayout& layout);

    std::size_t leg_at(std::size_t link) const { return link < rows ? link : legs - 1 - (link - rows); }
    std::size_t link_with_coupling(std::size_t leg) const { return leg < rows ? leg + 1 : leg_at(leg); }
    double factor(const CouplingTree& tree) const;

    std::size_t rows, legs;
    std::vector<int> column_signs;
  };

  std::vector<Term> expand(const CouplingTree& tree);

  Sides from_, to_;
  std::vector<int> sources_;
  RecouplingCache recoupling_;
  std::unordered_map<LegPairKey, std::vector<Term>, LegPairKey::Hash> known_;
};

}  // namespace femto::cc

#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "femto/cc/hamiltonians/coupled_operator.hpp"

namespace femto::cc {

struct QuantumNumbers {
  int twice_j, parity, charge;

  auto operator<=>(const QuantumNumbers&) const = default;
};

/// The orbits that one index runs over, in sectors that have the same quantum numbers.
struct OrbitSpace {
  /// A larger set of like orbits is cut into several sectors, so that antisymmetry saves most of a half.
  static constexpr int largest_sector = 12;

  struct Sector {
    QuantumNumbers numbers;
    int first, size;
  };

  /// Of those orbits for which `is_filled` has the value `filled`.
  OrbitSpace(const std::vector<Orbit>& all, const std::vector<bool>& is_filled, bool filled);
  /// One state that is no orbit, and only carries quantum numbers.
  explicit OrbitSpace(QuantumNumbers numbers) : sectors{{numbers, 0, 1}}, orbits{-1} {}

  std::vector<Sector> sectors;
  std::vector<int> orbits;  ///< sector after sector
};

/// The legs on one side of a matrix. Their angular momenta are coupled one after another, from the first.
struct LegGroup {
  static constexpr std::size_t max_legs = 4;

  struct Leg {
    std::shared_ptr<const OrbitSpace> space;
    int sign;  ///< 1 for a bra, and -1 for a ket
  };

  /// The totals that the legs can have. Charges count with `side` times the legs' signs.
  std::set<QuantumNumbers> channels(int side) const;

  std::vector<Leg> legs;
  /// The tensor is antisymmetric in the first two. Only their sectors in rising order are stored, and unequal
  /// ones times sqrt(2), so that a sum over what is stored equals one over all.
  bool is_packed = false;
};

/// The rows or the columns of a coupled tensor, in some channels.
class CoupledStates {
 public:
  using Sectors = std::array<std::uint16_t, LegGroup::max_legs>;
  /// Twice the angular momentum of the first leg, of the first two, and so on.
  using Couplings = std::array<std::uint8_t, LegGroup::max_legs>;

  /// The states that differ only in their radial numbers, of which the last leg's runs fastest.
  struct Multiplet {
    Sectors sectors;
    Couplings couplings;
    int block, first;
  };

  struct State {
    std::array<int, LegGroup::max_legs> orbits;
    /// What is stored, over the element. It is 0 where the Pauli principle forbids the state.
    double weight;
  };

  /// Where a pair of sectors is, in either order: `factor` times what is stored there is the element.
  struct PairPlace {
    int block = -1, first = 0;
    std::array<int, 2> strides{};
    double factor = 0;
  };

  /// Has a block for each of the `channels`. `side` is 1 for rows, and -1 for columns.
  CoupledStates(LegGroup given, int side, std::span<const QuantumNumbers> channels);

  const OrbitSpace::Sector& sector(const Sectors& sectors, std::size_t leg) const {
    return group.legs[leg].space->sectors[sectors[leg]];
  }
  /// In the order of their couplings.
  std::span<const Multiplet> multiplets_of(const Sectors& sectors) const;
  /// For two legs; a factor of 0 if there is no such state.
  PairPlace place_of_pair(int first, int second, int twice_j) const;
  std::vector<State> states_of(std::size_t block) const;

  LegGroup group;
  std::vector<std::vector<Multiplet>> by_block;
  std::vector<int> sizes;  ///< of each block

 private:
  void add_couplings(Multiplet& multiplet, std::size_t leg, std::span<const int> block_of_j, int size);

  std::vector<Multiplet> multiplets_;  // by their sectors
  std::vector<std::uint32_t> starts_;
};

/// The sign that an antisymmetric tensor takes when its first two legs, coupled to J, trade places.
inline int exchange_sign(int twice_first, int twice_second, int twice_j) {
  return (twice_first + twice_second - twice_j) % 4 == 0 ? -1 : 1;
}

}  // namespace femto::cc

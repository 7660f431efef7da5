#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace femto::cc {

struct Orbit {
  static constexpr int max_n = 100, max_l = 20;

  int n, l, twice_j;
  bool is_proton;

  int states() const { return twice_j + 1; }
  int quanta() const { return 2 * n + l; }
  /// Whether a scalar one-body operator can join the two.
  bool mixes_with(const Orbit& other) const {
    return l == other.l && twice_j == other.twice_j && is_proton == other.is_proton;
  }
  /// As `0p3`: n, l and 2j.
  std::string name() const;
  /// Throws `InputError`.
  void validate() const;
  bool operator==(const Orbit&) const = default;
};

/// The pairs a <= b of orbits, sorted into channels of one J, parity and charge.
struct CoupledPairs {
  static constexpr std::size_t max_orbits = 400;

  struct Channel {
    int total_j;
    std::vector<std::array<int, 2>> pairs;
    std::size_t offset;  ///< of its square matrix among an operator's elements
  };
  /// |ab;J> is `sign` times the channel's state at `position`; a sign of 0 if there is no such state.
  struct Place {
    int channel = -1, position = 0, sign = 0;
  };

  /// Throws `InputError` if an operator's elements would not fit in memory.
  explicit CoupledPairs(std::vector<Orbit> given);

  Place place(int a, int b, int total_j) const {
    return total_j < 0 || total_j >= j_count_ ? Place{}
                                              : places_[(a * orbits.size() + b) * j_count_ + total_j];
  }
  std::size_t offset(const Place& bra, const Place& ket) const {
    const Channel& channel = channels[bra.channel];
    return channel.offset + bra.position * channel.pairs.size() + ket.position;
  }

  std::vector<Orbit> orbits;
  std::vector<Channel> channels;
  std::size_t elements = 0;

 private:
  int j_count_ = 0;
  std::vector<Place> places_;
};

/// A scalar operator of one and two bodies, between normalised and antisymmetric states of good J.
struct CoupledOperator {
  CoupledOperator() = default;
  /// All zero.
  explicit CoupledOperator(std::shared_ptr<const CoupledPairs> given);

  const std::vector<Orbit>& orbits() const { return pairs->orbits; }
  double& h(int a, int b) { return one_body[a * orbits().size() + b]; }
  double h(int a, int b) const { return one_body[a * orbits().size() + b]; }
  /// <ab;J|V|cd;J>, for the orbits in any order.
  double v(int a, int b, int c, int d, int total_j) const;

  /// The same operator among the orbits sum_a mixing[a * orbits + b] |a>, for each b.
  CoupledOperator transformed(const std::vector<double>& mixing) const;

  std::shared_ptr<const CoupledPairs> pairs;
  std::vector<double> one_body, two_body;
};

}  // namespace femto::cc

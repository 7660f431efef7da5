#pragma once

#include <algorithm>
#include <array>
#include <functional>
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
  struct Channel {
    int total_j, parity, protons;
    std::vector<std::array<int, 2>> pairs;
  };
  /// |ab;J> is `sign` times the channel's state at `position`; a sign of 0 if there is no such state.
  struct Place {
    int channel = -1, position = 0, sign = 0;
  };

  explicit CoupledPairs(std::vector<Orbit> given);

  Place place(int a, int b, int total_j) const {
    return total_j < 0 || total_j >= j_count_ ? Place{}
                                              : places_[(a * orbits.size() + b) * j_count_ + total_j];
  }

  std::vector<Orbit> orbits;
  std::vector<Channel> channels;

 private:
  int j_count_ = 0;
  std::vector<Place> places_;
};

/// The elements of a two-body operator between two positions in a channel. They are symmetric, and several
/// threads may ask at once. A large basis has gigabytes of them, so sums and multiples are never stored.
using PairElements = std::function<double(int channel, int bra, int ket)>;

/// A table for elements that come from a file, which holds a triangle of each channel.
class StoredElements {
 public:
  /// All zero. Throws `InputError` if they would not fit in memory.
  explicit StoredElements(const CoupledPairs& pairs);

  double& at(int channel, int bra, int ket) { return values_[offset(channel, bra, ket)]; }
  double& at(const CoupledPairs::Place& bra, const CoupledPairs::Place& ket) {
    return at(bra.channel, bra.position, ket.position);
  }
  PairElements release() &&;

 private:
  std::size_t offset(int channel, std::size_t bra, std::size_t ket) const {
    return starts_[channel] + std::max(bra, ket) * (std::max(bra, ket) + 1) / 2 + std::min(bra, ket);
  }

  std::vector<std::size_t> starts_;
  std::vector<double> values_;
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

  std::shared_ptr<const CoupledPairs> pairs;
  double constant = 0;
  std::vector<double> one_body;
  PairElements two_body;
};

}  // namespace femto::cc

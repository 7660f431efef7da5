#pragma once

#include <functional>

#include "femto/cc/files/force_file.hpp"

namespace femto::cc {

/// What normal ordering needs of a three-body force: U = sum_J (2J+1) <(ab)K, c; J|W|(de)K, f; J>, where the
/// spectators c and f have the same l and j. Orbits have the file's numbers, with a >= b and d >= e.
struct SpectatorElements {
  int a, b, c, d, e, f;
  int lowest_k;
  /// For each K from the lowest on, the five isospins.
  std::span<const double> values;

  bool is_diagonal() const { return a == d && b == e && c == f; }
};

struct WantedElements {
  int emax, e3max;
  /// Which orbits, by the file's numbers up to `emax`, may be in the pairs, and which may be spectators.
  std::vector<bool> is_paired, is_spectator;
};

/// Streams a me3j or NO2B file. Of each wanted block and its transpose, `take` gets one. Throws `InputError`.
void read_three_body(const ForceFile& file, const WantedElements& wanted, std::string_view task,
                     Progress& progress, const std::function<void(const SpectatorElements&)>& take);

}  // namespace femto::cc

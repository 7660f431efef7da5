#pragma once

namespace femto::pflow {

/// The defaults are CMSSW's.
struct Config {
  double shower_sigma = 10;          ///< cm
  int max_rounds = 50;               ///< of energy sharing
  double stopping_tolerance = 1e-8;  ///< in η and φ, times max(1, seeds - 1)²

  /// Throws `InputError` unless every setting is in its range.
  void check() const;
};

}  // namespace femto::pflow

#pragma once

#include <optional>

namespace femto::pflow {

/// The defaults are CMSSW's.
struct Config {
  static constexpr double hcal_shower_sigma = 10;

  std::optional<double> shower_sigma;  ///< cm; by default `Clusterer` takes it from the size of the cells
  int max_rounds = 50;                 ///< of energy sharing
  double stopping_tolerance = 1e-8;    ///< in η and φ, times max(1, seeds - 1)²

  double sigma() const { return shower_sigma.value_or(hcal_shower_sigma); }
  /// Throws `InputError` unless every setting is in its range.
  void check() const;
};

}  // namespace femto::pflow

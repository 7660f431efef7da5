#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace femto::clue {

inline constexpr std::size_t max_dimensions = 10;

/// How much of a neighbour's weight counts towards a point's density, by its distance d.
struct Kernel {
  enum class Shape { flat, gaussian, exponential };

  Shape shape = Shape::flat;
  double amplitude = 0.5;
  double parameter = 0;  ///< σ in exp(-d²/2σ²), or λ in exp(-λd)

  /// `flat:K`, `gauss:SIGMA:A` or `exp:LAMBDA:A`.
  static Kernel parse(std::string_view text);
};

enum class Norm {
  euclidean,    ///< √Σ aΔ²
  manhattan,    ///< Σ a|Δ|
  chebyshev,    ///< max a|Δ|
  mahalanobis,  ///< √Σ aΔ²/(σᵢ² + σⱼ²), with each point's own uncertainties
};

struct Metric {
  Norm norm = Norm::euclidean;
  std::vector<double> weights;  ///< the a of each coordinate; none means 1
  std::vector<double> periods;  ///< of each coordinate, with 0 where it is not periodic; or none

  bool takes_root() const { return norm == Norm::euclidean || norm == Norm::mahalanobis; }
  double weight(std::size_t coordinate) const { return weights.empty() ? 1 : weights[coordinate]; }
  double period(std::size_t coordinate) const { return periods.empty() ? 0 : periods[coordinate]; }

  /// `euclid`, `manhattan`, `chebyshev`, `mahalanobis`, `weighted:A0:A1...`, `weighted-chebyshev:A0:A1...` or
  /// `periodic:P0:P1...`.
  static Metric parse(std::string_view text);
};

struct Config {
  double density_radius = 0;
  double min_density = 0;                  ///< the seed threshold, times each point's sigma if it has one
  std::optional<double> outlier_distance;  ///< how far a point below threshold looks for a denser one
  std::optional<double> seeding_distance;  ///< the same for the others; both default to the density radius
  Kernel kernel;
  Metric metric;

  double outlier_reach() const { return outlier_distance.value_or(density_radius); }
  double seeding_reach() const { return seeding_distance.value_or(density_radius); }

  /// Throws `InputError` unless every setting is in its range.
  void check() const;
  /// Also that the metric suits points with so many coordinates.
  void check(std::size_t dimensions) const;
};

}  // namespace femto::clue

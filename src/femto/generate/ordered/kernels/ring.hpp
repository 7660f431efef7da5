#pragma once

// The phase space of one colour ordering. Its coloured outgoing particles lie in one or two runs between the
// beams, and an ordered amplitude is singular only where neighbours meet. So along a run, each particle's
// rapidity and azimuth are drawn relative to the one before. One object takes the recoil, and a photon
// may be drawn beside a coloured one, its anchor. Each choice of those two is a map of its own, which
// integrates only its share of a partition of unity, so no sum over other maps' densities is needed.
//
// The model is the amplitude of Parke and Taylor (Phys. Rev. Lett. 56, 2459 (1986)), whose square for gluons
// in the order 1, ..., n has the denominator s_12 s_23 ... s_n1. For massless neighbours, s_ij = 2 pT_i pT_j
// (cosh Delta y - cos Delta phi).

#include "femto/generate/phase_space/kernels/channel.hpp"

namespace femto::generate {

/// An outgoing particle, or a colourless pair.
struct RingObject {
  int leg = 0;
  double mass = 0;
  double least_pt = 0, most_pt = 0;
  double pt_scale = 0;    ///< its spectrum is taken to fall as a power of pT - least_pt + this
  double most_exp_y = 0;  ///< the exponential of its largest rapidity
  bool follows = false;   ///< it continues the run of the object before
  /// What the cuts keep between it and that object or, if it is colourless, any coloured one.
  double least_distance = 0, least_mass = 0;
};

/// The squared mass of a pair is drawn from a Breit-Wigner peak in the middle of three ranges, and from 1/m^2
/// in the others. Any of them may be empty.
struct RingPair {
  static constexpr int ranges = 3;

  int second_leg = -1;
  double masses[2] = {};
  double pole = 0, scale = 1;       ///< M^2 and M Gamma
  double limits[ranges + 1] = {};   ///< of the ranges
  double chances[ranges + 1] = {};  ///< of a mass below each limit
};

struct Ring {
  static constexpr int most_objects = max_legs - 2, no_anchor = -1;

  int count = 0, coloured = 0;  ///< a colourless object comes last
  int recoil = 0;
  int anchor = no_anchor;
  bool has_anchors = false;            ///< in the maps that share its phase space
  double least_sum = 0, most_sum = 0;  ///< of the coloured objects' pT
  RingObject objects[most_objects];
  RingPair pair;

  /// The object that another's rapidity and azimuth are drawn from, or `no_anchor`.
  FEMTO_INLINE int neighbour_of(int i) const {
    return i == coloured ? anchor : objects[i].follows ? i - 1 : no_anchor;
  }
  /// The weight is estimated as the exponential of a linear function of this many numbers.
  FEMTO_INLINE std::size_t features() const { return count * (count + 3) / 2 + 12; }
};

/// Consecutive rows that one map makes. Those beyond its points fill the lanes, and do not survive.
struct RingTile {
  static constexpr std::size_t rows = 8;
  std::uint32_t map;
  std::uint32_t first_point;  ///< among the points in the order of their maps
  std::uint32_t points;
};

/// Gives each row of the tiles its point.
struct FillTiles {
  Span<const RingTile> tiles;
  Span<const std::uint32_t> sorted_points;
  Span<std::uint32_t> points;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

/// Makes laboratory-frame momenta, estimates each point's weight, and screens it as `Screen` does.
struct SampleRings {
  /// The chance of surviving is the estimate over the level to this power, but at least the next. Both limit
  /// how heavy an underestimated point becomes. With 1 and 0.02, W + 4 jets has a maximum weight ten times as
  /// high.
  static constexpr double softening = 0.7, least_chance_in_sums = 0.07;
  /// One underestimated point can hold all of a small sample's overweight. With the chance above, it made a
  /// run of 2,000 events of e+ e- + 4 jets in twenty exceed its limit sevenfold.
  static constexpr double least_chance_in_events = 0.3;

  Collision collision;
  Span<const RingTile> tiles;
  // By map:
  Span<const Ring> rings;
  Span<const double> probabilities;
  Span<const double> grids;         ///< for all dimensions but the last, which turns the whole event
  Span<const double> coefficients;  ///< of the features, in the logarithm of the integrand
  double level, least_chance;
  Columns<const double> uniforms;  ///< half as many as the dimensions and the screening

  Span<std::uint32_t> survives;
  // For the survivors:
  Columns<double> momenta;
  Span<double> density;    ///< with which the point is made and survives, over the map's share of it
  Columns<double> origin;  ///< its map, and its chance of surviving
  Columns<double>
      training_inputs;  ///< in training, its place in each grid counted in intervals, and then its features
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

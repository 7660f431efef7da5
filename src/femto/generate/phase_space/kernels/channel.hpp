#pragma once

// A channel is one way of turning random numbers into momenta. The outgoing particles are the leaves of a few
// binary trees. With two hadron beams, all trees but one are emitted with their own pT, rapidity and azimuth,
// and the last, the core, takes the recoil (as in Chili, arXiv:2302.10449); with other beams there is only
// the core. Each inner node draws its mass and decays into two. Every channel covers all the phase space
// inside the cuts.
//
// This is multichannel sampling (Kleiss and Pittau, hep-ph/9405257). Channel c is chosen with the probability
// a_c and makes points with the density g_c, so a point's weight is the integrand over g = sum a_c g_c. A
// peak of the integrand needs to be followed by only one channel.

#include "femto/compute/view.hpp"
#include "femto/generate/model/legs.hpp"

namespace femto::generate {

using compute::Columns;
using compute::Span;

/// A density for a variable v between two limits.
struct Shape {
  enum class Kind : std::uint8_t {
    flat,
    inverse,         ///< 1/(v - pole + scale)
    inverse_square,  ///< 1/(v - pole + scale)^2
    towards_limit,   ///< 1/(upper limit - v + scale)
    breit_wigner,    ///< 1/((v - pole)^2 + scale^2)
  };
  Kind kind = Kind::flat;
  double pole = 0;
  double scale = 0;
};

/// The first nodes are the outgoing particles; each cluster follows its children.
struct Cluster {
  enum class Axis : std::uint8_t {
    beam,
    flight,
    exchange,  ///< the beam, with the peak of a propagator between the second beam and the second child
  };
  int first = 0, second = 0;
  Shape mass2;
  double least_mass = 0, most_mass = 0;
  Axis axis = Axis::beam;
  double exchange_mass2 = 0;
};

/// A tree that is radiated from the beams. Its limits come from the cuts.
struct Emission {
  int node = 0;
  Shape pt;
  double least_pt = 0;
  double most_rapidity = 0;
  /// An earlier emission's node, or -1. With one, the direction is drawn by its distance Delta R from that.
  int partner = -1;
  double least_distance = 0, most_distance = 0;
  double distance_scale = 1e-4;  ///< the density is 1/(Delta R + this)
};

struct Channel {
  static constexpr int max_clusters = max_legs - 3;
  static constexpr int max_nodes = 2 * max_clusters + 1;

  int cluster_count = 0;
  int emission_count = 0;
  int core = 0;
  double most_core_rapidity = 0;
  Cluster clusters[max_clusters];
  Emission emissions[max_clusters];
  int mass_order[max_clusters] = {};  ///< the clusters, in the order in which their masses are drawn
};

/// The least share of its energy that a radiating lepton is seen to lose. It is far below any width that
/// matters, and far above rounding.
inline constexpr double least_energy_loss = 1e-7;

/// In GeV. A lighter particle is radiated much as a massless one is.
inline constexpr double light_mass = 20;

struct Collision {
  double beam_energy[2];
  bool has_pdf[2];
  int legs;
  double masses[max_legs];
  bool radiates;  ///< both beams are leptons, whose spectra peak at their full energies

  FEMTO_INLINE int outgoing() const { return legs - 2; }
  FEMTO_INLINE int dimensions() const { return 3 * outgoing() - 4 + int{has_pdf[0]} + int{has_pdf[1]}; }
};

/// The adaptive density of one random number, as in VEGAS (Lepage, J. Comput. Phys. 27, 192 (1978)). It is
/// linear between knots rather than constant, which narrows the spread of weights in the tails. A grid is
/// four rows with an entry for each knot.
struct GridShape {
  static constexpr std::size_t intervals = 32;
  static constexpr std::size_t knots = intervals + 1;
  enum Row : std::size_t { position, density, slope, integral, rows };
  static constexpr std::size_t size = rows * knots;
};

/// Makes laboratory-frame momenta from uniform numbers. A point outside the phase space gets no incoming
/// energy.
struct SampleChannel {
  Collision collision;
  Span<const Channel> channel;  ///< one
  Span<const double> grids;     ///< for each dimension
  Columns<const double> uniforms;
  Columns<double> momenta;
  double probability;     ///< of the channel
  Span<double> own_part;  ///< its term of the mixture's density
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The density with which a mixture of channels makes each point, per dx1 dx2 dPhi.
struct MixtureDensity {
  Collision collision;
  Span<const Channel> channels;
  Span<const double> probabilities;
  Span<const double> grids;  ///< by channel and dimension
  Columns<const double> momenta;
  Span<double> density;
  // For training, and otherwise without columns:
  Columns<double> parts;      ///< each channel's term of the density
  Columns<double> positions;  ///< in each grid, counted in intervals
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

#pragma once

// The factors of the integrand beside |M|^2. By collinear factorisation, the cross section is
//   sigma = sum_ab int dx1 dx2 f_a(x1, mu_F) f_b(x2, mu_F) int dPhi |M_ab|^2/(2 sqrt(lambda(s, m1^2, m2^2))),
// where s is that of the partons and Källén's lambda is s^2 if they are massless. Subprocesses with one
// amplitude are the members of a group. Their sum of products of PDFs is its luminosity.

#include "femto/generate/clustering/kernels/cluster.hpp"
#include "femto/generate/phase_space/kernels/channel.hpp"

namespace femto::generate {

struct GatherIndices {
  Span<const std::uint32_t> from;
  Span<const std::uint32_t> indices;
  Span<std::uint32_t> to;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

struct Fill {
  double value;
  Span<double> column;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// See `Column` for the results.
struct FindKinematics {
  Collision collision;
  Columns<const double> momenta;
  Columns<double> centred, fractions;
  Span<double> flux;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The same for a decay, which has been sampled as a collision. Its `flux` makes the integral a width in GeV,
/// averaged over the parent's Breit-Wigner peak if the collision has a range of energies.
struct FindDecayKinematics {
  Collision collision;
  double mass, width;
  Columns<const double> momenta;
  Columns<double> centred;  ///< the parent at rest, then its products
  Span<double> flux;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// Takes all momenta to the rest frame of the sum of some.
struct BoostToRest {
  LegSet legs;
  Columns<const double> momenta;
  Columns<double> boosted;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// x D(x), where D is the density of a lepton that keeps the share x of its energy after radiating photons.
struct LeptonStructure {
  double alpha, mass;
  Span<const double> x, scale;
  Span<double> density;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The numbers of the dynamical scales are those of MadGraph's `dynamical_scale_choice`.
struct ScaleChoice {
  enum Dynamical {
    clustering = -1,
    transverse_energy = 1,
    transverse_mass = 2,
    half_transverse_mass = 3,
    partonic_energy = 4
  };
  static constexpr int count = 3;  ///< the renormalisation scale, then each beam's factorisation scale

  Dynamical dynamical;
  /// Each scale is fixed + factor * dynamical.
  double fixed[count];
  double factor[count];
};

/// The scales that need no clustering. Those that do are 0.
struct FindScales {
  Collision collision;
  ScaleChoice choice;
  Columns<const double> centred;
  Columns<double> scales;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// squared = bare alpha_s^power
struct ApplyStrongCoupling {
  Span<const double> bare, alpha_s;
  int power;
  Span<double> squared;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// One subprocess's factor on a shared |M|^2: a constant times a PDF column of each beam that has any.
struct FlavourTerm {
  double factor;
  std::uint32_t first_pdf, second_pdf;
};

struct Luminosity {
  Span<const FlavourTerm> terms;
  Columns<const double> first_pdfs, second_pdfs;
};

/// `member` brings a uniform number, and gets the term that it draws and that term's sign. A PDF can be
/// negative, so terms are drawn by their sizes.
struct ChooseMember {
  Luminosity luminosity;
  Columns<double> member;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// `value` gets the integrand, and the same with the size of each member's term. With MLM matching, the drawn
/// member's factor stands for those of all.
struct MultiplyParts {
  Luminosity luminosity;
  Span<const double> squared, flux;
  Span<const double> member_sign, matching_factor;  ///< empty without matching
  Columns<double> value;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// A propagator with no width, which the cuts must keep away from its pole.
struct Pole {
  static constexpr double least_distance = 1e-2;  // GeV^2
  LegSet legs;
  double mass2;
};

/// `pole` gets the number, from 1, of the first pole that a point lies on, or 0.
///
/// The clustering drops points with a PDF scale below 2 GeV, which would pass for a cut and hide a
/// divergence. So a point just above that scale counts as lying on its nearest pole.
struct FindPole {
  static constexpr double near_least_scale = 2.5;  // GeV

  Span<const Pole> poles;
  Columns<const double> momenta;
  Span<const double> pdf_scale;  ///< empty where nothing can be hidden
  Span<double> pole;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

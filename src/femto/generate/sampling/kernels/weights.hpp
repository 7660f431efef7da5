#pragma once

#include "femto/generate/phase_space/kernels/channel.hpp"

namespace femto::generate {

/// Draws each point's subprocess group and channel.
struct ChooseStratum {
  Span<const double> cumulative;  ///< the probability of all strata before each
  Span<const double> uniform;
  double from;  ///< the part of the whole probability to choose in
  double width;
  Span<std::uint32_t> stratum;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

struct GatherIndices {
  Span<const std::uint32_t> from;
  Span<const std::uint32_t> indices;
  Span<std::uint32_t> to;
  FEMTO_DEVICE void operator()(compute::Item row) const;
};

struct ScaleChoice {
  enum Dynamical {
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

/// What follows from a point's momenta.
struct Kinematics {
  Columns<double> centred;    ///< the momenta in the partons' centre-of-mass frame
  Columns<double> fractions;  ///< of each beam's momentum
  Columns<double> scales;
  Span<double> flux;  ///< 1/(2 s x1 x2), in pb GeV^2
  Span<double> alpha_s;
  Columns<double> first_pdfs, second_pdfs;  ///< x f for each flavour that is needed
  void visit(auto column) {
    column(centred), column(fractions), column(scales), column(flux), column(alpha_s), column(first_pdfs),
        column(second_pdfs);
  }
};

struct FindKinematics {
  Collision collision;
  ScaleChoice choice;
  Columns<const double> momenta;
  Kinematics out;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// One subprocess's factor on a shared |M|^2: a constant times a PDF column of each beam that has any.
struct FlavourTerm {
  double factor;
  std::uint32_t first_pdf, second_pdf;
};

/// A propagator with no width, which the cuts must keep away from its pole.
struct Pole {
  static constexpr double least_distance = 1e-2;  // GeV^2
  LegSet legs;
  double mass2;
};

struct Weights {
  Span<double> density;
  Span<double> squared;    ///< |M|^2
  Span<double> weight;     ///< in pb; its mean over all points is the cross section
  Span<double> magnitude;  ///< the same with every flavour's term made positive
  Span<double> pole;       ///< the first that the point lies on, counted from 1, or 0
  void visit(auto column) {
    column(density), column(squared), column(weight), column(magnitude), column(pole);
  }
};

struct Weigh {
  Span<const FlavourTerm> terms;
  Span<const Pole> poles;
  double group_probability;
  Kinematics kinematics;
  Weights out;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// Keeps a point with the probability magnitude/maximum.
struct Reject {
  Span<const double> magnitude;
  Span<const double> uniform;
  double maximum;
  Span<std::uint32_t> accepted;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// Turns a magnitude that was found with a part of the density into the true one.
struct CorrectDensity {
  Span<const double> part;
  Span<const double> density;
  Span<double> magnitude;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// `term` brings a uniform number and gets the flavour term that it draws.
struct ChooseFlavours {
  Span<const FlavourTerm> terms;
  Kinematics kinematics;
  Span<double> term;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

/// The part of a weight that depends on scales and PDFs: the chosen term times |M|^2.
struct WeighChosenFlavours {
  Span<const FlavourTerm> terms;
  Kinematics kinematics;
  Span<const double> term;
  Span<const double> squared;
  Span<double> out;
  FEMTO_DEVICE void operator()(compute::Rows<double> rows) const;
};

}  // namespace femto::generate

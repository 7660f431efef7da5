#pragma once

#include <array>
#include <string>
#include <vector>

#include "femto/core/four_vector.hpp"

namespace femto::generate {

/// A line of a Les Houches event.
struct EventParticle {
  int pdg = 0;
  int status = 1;                ///< -1 incoming, 1 outgoing, 2 a resonance
  std::array<int, 2> mothers{};  ///< counted from 1
  int colour = 0;
  int anticolour = 0;
  Momentum momentum{};
  double mass = 0;
  int helicity = 9;  ///< in the partons' centre-of-mass frame; 9 for unknown
  /// With MLM matching, an outgoing particle's `pt_clust`: its scale in the clustering, or the collider's
  /// energy if it is not to be matched.
  double matching_scale = 0;
  double lifetime = 0;  ///< c tau in mm, if the run card's `time_of_flight` asks for it
};

/// What MadGraph's `systematics` needs to weigh an event anew: the contents of its `<mgrwt>` tag.
struct ScaleRecord {
  struct PdfFactor {
    int pdg;
    double x, scale;
  };

  int strong_power = 0;  ///< of alpha_s at the renormalisation scale
  double renormalisation_scale = 0;
  std::vector<double> emission_scales;             ///< of the vertices with an alpha_s of their own
  std::vector<PdfFactor> first_beam, second_beam;  ///< the PDF, and then each ratio of PDFs
  double product = 0;                              ///< of all these factors

  friend void transfer(auto& message, ScaleRecord& r) {
    message(r.strong_power, r.renormalisation_scale, r.emission_scales, r.first_beam, r.second_beam,
            r.product);
  }
};

struct Event {
  int process = 1;
  double weight = 0;
  double scale = 0;  ///< the factorisation scale, where a shower starts
  double alpha = 0;
  double alpha_s = 0;
  std::vector<EventParticle> particles;
  std::vector<double> variation_weights;
  ScaleRecord scales;  ///< with `use_syst`

  friend void transfer(auto& message, Event& e) {
    message(e.process, e.weight, e.scale, e.alpha, e.alpha_s, e.particles, e.variation_weights, e.scales);
  }
};

/// Other scales, another PDF or other parameters, for which each event also gets a weight.
struct Variation {
  double renormalisation_factor = 1;
  double factorisation_factor = 1;
  std::string pdf;  ///< as `NAME/MEMBER`; empty for the run's own
  int pdf_id = 0;
  double emission_factor = 1;  ///< on the scales of the emissions that MLM matching reweights
  std::string pdf_set, pdf_error_type;
  int pdf_member = 0;
  std::string point, changes;  ///< the name of a reweighting point, and what it sets
};

struct Beam {
  int pdg = 2212;
  double energy = 0;
  bool has_pdf = true;  ///< also true of a lepton that radiates
  int pdf_id = 0;
};

/// In picobarns.
struct CrossSection {
  double value = 0;
  double error = 0;
};

}  // namespace femto::generate

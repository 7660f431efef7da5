#pragma once

#include <optional>
#include <string>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/generate/config.hpp"
#include "femto/generate/event.hpp"
#include "femto/generate/pdf/pdf_set.hpp"
#include "femto/generate/phase_space/cuts.hpp"
#include "femto/generate/sampling/kernels/weights.hpp"

namespace femto::generate {

/// An s-channel line that an event's record may show.
struct Resonance {
  LegSet legs = 0;
  ParticleId particle = 0;
  bool is_decay = false;
  bool operator==(const Resonance&) const = default;
};

/// One subprocess of a group.
struct Flavours {
  std::vector<ParticleId> legs;
  std::vector<Resonance> resonances;
  bool flipped = false;  ///< its first incoming particle comes from the second beam
};

/// Subprocesses that share an amplitude and cuts, and so are integrated as one.
struct SubprocessGroup {
  std::string name;
  int process = 0;  ///< an index into `Problem::tags`
  Diagrams diagrams;
  Cuts cuts;
  Collision collision;
  std::vector<Flavours> members;
  std::vector<FlavourTerm> terms;                ///< of each member
  std::array<std::vector<int>, 2> pdf_flavours;  ///< the PDG codes of each beam's PDF columns
  std::vector<Pole> poles;
};

/// A configuration, checked and turned into what is to be integrated.
struct Problem {
  /// Throws `InputError` for whatever can be seen to be wrong without integrating.
  Problem(GeneratorConfig settings, const Device& device, Progress& progress);

  GeneratorConfig config;  ///< with the beams and widths as they were settled
  Model model;             ///< with the widths as the amplitudes use them
  std::array<Beam, 2> beams;
  std::optional<PdfGrid> pdf;
  std::string pdf_name;
  ScaleChoice scales{};
  std::vector<Variation> variations;
  std::vector<int> tags;
  std::vector<SubprocessGroup> groups;
  std::size_t subprocess_count = 0;
};

}  // namespace femto::generate

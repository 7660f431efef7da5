#pragma once

// What the run card says of the beams, their PDFs and the scales.

#include <array>
#include <span>
#include <vector>

#include "femto/generate/event.hpp"
#include "femto/generate/pdf/pdf_set.hpp"
#include "femto/generate/process/process.hpp"
#include "femto/generate/sampling/kernels/weights.hpp"
#include "femto/generate/settings/run_card.hpp"

namespace femto::generate {

/// Unless the card says otherwise, an incoming lepton means a beam of 500 GeV with no PDF; the card is told
/// so.
/// Likewise, b quarks that come from a proton count as jets.
std::array<Beam, 2> settle_beams(RunCard& card, std::span<const Process> processes, const Model& model,
                                 Progress& progress);

/// The name, id or path of the PDF set that the beams share.
std::string pdf_choice(const RunCard& card, const std::array<Beam, 2>& beams, Progress& progress);

ScaleChoice scale_choice(const RunCard& card);

/// Those that `systematics_arguments` asks for. `pdf` may be null.
std::vector<Variation> variations_wanted(const RunCard& card, const PdfSet* pdf, Progress& progress);

}  // namespace femto::generate

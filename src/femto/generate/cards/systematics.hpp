#pragma once

#include <vector>

#include "femto/generate/cards/run_card.hpp"
#include "femto/generate/event.hpp"
#include "femto/generate/pdf/pdf_set.hpp"

namespace femto::generate {

/// The weights that `systematics_arguments` asks for. `pdf` may be null.
std::vector<Variation> variations_wanted(const RunCard& card, const PdfSet* pdf, Progress& progress);

}  // namespace femto::generate

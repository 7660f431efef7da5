#pragma once

#include <string>

#include "femto/generate/generator.hpp"

namespace femto::generate {

/// All of a Les Houches file up to its first event. Pythia's matching, MadSpin, MadGraph's `systematics` and
/// CMSSW each read some of MadGraph's blocks there, so it has them all.
std::string lhe_header(const RunInfo& info, const EventRequest& request);

}  // namespace femto::generate

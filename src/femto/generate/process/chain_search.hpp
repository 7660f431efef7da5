#pragma once

// Looks among the diagrams of one subprocess for one that a decay chain has too.

#include <map>

#include "femto/generate/process/diagrams.hpp"

namespace femto::generate {

/// The decaying particles of a chain, by the legs that each ends in.
using ChainLines = std::map<LegSet, const Product*>;

/// Whether one diagram has all of these lines, with coupling orders that each decay and the chain's
/// `production` allow. A line that is vetoed with `$` has left its peak to others.
bool has_chain(const Diagrams& diagrams, const DiagramFilter& production, const ChainLines& resonances,
               const Model& model);

}  // namespace femto::generate

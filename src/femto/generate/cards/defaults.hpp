#pragma once

#include <span>

#include "femto/generate/cards/run_card.hpp"
#include "femto/generate/process/process.hpp"

namespace femto::generate {

/// Gives the settings that were not given the defaults that MadGraph has for these processes, and applies the
/// rules by which one setting changes another. Every value is then explicit, and settling again changes none.
/// Throws `Refusal` for settings that do not go together.
void settle_defaults(RunCard& card, std::span<const Process> processes, const Model& model,
                     Progress& progress);

}  // namespace femto::generate

#pragma once

// Brings a gridpack of version 1 up to date. It has only the settings that were typed, and no probe.

#include <map>
#include <optional>
#include <string>

#include "femto/generate/sampling/integration.hpp"

namespace femto::generate {

/// Adds the defaults of that release, where today's differ.
void add_version_1_defaults(std::map<std::string, std::string>& run_card);

/// The fault of that release that the problem had, if any.
std::optional<std::string> version_1_fault(const Problem& problem);

/// The tuning for today's groups, some of which join several of that release. Nothing if they do not.
std::optional<Tuning> regrouped(const StoredTuning& stored, const Problem& problem);

}  // namespace femto::generate

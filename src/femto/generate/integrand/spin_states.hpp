#pragma once

#include <span>

#include "femto/generate/integrand/event_record.hpp"
#include "femto/generate/integrand/hard_event.hpp"

namespace femto::generate {

/// Gives each event the state of its group's open legs, for the helicities that its other legs have.
void add_spin_states(const GroupOnDevice& on, const Points& points, std::span<const PartonLevel> partons,
                     std::span<HardEvent> events);

}  // namespace femto::generate

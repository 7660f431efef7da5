#pragma once

#include "femto/compute/device.hpp"
#include "femto/core/progress.hpp"
#include "femto/generate/model/parameters.hpp"

namespace femto::generate {

/// The parameters with each automatic width replaced by the sum of that particle's two-body decays at tree
/// level.
Parameters with_widths_worked_out(Parameters parameters, const Device& device, Progress& progress);

}  // namespace femto::generate

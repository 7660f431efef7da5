#pragma once

#include "femto/compute/device.hpp"
#include "femto/core/progress.hpp"
#include "femto/generate/process/subprocess.hpp"

namespace femto::generate {

/// The partial width, in GeV, of a decay into two particles, which are taken to be on their mass shells.
double two_body_width(const Subprocess& decay, const Model& model, double alpha_s, compute::Queue& queue);

/// The sum of a particle's decays into two at tree level.
double two_body_width(ParticleId parent, const Model& model, double alpha_s, compute::Queue& queue);

/// The parameters with each automatic width replaced by the sum of that particle's decays at tree level:
/// those into two, and those into three that are neither a cascade of these nor radiation from them.
Parameters with_widths_worked_out(Parameters parameters, const Device& device, Progress& progress);

}  // namespace femto::generate

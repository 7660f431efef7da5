#pragma once

#include <memory>

#include "femto/generate/ordered/ring_sampler.hpp"
#include "femto/generate/sampling/part_warm_up.hpp"

namespace femto::generate {

/// It fills `tuning`. Its points come from the streams from `first_stream` on, of which it needs under 100.
std::unique_ptr<PartWarmUp> ring_warm_up(const Problem& problem, RingSampler& sampler, RingTuning& tuning,
                                         std::uint32_t first_stream, Progress& progress, StageTimes& times);

}  // namespace femto::generate

#pragma once

#include "femto/generate/sampling/sampler.hpp"

namespace femto::generate {

/// Throws `Error` if more weights were NaN or infinite than rounding explains.
void require_valid_weights(std::uint64_t invalid, std::uint64_t points);

/// Those of a run with other parameters, by the process and the name of their group.
using EarlierMixtures = std::map<std::pair<int, std::string>, const Mixture*>;

/// Adapts the channels, then surveys the frozen result for the cross section and the maximum weight. Leaves
/// the sampler with the tuned mixtures. Throws `InputError` if the cross section vanishes or diverges.
Tuning warm_up(const Problem& problem, Sampler& sampler, const EarlierMixtures& earlier, Progress& progress,
               StageTimes& times);

}  // namespace femto::generate

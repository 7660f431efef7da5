#pragma once

#include <map>
#include <memory>

#include "femto/generate/sampling/part_warm_up.hpp"
#include "femto/generate/sampling/sampler.hpp"

namespace femto::generate {

/// Those of a run with other parameters, by the process and the name of their group.
using EarlierMixtures = std::map<std::pair<int, std::string>, const Mixture*>;

/// It fills `mixtures`, and throws `InputError` if the cross section diverges.
std::unique_ptr<PartWarmUp> channel_warm_up(const Problem& problem, Sampler& sampler,
                                            std::vector<Mixture>& mixtures, const EarlierMixtures& earlier,
                                            Progress& progress, StageTimes& times);

}  // namespace femto::generate

#include "femto/generate/sampling/integration.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/sampling/warm_up.hpp"

namespace femto::generate {

Integration::Integration(const Device& device, Problem problem, Progress& progress)
    : problem_(std::move(problem)), sampler_(device, problem_, progress) {}

void Integration::warm_up(Progress& progress, StageTimes& times, const Integration* earlier) {
  EarlierMixtures known;
  for (std::size_t g = 0; earlier != nullptr && g < earlier->problem_.groups.size(); ++g) {
    const SubprocessGroup& group = earlier->problem_.groups[g];
    known[{group.process, group.name}] = &earlier->tuning_.mixtures[g];
  }
  adopt(generate::warm_up(problem_, sampler_, known, progress, times));
}

void Integration::adopt(Tuning tuning) {
  tuning_ = std::move(tuning);
  sampler_.use(tuning_.mixtures);
}

std::vector<double> Integration::probe() const {
  constexpr std::uint64_t probe_points = 1024;
  std::vector<double> sums(problem_.groups.size());
  sampler_.run(
      {.goal = Pass::Goal::survey}, [] { return probe_points; },
      [&](const BatchResult& batch) {
        for (std::size_t g = 0; g < sums.size(); ++g) sums[g] += batch.moments[g].magnitude;
        return true;
      });
  return sums;
}

StoredTuning Integration::stored() const {
  StoredTuning stored{.tuning = tuning_, .probe = probe()};
  for (const SubprocessGroup& group : problem_.groups) stored.groups.push_back(group.name);
  return stored;
}

void Integration::draw_events(Stream& stream, const std::function<std::uint64_t()>& missing,
                              const std::function<void(BatchResult&)>& take) const {
  const double efficiency =
      stream.weighted ? tuning_.nonzero_fraction
                      : std::min(tuning_.mean_magnitude / tuning_.maximum_weight, tuning_.nonzero_fraction);
  const Pass pass{
      Pass::Goal::events, stream.seed, stream.number,     stream.weighted ? 0 : tuning_.maximum_weight,
      stream.two_steps,   efficiency,  stream.next_point, !stream.weighted};
  const auto points_wanted = [&] {
    const auto events = static_cast<double>(missing());
    return events == 0 ? 0
                       : stream.next_point +
                             static_cast<std::uint64_t>((events + 2 * std::sqrt(events) + 4) / efficiency);
  };
  std::uint64_t events = 0, invalid = 0;
  sampler_.run(pass, points_wanted, [&](BatchResult& batch) {
    stream.next_point += batch.points;
    events += batch.events.size();
    const std::uint64_t points = stream.next_point - pass.first_point;
    require_valid_weights(invalid += batch.invalid_points, points);
    if (static_cast<double>(points) * efficiency > 100 * static_cast<double>(events + 100))
      throw Error(
          "events come far more slowly than the warm-up promised; its settings and grids do not belong "
          "together");
    take(batch);
    return missing() > 0;
  });
}

}  // namespace femto::generate

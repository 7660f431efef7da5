#include "femto/hgcal/truth.hpp"

#include <algorithm>

#include "femto/clue/summary.hpp"
#include "femto/core/error.hpp"

namespace femto::hgcal {

void TruthMatch::add(const Event& event, std::span<const std::int32_t> particle) {
  const Hits& hits = event.hits;
  if (particle.size() != hits.energy.size()) throw InputError("the truth and the hits differ in number");
  for (std::size_t row = 0; row < particle.size(); ++row) real_ += particle[row] >= 0 ? hits.energy[row] : 0;
  clue::Members members = clue::list_members(hits.cluster, event.clusters.seed.size());
  for (std::size_t cluster = 0; cluster < event.clusters.seed.size(); ++cluster) {
    const std::span rows(&members.rows[members.start[cluster]],
                         members.start[cluster + 1] - members.start[cluster]);
    std::ranges::sort(rows, {}, [&](std::uint32_t row) { return std::pair(particle[row], row); });
    double most = 0;
    double share = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i > 0 && particle[rows[i]] != particle[rows[i - 1]]) share = 0;
      share += hits.energy[rows[i]];
      clustered_ += hits.energy[rows[i]];
      if (particle[rows[i]] >= 0) most = std::max(most, share);
    }
    matched_ += most;
    noise_clusters_ += most == 0 ? 1 : 0;
  }
}

}  // namespace femto::hgcal

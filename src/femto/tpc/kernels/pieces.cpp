#include "femto/tpc/kernels/pieces.hpp"

#include "femto/tpc/kernels/ranking.hpp"

namespace femto::tpc {
namespace {

FEMTO_INLINE std::uint64_t claim_of(const Round& round, std::size_t candidate) {
  return ranked(round.candidates.score[candidate],
                round.first_candidate + static_cast<std::uint32_t>(candidate) + 1);
}

}  // namespace

FEMTO_DEVICE void ClaimHits::operator()(compute::Item candidate) const {
  const std::uint64_t claim = claim_of(round, candidate.index);
  const std::uint32_t steps = round.candidates.steps[candidate.index];
  if (steps == 0) return;
  std::uint32_t hits = 0;
  for (std::uint32_t step = 0; step < steps; ++step) {
    const std::int32_t hit = round.candidates.hit[step][candidate.index];
    if (hit >= 0) compute::atomic_max(claims[hit], claim), ++hits;
  }
  compute::atomic_add(tally[0], steps);
  compute::atomic_add(tally[1], hits);
}
FEMTO_KERNEL(ClaimHits);

// The segment with the greatest sum (Kadane's algorithm), where a won hit counts twice as much as a lost one.
FEMTO_DEVICE void FindSegments::operator()(compute::Item candidate) const {
  const std::uint64_t claim = claim_of(round, candidate.index);
  int sum = 0, best_sum = 0;
  std::uint32_t hits = 0, best_hits = 0, last_step = 0;
  for (std::uint32_t step = 0, steps = round.candidates.steps[candidate.index]; step < steps; ++step) {
    const std::int32_t hit = round.candidates.hit[step][candidate.index];
    if (hit < 0) continue;
    const bool is_won = claims[hit] == claim;
    sum += is_won ? 2 : -1;
    hits += is_won;
    if (sum <= 0) sum = 0, hits = 0;
    if (sum > best_sum) best_sum = sum, best_hits = hits, last_step = step;
  }
  const std::size_t i = round.first_candidate + candidate.index;
  const bool is_piece = best_sum >= 2 * static_cast<int>(least_hits);
  segments.is_piece[i] = is_piece;
  segments.hits[i] = is_piece ? best_hits : 0;
  segments.last_step[i] = last_step;
}
FEMTO_KERNEL(FindSegments);

FEMTO_DEVICE void CopySegments::operator()(compute::Item candidate) const {
  const std::uint64_t claim = claim_of(round, candidate.index);
  const std::size_t i = round.first_candidate + candidate.index;
  std::uint32_t step = segments.last_step[i];
  for (std::uint32_t next = hits_before[i], end = next + segments.hits[i]; next < end; --step) {
    const std::int32_t hit = round.candidates.hit[step][candidate.index];
    if (hit >= 0 && claims[hit] == claim) hits[next++] = hit;
  }
}
FEMTO_KERNEL(CopySegments);

FEMTO_DEVICE void KeyByLength::operator()(compute::Item entry) const {
  constexpr std::uint32_t longest = (1U << length_bits) - 1;
  const auto i = static_cast<std::uint32_t>(entry.index);
  keys[i] = i / length_block << length_bits | (length[list[i]] < longest ? length[list[i]] : longest);
}
FEMTO_KERNEL(KeyByLength);

FEMTO_DEVICE void DescribePieces::operator()(compute::Item piece) const {
  const std::size_t i = piece.index;
  pieces.first[i] = static_cast<std::int32_t>(hits_before[candidate[i]]);
  pieces.count[i] = static_cast<std::int32_t>(hit_count[candidate[i]]);
  pieces.electrode_w[i] = no_electrode;
}
FEMTO_KERNEL(DescribePieces);

}  // namespace femto::tpc

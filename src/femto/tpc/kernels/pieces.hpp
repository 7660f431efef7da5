#pragma once

// Each hit goes to the best candidate that has it. A piece is the segment of a candidate that it mostly won.
//
// Several seeds may have been followed along one track, so this is what removes clones. The claims are atomic
// maxima, whose result does not depend on the order of the threads.

#include "femto/tpc/kernels/follow.hpp"

namespace femto::tpc {

struct Round {
  Candidates candidates;
  std::uint32_t first_candidate;  ///< in the numbering over all rounds
};

struct ClaimHits {
  Round round;
  Span<std::uint64_t> claims;  ///< the highest score's bits, and its candidate's number plus one
  Span<std::uint32_t> tally;   ///< grows by the candidates' steps, and by those with a hit
  FEMTO_DEVICE void operator()(compute::Item candidate) const;
};

/// For the candidates of all rounds.
struct Segments {
  Span<std::uint32_t> hits;  ///< 0 if too few
  Span<std::uint32_t> is_piece, last_step;
  void visit(auto column) { column(hits), column(is_piece), column(last_step); }
};

struct FindSegments {
  Round round;
  Span<const std::uint64_t> claims;
  std::uint32_t least_hits;
  Segments segments;
  FEMTO_DEVICE void operator()(compute::Item candidate) const;
};

/// Lists each piece's hits, outwards.
struct CopySegments {
  Round round;
  Span<const std::uint64_t> claims;
  Segments segments;
  Span<const std::uint32_t> hits_before;
  Span<std::int32_t> hits;
  FEMTO_DEVICE void operator()(compute::Item candidate) const;
};

/// Keys that sort a list by length within blocks.
struct KeyByLength {
  Span<const std::uint32_t> list, length;
  Span<std::uint32_t> keys;
  FEMTO_DEVICE void operator()(compute::Item entry) const;
};

struct DescribePieces {
  Span<const std::uint32_t> candidate, hit_count, hits_before;
  Legs pieces;
  FEMTO_DEVICE void operator()(compute::Item piece) const;
};

}  // namespace femto::tpc

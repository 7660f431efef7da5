#pragma once

// Energy sharing. One pass iterates and counts each cluster's fractions, and a second writes them out.
//
// mixture.hpp has the method. The fractions are not kept between the passes, since a table for all pairs of
// seeds and hits would grow with their product.

#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

struct SharingRules {
  double scale;  ///< of lengths, such that a shower's Gaussian is 2^(-distance²)
  double tolerance;
  std::uint32_t max_rounds;
};

/// The stopping rule of a few seeds lies below the resolution of a float, so those get doubles.
inline constexpr std::uint32_t most_seeds_in_double = 8;

/// The most seeds × other hits in one topological cluster. A round of so many takes seconds.
inline constexpr std::uint64_t most_sharing_pairs = std::uint64_t{1} << 32;

/// The scratch memory of a topological cluster. Hits are taken a block at a time, so it grows with the sum of
/// seeds and hits, not their product.
template <class T>
struct MixtureShape {
  static constexpr std::size_t stride = 64 / sizeof(T);  ///< a multiple of every back end's lanes
  static constexpr std::size_t most_in_block = 128;
  static constexpr std::size_t seed_columns = 16 + 5 * edge_count;
  static constexpr std::size_t hit_columns = 7;

  std::size_t seeds, hits;  ///< padded
  std::size_t block;

  FEMTO_INLINE explicit MixtureShape(Extent extent)
      : seeds(compute::round_up(extent.seeds(), stride)),
        hits(compute::round_up(extent.others() > 0 ? extent.others() : 1, stride)),
        block(hits < most_in_block ? hits : most_in_block) {}

  /// Between two seeds' rows of a block. The gap keeps them in different banks of a GPU's shared memory.
  FEMTO_INLINE std::size_t pitch() const { return block + stride; }
  FEMTO_INLINE std::size_t bytes() const {
    return (seeds * (seed_columns + stride + pitch()) + hits * hit_columns) * sizeof(T) + 16;
  }
};

/// The topological clusters with several seeds make four launches: of doubles or floats, and with scratch
/// memory that is on the chip or not.
struct TierCensus {
  static constexpr std::size_t tiers = 4;
  FEMTO_INLINE static constexpr std::size_t tier(bool in_float, bool is_huge) {
    return (in_float ? 2 : 0) + (is_huge ? 1 : 0);
  }

  std::uint32_t count[tiers];
  std::uint64_t scratch_bytes[tiers];
  std::uint32_t oversized;  ///< one more than a hit of a topological cluster beyond the limit, or 0
};

/// Fills in `cluster_of`, and lists the topological clusters of each tier. No result depends on their order.
struct SortIntoTiers {
  SeededHits input;
  std::size_t on_chip_bytes;
  Span<TierCensus> census;
  Columns<std::uint32_t> topos;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct Sharing {
  SeededHits input;
  SharingRules rules;
  ShowerColumns showers;
};

// The direct path, for clusters that have their topological cluster to themselves.
struct FitLoneShowers {
  Sharing sharing;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};
struct WriteLoneFractions {
  Sharing sharing;
  FractionView fractions;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

// A group for each of `topos`.
template <class T>
struct FitMixtures {
  Sharing sharing;
  Span<const std::uint32_t> topos;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};
template <class T>
struct WriteMixtureFractions {
  Sharing sharing;
  Span<const std::uint32_t> topos;
  FractionView fractions;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::pflow

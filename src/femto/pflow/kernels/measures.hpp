#pragma once

#include "femto/pflow/device_tables.hpp"

namespace femto::pflow {

/// Energies and positions from the final fractions.
struct MeasureClusters {
  SeededHits input;
  FractionView fractions;
  ClusterColumns clusters;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

struct MeasureAngles {
  ClusterColumns clusters;
  FEMTO_DEVICE void operator()(compute::Rows<float> rows) const;
};

struct MeasureWidths {
  SeededHits input;
  FractionView fractions;
  double shower_sigma;
  ClusterColumns clusters;
  FEMTO_DEVICE void operator()(compute::Item cluster) const;
};

/// A joined cluster is led by the part with the most energetic seed.
struct MeasureMerged {
  SeededHits input;
  ClusterColumns clusters;
  Span<const std::uint32_t> leaders;
  Span<const std::uint32_t> sorted_leader;  ///< of each of `parts`
  Span<const std::uint32_t> parts;
  Span<const std::uint32_t> first_part;  ///< by leader
  MergedColumns merged;
  FEMTO_DEVICE void operator()(compute::Item item) const;
};

}  // namespace femto::pflow

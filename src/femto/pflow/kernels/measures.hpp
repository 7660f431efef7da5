#pragma once

// What is measured of a cluster once its fractions f are known, as in CMSSW. Its energy is Σ f E. Its
// position and depth are means with the weights max(0, ln(f E/t)) for the hits' thresholds t, which follow a
// shower's exponential profile better than linear ones (Awes et al., Nucl. Instrum. Meth. A 311, 130 (1992)).
// Its widths are the mean absolute deviations in η and φ, weighted by f E.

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

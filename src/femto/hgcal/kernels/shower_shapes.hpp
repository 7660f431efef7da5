#pragma once

// The energy, barycentre, axis and time of each shower, which CMSSW calls a trackster. The axis is the first
// principal component of its layer clusters' positions, weighted by their energies. The clean axis uses only
// the core of the shower, so that outlying clusters do not tilt it.

#include "femto/hgcal/kernels/clue3d.hpp"
#include "femto/hgcal/kernels/timing.hpp"
#include "femto/hgcal/shower_table.hpp"

namespace femto::hgcal {

template <class T>
using DeviceColumn = Span<T>;

/// Also turns the labels of a shower's clusters from its seed's row into its number.
struct MeasureShowers {
  LayerClusterColumns clusters;
  Span<const std::uint32_t> start, members, followers;
  Span<TimedHit> room;  ///< as long as `members`
  Span<std::int32_t> label;
  ShowerTable<DeviceColumn> showers;
  FEMTO_DEVICE void operator()(compute::Item shower) const;
};

}  // namespace femto::hgcal

#pragma once

// Space charge bends the electrons' drift, and so displaces hits. A map on a regular grid gives the shift
// that undoes this. It depends on the true z, which in continuous readout is known only once a track has its
// time.

#include "femto/compute/kernel.hpp"
#include "femto/tpc/kernels/hits.hpp"

namespace femto::tpc {

/// |z|/x of a typical track, which stands in where nothing fixes a track's time. It is O2's value, sinh(0.5),
/// for a pseudorapidity of 0.5.
inline constexpr float typical_slope = 0.5211F;

FEMTO_INLINE float bounded(float value, float low, float high) {
  return value > low ? (value < high ? value : high) : low;
}

/// Applies the map, by trilinear interpolation, to a hit at a distance from the electrode. Beyond the grid
/// the nearest values hold.
FEMTO_INLINE Hit undistorted(Hit hit, float abs_z, const DistortionGrid& map) {
  const float position[3] = {hit.detail.x, hit.measurement.y, abs_z};
  float steps[3], shift[3] = {0, 0, 0};
  for (int axis = 0; axis < 3; ++axis) {
    const auto last = static_cast<float>(map.nodes[axis] - 1);
    steps[axis] = bounded((position[axis] - map.first[axis]) / map.step[axis], 0, last);
  }
  for (int corner = 0; corner < 8; ++corner) {
    std::size_t node = map.by_sector ? static_cast<std::size_t>(hit.detail.sector) : 0;
    float weight = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const auto below = static_cast<int>(steps[axis]);
      const float fraction = steps[axis] - static_cast<float>(below);
      const bool above = (corner >> axis & 1) != 0;
      weight *= above ? fraction : 1 - fraction;
      node = node * map.nodes[axis] + below + (above && fraction > 0 ? 1 : 0);
    }
    for (int axis = 0; axis < 3; ++axis) shift[axis] += weight * map.shift[3 * node + axis];
  }
  hit.detail.x += shift[0];
  hit.measurement.y += shift[1];
  hit.measurement.w -= shift[2];
  return hit;
}

}  // namespace femto::tpc

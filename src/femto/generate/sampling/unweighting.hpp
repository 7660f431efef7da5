#pragma once

#include "femto/generate/integrand/points.hpp"
#include "femto/generate/phase_space/uniforms.hpp"
#include "femto/generate/sampling/kernels/rejection.hpp"

namespace femto::generate {

/// Keeps each point with the probability of its `Column::weight` over the maximum.
inline void reject(Points& points, double maximum) {
  compute::Queue& queue = points.queue();
  const auto flags = queue.allocate<std::uint32_t>(points.rows());
  queue.launch(points.rows(),
               Reject{points[Column::weight][1],
                      draw_uniforms(queue, points.keys(), points.rows(), Draw::stratum_and_rejection, 2)[1],
                      maximum, flags});
  points.keep(flags);
  points.clock().lap("unweighting");
}

}  // namespace femto::generate

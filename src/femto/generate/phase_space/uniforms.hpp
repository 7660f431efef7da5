#pragma once

#include "femto/compute/table.hpp"
#include "femto/generate/phase_space/kernels/uniform.hpp"

namespace femto::generate {

/// At least `count` columns of uniform random numbers, two from each draw from `first_draw` on.
inline compute::Matrix<double> draw_uniforms(compute::Queue& queue, const PointKeys& keys, std::size_t rows,
                                             std::uint32_t first_draw, std::size_t count) {
  const auto draws = static_cast<std::uint32_t>((count + 1) / 2);
  compute::Matrix<double> uniforms(queue, rows, 2 * draws);
  queue.side_by_side([&] {
    for (std::uint32_t i = 0; i < draws; ++i)
      queue.launch(rows, DrawUniforms{keys, first_draw + i, uniforms[2 * i], uniforms[2 * i + 1]});
  });
  return uniforms;
}

}  // namespace femto::generate

#include "femto/generate/phase_space/kernels/uniform.hpp"

#include "femto/compute/kernel.hpp"
#include "femto/core/random.hpp"

namespace femto::generate {

FEMTO_DEVICE void DrawUniforms::operator()(compute::Item row) const {
  const std::uint64_t point = keys.first + (keys.points.empty() ? row.index : keys.points[row.index]);
  const UniformPair pair = RandomStream{keys.seed, keys.stream}.uniform_pair(point, draw);
  first[row.index] = pair.first;
  second[row.index] = pair.second;
}
FEMTO_KERNEL(DrawUniforms);

}  // namespace femto::generate

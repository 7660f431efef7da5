#include "femto/cc/kernels/triples_energy.hpp"

#include "femto/cc/kernels/group_sum.hpp"

namespace femto::cc {

FEMTO_DEVICE void SumTriples::operator()(compute::Group group) const {
  const std::size_t parts = compute::divide_up(particles.size(), part);
  const std::size_t holes = group.index() / parts, start = group.index() % parts * part;
  const std::size_t count = particles.size() - start < part ? particles.size() - start : part;
  const double level = hole_levels[holes];
  const auto term = [&](std::size_t i) {
    const ParticleTriple at = particles[start + i];
    const auto permuted = [&](compute::Span<const double> arrays) {
      const double* const x = &arrays[holes * stride];
      return x[at.first] - x[at.second] + x[at.third];
    };
    const double amplitude = permuted(connected), other = disconnected.empty() ? 0 : permuted(disconnected);
    const double above = amplitude * (amplitude + other);
    return above / (above == 0 ? 1 : level - at.levels);
  };
  group_sum(group, group.scratch<double>(lanes), count, sums[group.index()], term);
}
FEMTO_KERNEL(SumTriples);

}  // namespace femto::cc

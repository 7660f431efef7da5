#include "femto/cc/observables/eom_matrix.hpp"

#include <cmath>

#include "femto/cc/equations/j_scheme/equations.hpp"
#include "femto/cc/kernels/steps.hpp"

namespace femto::cc {
namespace {

struct EomKind {
  std::string_view equations;
  std::array<const char*, 2> kinds;  // of r1 and r2
  char space;                        // of the leg that carries the quantum numbers
  double repeats;                    // how often r2 has each determinant
};

constexpr std::array<EomKind, 3> eom_kinds{{{excitation_equations, {"voy", "vvooy"}, 'y', 4},
                                            {attachment_equations, {"vx", "vvox"}, 'x', 2},
                                            {removal_equations, {"xo", "vxoo"}, 'x', 2}}};

}  // namespace

EomMatrix::EomMatrix(CoupledState& state, const Spectrum& spectrum, int twice_j, int parity,
                     std::function<void()> between_terms)
    : context_(state.context) {
  const EomKind& eom = eom_kinds[static_cast<int>(spectrum.kind)];
  context_.between_terms = std::move(between_terms);
  context_.spaces[eom.space] = std::make_shared<OrbitSpace>(
      QuantumNumbers{twice_j, parity, spectrum.kind != Spectrum::Kind::ee && spectrum.of_proton});
  NamedTensors inputs;
  for (const int rank : {0, 1}) {
    const auto amplitudes =
        std::make_shared<CoupledTensor>(context_.queue, context_.spaces.layout(eom.kinds[rank]));
    std::vector<double> scales;
    for (const CoupledLayout::Block& block : amplitudes->layout->blocks)
      scales.insert(scales.end(), block.size(),
                    std::sqrt((block.channel.twice_j + 1) / (rank == 0 ? 1 : eom.repeats)));
    parts_[rank] = {eom.kinds[rank], amplitudes, diagonal.size(), context_.queue.upload(scales)};
    inputs.set(rank == 0 ? "r1" : "r2", eom.kinds[rank], amplitudes);
    const std::vector<double> energies =
        excitation_energies(*amplitudes->layout, state.orbitals, state.normal_ordered.fock);
    diagonal.insert(diagonal.end(), energies.begin(), energies.end());
  }
  leading = parts_[1].first;

  state.transform();
  state.elements.keep_natural();  // the groupings of another spin
  context_.free_unused_memory();
  equations_.emplace(context_, eom.equations, state.elements, std::move(inputs));
  const CoupledLayout& doubles = *parts_[1].amplitudes->layout;
  projection_.emplace(context_.queue, doubles, doubles, Grouping::natural(parts_[1].kind).all_legs(), true);
}

void EomMatrix::apply(compute::Span<const double> vector, compute::Span<double> product) const {
  compute::Queue& queue = context_.queue;
  for (const auto& [kind, amplitudes, first, scales] : parts_)
    queue.launch({.count = scales.size(), .grain = 1 << 16},
                 Divide<double>{vector.slice(first, scales.size()), scales, amplitudes->values});
  equations_->run();
  for (int rank = 0; const auto& [kind, amplitudes, first, scales] : parts_) {
    const CoupledTensor& result = *equations_->tensors.at(rank++ == 0 ? "S1" : "S2", kind);
    queue.launch({.count = scales.size(), .grain = 1 << 16},
                 Multiply{result.values, scales, product.slice(first, scales.size())});
  }
}

void EomMatrix::project(compute::Span<double> vector) const {
  const compute::Span<double> doubles = vector.slice(leading, vector.size() - leading),
                              spare = parts_[1].amplitudes->values;
  context_.queue.copy(doubles, spare);
  context_.queue.zero(doubles);
  projection_->add(context_.queue, spare, doubles);
}

}  // namespace femto::cc

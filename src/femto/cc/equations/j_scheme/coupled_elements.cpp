#include "femto/cc/equations/j_scheme/coupled_elements.hpp"

#include <cmath>
#include <numbers>

#include "femto/cc/hartree_fock/reference.hpp"

namespace femto::cc {
namespace {

std::shared_ptr<CoupledTensor> one_body_tensor(const CoupledContext& context, const std::string& kind,
                                               const std::function<double(int, int)>& element) {
  const auto made = std::make_shared<CoupledTensor>(context.queue, context.spaces.layout(kind));
  std::vector<double> values(made->layout->size);
  for_each_element(*made->layout, [&](int a, int b, std::size_t at) { values[at] = element(a, b); });
  context.queue.upload(values, made->values.view());
  return made;
}

// A state of a tensor is `factor` times the normalised pair at `position`.
struct NormalisedPair {
  std::size_t position;
  double factor;
};

std::vector<NormalisedPair> normalised_pairs(const CoupledStates& states, std::size_t block,
                                             const CoupledPairs& pairs, int total_j) {
  std::vector<NormalisedPair> found;
  found.reserve(states.sizes[block]);
  for (const auto& [orbits, weight] : states.states_of(block)) {
    const CoupledPairs::Place place = pairs.place(orbits[0], orbits[1], total_j);
    found.push_back({static_cast<std::size_t>(place.position),
                     place.sign * weight * (orbits[0] == orbits[1] ? std::numbers::sqrt2 : 1)});
  }
  return found;
}

}  // namespace

std::map<std::string, std::shared_ptr<CoupledLayout>> force_layouts(const OrbitSpaces& spaces, Extent extent,
                                                                    const Ranks& ranks) {
  std::map<std::string, std::shared_ptr<CoupledLayout>> layouts{{"vvoo", spaces.layout("vvoo")}};
  if (extent == Extent::mbpt2) return layouts;
  for (const char* kind : {"oooo", "ooov", "oovv", "ovoo", "ovov", "ovvv", "vvov"})
    layouts[kind] = spaces.layout(kind);
  const std::set<QuantumNumbers> of_holes = layouts["oooo"]->rows.group.channels(1);
  layouts["vvvv"] = spaces.layout("vvvv", extent == Extent::ground_state ? &of_holes : nullptr);
  layouts["vvvv"]->deal(ranks);
  return layouts;
}

NamedTensors load_elements(const CoupledContext& context, const CoupledOperator& op,
                           const SphericalOrbitals& orbitals, const std::vector<double>& fock, Extent extent,
                           Progress& progress) {
  NamedTensors loaded;
  for (const std::string kind : {"oo", "ov", "vo", "vv"}) {
    loaded.set("f", kind, one_body_tensor(context, kind, [&](int a, int b) {
                 return finite_element(fock[a * op.orbits().size() + b]);
               }));
    if (kind[0] == kind[1])
      loaded.set("delta", kind, one_body_tensor(context, kind, [](int a, int b) { return a == b; }));
  }
  std::vector<std::shared_ptr<const CoupledTensor>> blocks;
  for (const auto& [kind, layout] : force_layouts(context.spaces, extent, context.device.ranks()))
    loaded.set("v", kind, blocks.emplace_back(std::make_shared<CoupledTensor>(context.queue, layout)));

  const std::vector<CoupledPairs::Channel>& channels = op.pairs->channels;
  std::vector<double> values;
  for (int channel = 0; channel < std::ssize(channels); ++channel) {
    progress.update("elements", static_cast<double>(channel) / static_cast<double>(channels.size()));
    const auto& [total_j, parity, protons, pairs] = channels[channel];
    std::vector<double> matrix;
    for (const auto& tensor : blocks) {
      const CoupledLayout& layout = *tensor->layout;
      const CoupledLayout::Block* const block = layout.block_of({2 * total_j, parity, protons});
      if (block == nullptr || (block->owner && block->owner != context.device.ranks().rank())) continue;
      if (matrix.empty()) matrix = orbitals.channel_matrix(op, channel, context.device.threads());
      const auto rows = normalised_pairs(layout.rows, block - layout.blocks.data(), *op.pairs, total_j);
      const auto columns = normalised_pairs(layout.columns, block - layout.blocks.data(), *op.pairs, total_j);
      values.resize(block->size());
      context.device.threads().for_ranges(
          rows.size(), 64, [&, size = pairs.size()](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; ++i) {
              double* value = &values[i * columns.size()];
              for (const auto& [position, factor] : columns)
                *value++ =
                    rows[i].factor * factor * finite_element(matrix[rows[i].position * size + position]);
            }
          });
      context.queue.upload(values, tensor->values.view().slice(block->offset, block->size()));
    }
  }
  return loaded;
}

std::vector<double> excitation_energies(const CoupledLayout& layout, const SphericalOrbitals& orbitals,
                                        const std::vector<double>& fock) {
  const auto energies_of = [&](const CoupledStates& states, std::size_t block) {
    std::vector<double> sums;
    for (const auto& [orbits, weight] : states.states_of(block)) {
      double& sum = sums.emplace_back(weight == 0 ? HUGE_VAL : 0);
      for (const int a : std::span(orbits).first(states.group.legs.size())) {
        if (a >= 0) sum += (orbitals.is_filled[a] ? -1 : 1) * fock[a * orbitals.is_filled.size() + a];
      }
    }
    return sums;
  };
  std::vector<double> energies;
  energies.reserve(layout.size);
  for (std::size_t block = 0; block < layout.blocks.size(); ++block) {
    const std::vector<double> of_columns = energies_of(layout.columns, block);
    for (const double of_row : energies_of(layout.rows, block)) {
      for (const double of_column : of_columns) energies.push_back(of_row + of_column);
    }
  }
  return energies;
}

void for_each_element(const CoupledLayout& layout, const std::function<void(int, int, std::size_t)>& visit) {
  for (std::size_t block = 0, offset = 0; block < layout.blocks.size(); ++block) {
    const std::vector<CoupledStates::State> columns = layout.columns.states_of(block);
    for (const CoupledStates::State& row : layout.rows.states_of(block)) {
      for (const CoupledStates::State& column : columns) visit(row.orbits[0], column.orbits[0], offset++);
    }
  }
}

}  // namespace femto::cc

#include "femto/generate/process/trees.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/generate/process/hash.hpp"

namespace femto::generate {

DiagramTrees::DiagramTrees(const Diagrams& all, const Model& model)
    : model_(model), diagrams_(all.with_three_leg_vertices()) {
  if (diagrams_.empty() || diagrams_.count() > most) {
    throw InputError(fmt::format(
        "the default scale and xqcut need from 1 to {} diagrams of three-leg vertices, and it has {}; set "
        "another dynamical_scale_choice",
        most, diagrams_.count()));
  }
  for (const Edge& edge : diagrams_.edges) {
    std::size_t count = edge.branchings.empty() ? 1 : 0;
    for (const Branching& branching : edge.branchings)
      count += counts_[branching.children[0]] * counts_[branching.children[1]];
    counts_.push_back(count);
  }
  for (const int root : diagrams_.roots) size_ += counts_[root];
}

DiagramTree DiagramTrees::operator[](std::size_t index) const {
  DiagramTree tree;
  tree.lines.reserve(2 * diagrams_.legs.size());
  auto root = diagrams_.roots.begin();
  for (; index >= counts_[*root]; ++root) index -= counts_[*root];
  add_lines(tree, *root, index);
  return tree;
}

int DiagramTrees::add_lines(DiagramTree& tree, int edge, std::size_t index) const {
  DiagramTree::Line line{&diagrams_.edges[edge]};
  for (const Branching& branching : line.edge->branchings) {
    const auto [first, second, unused] = branching.children;
    if (index < counts_[first] * counts_[second]) {
      line.first = add_lines(tree, first, index / counts_[second]);
      line.second = add_lines(tree, second, index % counts_[second]);
      break;
    }
    index -= counts_[first] * counts_[second];
  }
  tree.lines.push_back(line);
  return static_cast<int>(tree.lines.size()) - 1;
}

std::uint64_t DiagramTrees::propagator_key(LegSet legs, ParticleId particle) const {
  return mix(0, has_leg(legs, 0) ? diagrams_.all_legs() ^ legs : legs,
             std::min(particle, model_[particle].anti));
}

std::unordered_map<std::uint64_t, std::uint32_t> DiagramTrees::indices_by_key() const {
  std::unordered_map<std::uint64_t, std::uint32_t> indices;
  for (std::uint32_t index = 0; index < size_; ++index) {
    std::uint64_t key = 0;
    for (const DiagramTree::Line& line : (*this)[index].lines)
      key += diagrams_.is_propagator(*line.edge) ? propagator_key(line.edge->legs, line.edge->particle) : 0;
    indices.try_emplace(key, index);
  }
  return indices;
}

}  // namespace femto::generate
